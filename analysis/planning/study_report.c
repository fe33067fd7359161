/* study_report.c - from the attempts that a study lists to stored runs, warnings and a summary. */
#include "analysis/planning/study.h"

#include "run/commands/commands.h"

#include <stdlib.h>

const char *study_machine_name(struct arena *arena, const char *system, uint32_t slices) {
    return slices > 1 ? arena_format(arena, "%s x %u", system, slices) : system;
}

/* With all their options, and then with the keys that the study added to the lightened runs. */
static bool run_again(const struct search *search, const struct session *session,
                      const struct attempt *const *attempts, size_t count, struct outcome *outcomes,
                      struct error *err) {
    struct session part = session_part(session, STUDY_REPORTING, STUDY_PARTS);
    struct scenario **scenarios = allocate(count, sizeof *scenarios);
    for (size_t i = 0; i < count; i++) /* this cannot fail, as it did not in the search */
        scenarios[i] = trial_scenario(search->space, attempts[i]->offer, &attempts[i]->trial, err);
    bool ok = spread_scenarios(&part, scenarios, count, session->stores, outcomes, err);
    for (size_t i = 0; i < count; i++) {
        scenario_free(scenarios[i]);
        if (ok && outcomes[i].result) {
            json_object_update_missing(outcomes[i].result->values, attempts[i]->result->values);
            json_object_update_missing(outcomes[i].result->notes, attempts[i]->result->notes);
        }
    }
    free(scenarios);
    return ok;
}

static void take_outcomes(struct search *search, const struct attempt *const *attempts,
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
    outcome->result = NULL;
    struct text line = {0};
    scenario_command_line(result->scenario, &line);
    result_set_whole(result, "slices", attempt->trial.slices);
    result_set_text(result, "command_line", text_string(&line));
    text_free(&line);
    return session_report(session, result, err);
}

bool study_report(struct search *search, struct session *session,
                  const struct attempt *const *attempts, size_t count, struct error *err) {
    struct outcome *outcomes = allocate(count, sizeof *outcomes);
    if (!search->lightened) {
        take_outcomes(search, attempts, count, outcomes);
    } else if (!run_again(search, session, attempts, count, outcomes, err)) {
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

json_t *study_summary(const struct search *search) {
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
