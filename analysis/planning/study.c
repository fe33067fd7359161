#include "analysis/planning/study.h"

#include <stdlib.h>

#include "run/commands/commands.h"

enum {
    MAX_OFFERS = 2000
};

struct goal study_goal(const struct scenario *study) {
    return (struct goal){
        .limits = {{[MEASURE_SPEND] = scenario_number(study, "budget"),
                    [MEASURE_POWER] = scenario_number(study, "max-power"),
                    [MEASURE_TTFT] = scenario_number(study, "ttft"),
                    [MEASURE_TPOT] = scenario_number(study, "tpot"),
                    [MEASURE_LOAD] = 1}},
        .effort = (enum search_effort)scenario_choice(study, "effort"),
    };
}

static int by_size(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

const uint32_t *study_counts(struct arena *arena, const struct scenario *study, const char *option,
                             size_t *count) {
    size_t given = 0;
    if (scenario_has(study, option))
        scenario_texts(study, option, &given);
    uint32_t *values = arena_allocate(arena, given + 1, sizeof *values);
    for (size_t i = 0; i < given; i++)
        values[i] = (uint32_t)scenario_number_at(study, option, i);
    qsort(values, given, sizeof *values, by_size);
    *count = 0;
    for (size_t i = 0; i < given; i++)
        if (*count == 0 || values[*count - 1] != values[i])
            values[(*count)++] = values[i];
    return values;
}

/* The contender's largest offer that has an obstacle, and of those one that is no fault of the
 * input, if there is any. NULL if some offer of the contender was or could be simulated. */
static const struct offer *telling_obstacle(const struct plan_search *search,
                                            const struct contender *contender) {
    const struct offer *telling = NULL;
    for (size_t i = 0; i < search->space->offers.count; i++) {
        const struct offer *offer = &search->space->offers.at[i];
        if (offer->contender != contender)
            continue;
        if (search_best_of(search, offer) || (offer->trials.count && !offer->trials.at->tried))
            return NULL;
        if (offer->obstacle &&
            (!telling || offer->obstacle_kind == ERROR_RUN || telling->obstacle_kind != ERROR_RUN))
            telling = offer;
    }
    return telling;
}

static bool explain_no_run(const struct plan_search *search, struct error *err) {
    const char *previous = NULL;
    error_set(err, ERROR_INPUT, "nothing can run");
    for (size_t i = 0; i < search->space->contenders.count; i++) {
        const struct offer *offer = telling_obstacle(search, &search->space->contenders.at[i]);
        if (!offer || same_text(previous, offer->obstacle))
            continue;
        error_append(err, "\n  %s at %u chips: %s", offer->contender->name, offer->chips,
                     offer->obstacle);
        if (offer->obstacle_kind == ERROR_RUN)
            err->kind = ERROR_RUN;
        previous = offer->obstacle;
    }
    return false;
}

void study_warn_of_absent(const struct plan_search *search, const struct session *session) {
    for (size_t i = 0; i < search->space->contenders.count; i++) {
        const struct offer *offer = telling_obstacle(search, &search->space->contenders.at[i]);
        if (offer)
            warnings_add(session->warnings, "%s is left out; at %u chips: %s",
                         offer->contender->name, offer->chips, offer->obstacle);
    }
}

bool study_search(struct plan_search *search, struct session *session, struct error *err) {
    if (search->space->offers.count > MAX_OFFERS)
        return FAIL_INPUT(err, "that is %zu systems and sizes, and the limit is %d; give fewer",
                          search->space->offers.count, MAX_OFFERS);
    struct session listing = session_part(session, STUDY_LISTING, STUDY_PARTS);
    struct session searching = session_part(session, STUDY_SEARCHING, STUDY_PARTS);
    bool listed = space_list_trials(search->space, &listing, err);
    if (!session_agree(session, listed, err) || !search_run(search, &searching, err))
        return false;
    return search->attempts.count > 0 || explain_no_run(search, err);
}

const char *study_machine_name(struct arena *arena, const char *system, uint32_t slices) {
    return slices > 1 ? arena_format(arena, "%s x %u", system, slices) : system;
}

/* With all their options, and then with the keys that the study added to the lightened runs. */
static bool run_again(const struct session *session, const struct attempt *const *attempts,
                      size_t count, struct outcome *outcomes, struct error *err) {
    struct session part = session_part(session, STUDY_REPORTING, STUDY_PARTS);
    struct question *questions = allocate(count, sizeof *questions);
    for (size_t i = 0; i < count; i++)
        questions[i] = trial_question(attempts[i]->offer, &attempts[i]->trial);
    bool ok = spread_questions(&part, questions, count, session->stores, outcomes, err);
    for (size_t i = 0; ok && i < count; i++)
        if (outcomes[i].result) {
            json_object_update_missing(outcomes[i].result->values, attempts[i]->result->values);
            json_object_update_missing(outcomes[i].result->notes, attempts[i]->result->notes);
        }
    free(questions);
    return ok;
}

static void take_outcomes(struct plan_search *search, const struct attempt *const *attempts,
                          size_t count, struct outcome *outcomes) {
    for (size_t i = 0; i < count; i++) {
        struct attempt *attempt = &search->attempts.at[attempts[i] - search->attempts.at];
        outcomes[i] = (struct outcome){.result = attempt->result, .warnings = attempt->warnings};
        attempt->result = NULL;
        attempt->warnings = (struct warnings){0};
    }
}

static bool all_warn(const struct outcome *outcomes, size_t count, const char *message) {
    for (size_t i = 0; i < count; i++) {
        bool found = false;
        for (size_t j = 0; j < outcomes[i].warnings.count; j++)
            found |= same_text(outcomes[i].warnings.messages[j], message);
        if (!found)
            return false;
    }
    return true;
}

/* A warning that only some runs give says which. */
static void pass_warnings_on(struct arena *arena, const struct session *session,
                             const struct attempt *const *attempts, const struct outcome *outcomes,
                             size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < outcomes[i].warnings.count; j++) {
            const char *message = outcomes[i].warnings.messages[j];
            const struct trial *trial = &attempts[i]->trial;
            if (all_warn(outcomes, count, message))
                warnings_add(session->warnings, "%s", message);
            else
                warnings_add(session->warnings, "%s: %s",
                             study_machine_name(arena, trial->system, trial->slices), message);
        }
}

