#include "analysis/planning/study.h"

#include "base/statistics.h"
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

const uint32_t *study_counts(struct arena *arena, const struct scenario *study, const char *option,
                             size_t *count) {
    size_t given = 0;
    if (scenario_has(study, option))
        scenario_texts(study, option, &given);
    double *sorted = arena_allocate(arena, given + 1, sizeof *sorted);
    uint32_t *values = arena_allocate(arena, given + 1, sizeof *values);
    for (size_t i = 0; i < given; i++)
        sorted[i] = scenario_number_at(study, option, i);
    sort_numbers(sorted, given);
    *count = 0;
    for (size_t i = 0; i < given; i++)
        if (i == 0 || sorted[i] != sorted[i - 1])
            values[(*count)++] = (uint32_t)sorted[i];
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
        if (search_best_of(search, offer) ||
            (offer->trials.count && offer->trials.at->state == TRIAL_LISTED))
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
    struct session searching = session_parts(session, 0, STUDY_REPORTING, STUDY_PARTS);
    space_add_sites(search->space);
    if (!search_run(search, &searching, err))
        return false;
    return search->attempts.count > 0 || explain_no_run(search, err);
}

const char *study_machine_name(struct arena *arena, const char *system, uint32_t slices) {
    return slices > 1 ? arena_format(arena, "%s x %u", system, slices) : system;
}

static struct question attempt_question(const struct attempt *attempt) {
    struct question question = trial_question(attempt->offer, &attempt->trial);
    question_settle(&question, &attempt->outcome.result->metrics.choice);
    return question;
}

/* With all their options, and then with the keys that the study added to the lightened runs. */
static bool run_again(struct arena *arena, const struct session *session,
                      struct attempt *const *attempts, size_t count, struct error *err) {
    struct session part = session_part(session, STUDY_REPORTING, STUDY_PARTS);
    struct question *questions = arena_allocate(arena, count, sizeof *questions);
    struct outcome *outcomes = arena_allocate(arena, count, sizeof *outcomes);
    for (size_t i = 0; i < count; i++)
        questions[i] = attempt_question(attempts[i]);
    if (!spread_questions(&part, questions, count, session->stores, outcomes, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct result *light = attempts[i]->outcome.result, *full = outcomes[i].result;
        if (full) {
            json_object_update_missing(full->values, light->values);
            json_object_update_missing(full->notes, light->notes);
        }
        outcome_free(&attempts[i]->outcome);
        attempts[i]->outcome = outcomes[i];
    }
    return true;
}

static bool warns(const struct outcome *outcome, const char *message) {
    for (size_t i = 0; i < outcome->warnings.count; i++)
        if (same_text(outcome->warnings.messages[i], message))
            return true;
    return false;
}

static bool all_warn(struct attempt *const *attempts, size_t count, const char *message) {
    for (size_t i = 0; i < count; i++)
        if (!warns(&attempts[i]->outcome, message))
            return false;
    return true;
}

struct scenario *attempt_scenario(const struct attempt *attempt, struct text *command_line,
                                  struct error *err) {
    struct question question = attempt_question(attempt);
    struct scenario *scenario = question_write(&question, err);
    if (scenario)
        scenario_command_line(scenario, command_line);
    return scenario;
}

/* A run carries the first `of_study` warnings of the session and its own, but no other run's.
 * The note "study_warnings" has those that say nothing against the run itself. */
static void give_warnings(const struct session *session, size_t of_study, struct outcome *outcome) {
    struct warnings own = {0};
    json_t *of_study_alone = json_array();
    for (size_t i = 0; i < of_study; i++) {
        const char *message = session->warnings->messages[i];
        warnings_add(&own, "%s", message);
        if (!warns(outcome, message))
            json_array_append_new(of_study_alone, text_to_json(message));
    }
    json_object_set_new(outcome->result->notes, "study_warnings", of_study_alone);
    for (size_t i = 0; i < outcome->warnings.count; i++)
        warnings_add(&own, "%s", outcome->warnings.messages[i]);
    result_give_warnings(outcome->result, &own);
    warnings_free(&own);
}

/* Takes the attempt's result over. */
static bool report_one(struct session *session, size_t warnings_of_study, struct attempt *attempt,
                       struct error *err) {
    struct outcome *outcome = &attempt->outcome;
    struct result *result = outcome->result;
    if (!result) {
        error_set(err, outcome->failure_kind, "%s: %s", attempt->trial.system, outcome->failure);
        return false;
    }
    struct text line = {0};
    scenario_free(result->scenario);
    if (!(result->scenario = attempt_scenario(attempt, &line, err)))
        return false;
    result_set_whole(result, "slices", attempt->trial.slices);
    result_set_text(result, "command_line", text_string(&line));
    text_free(&line);
    if (session->stores && !result_note_healthy(session, result))
        return FAIL_RUN(err, "interrupted");
    give_warnings(session, warnings_of_study, outcome);
    outcome->result = NULL;
    return session_report(session, result, err);
}

bool study_report(struct plan_search *search, struct session *session,
                  struct attempt *const *attempts, size_t count, struct error *err) {
    struct arena *arena = &search->space->arena;
    bool ok = !search->lightened || run_again(arena, session, attempts, count, err);
    size_t warnings_of_study = session->warnings ? session->warnings->count : 0;
    /* A warning that only some runs give says which. */
    for (size_t i = 0; ok && i < count; i++)
        for (size_t j = 0; j < attempts[i]->outcome.warnings.count; j++) {
            const char *message = attempts[i]->outcome.warnings.messages[j];
            const struct trial *trial = &attempts[i]->trial;
            if (all_warn(attempts, count, message))
                warnings_add(session->warnings, "%s", message);
            else
                warnings_add(session->warnings, "%s: %s",
                             study_machine_name(arena, trial->system, trial->slices), message);
        }
    for (size_t i = 0; ok && i < count; i++)
        ok = report_one(session, warnings_of_study, attempts[i], err);
    return ok;
}

json_t *study_summary(const struct plan_search *search) {
    const struct contenders *contenders = &search->space->contenders;
    json_t *assumptions = json_object();
    for (size_t i = 0; i < contenders->count; i++) {
        const struct attempt *best = search_best_on(search, &contenders->at[i]);
        if (best)
            json_object_set(assumptions, contenders->at[i].name,
                            json_object_get(best->outcome.result->notes, "assumptions"));
    }
    return json_pack("{so sI sI}", "assumptions", assumptions, "simulated",
                     (json_int_t)search->simulated, "unsettled", (json_int_t)search->unsettled);
}