/* Takes the outcome's result over. */
static bool report_one(struct session *session, const struct attempt *attempt,
                       struct outcome *outcome, struct error *err) {
    struct result *result = outcome->result;
    if (!result) {
        error_set(err, outcome->failure_kind, "%s: %s", attempt->trial.system, outcome->failure);
        return false;
    }
    struct question question = trial_question(attempt->offer, &attempt->trial);
    scenario_free(result->scenario);
    if (!(result->scenario = question_write(&question, err)))
        return false;
    outcome->result = NULL;
    struct text line = {0};
    scenario_command_line(result->scenario, &line);
    result_set_whole(result, "slices", attempt->trial.slices);
    result_set_text(result, "command_line", text_string(&line));
    text_free(&line);
    return session_report(session, result, err);
}

bool study_report(struct plan_search *search, struct session *session,
                  const struct attempt *const *attempts, size_t count, struct error *err) {
    struct outcome *outcomes = allocate(count, sizeof *outcomes);
    if (!search->lightened) {
        take_outcomes(search, attempts, count, outcomes);
    } else if (!run_again(session, attempts, count, outcomes, err)) {
        free(outcomes);
        return false;
    }
    pass_warnings_on(&search->space->arena, session, attempts, outcomes, count);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        ok = ok && report_one(session, attempts[i], &outcomes[i], err);
        outcome_free(&outcomes[i]);
    }
    free(outcomes);
    return ok;
}

json_t *study_summary(const struct plan_search *search) {
    const struct contenders *contenders = &search->space->contenders;
    json_t *assumptions = json_object();
    for (size_t i = 0; i < contenders->count; i++) {
        const struct attempt *best = search_best_on(search, &contenders->at[i]);
        if (best)
            json_object_set(assumptions, contenders->at[i].name,
                            json_object_get(best->result->notes, "assumptions"));
    }
    return json_pack("{so sI sI}", "assumptions", assumptions, "simulated",
                     (json_int_t)search->attempts.count, "unsettled",
                     (json_int_t)search->unsettled);
}
