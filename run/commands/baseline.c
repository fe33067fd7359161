#include "run/commands/baseline.h"

#include "run/commands/commands.h"

/* It writes nothing of its own. */
static struct scenario *copy_without(const struct scenario *scenario, const char *option) {
    struct scenario *copy = scenario_copy(scenario);
    scenario_unset(copy, option);
    scenario_unset(copy, "sample");
    scenario_unset(copy, "timeline");
    return copy;
}

static bool note_run(const struct session *session, const struct scenario *scenario,
                     struct result *result, const char *note, struct error *err) {
    struct session trial = session_trial(session);
    struct result *baseline = scenario_evaluate(&trial, scenario, err);
    bool ok = baseline;
    if (ok)
        json_object_set(result->notes, note, baseline->values);
    result_free(baseline);
    return ok;
}

/* Collective. Whether a failure came of a signal, which may have reached only some ranks. */
static bool any_interrupted(const struct session *session) {
    int64_t interrupted = session_interrupted(session);
    ranks_max(session->ranks, &interrupted, 1);
    return interrupted;
}

static bool note_healthy(const struct session *session, struct result *result) {
    struct scenario *healthy = copy_without(result->scenario, "fault");
    struct error err;
    bool noted = note_run(session, healthy, result, "healthy", &err);
    bool interrupted = !noted && any_interrupted(session);
    if (!noted && !interrupted)
        warnings_add(session->warnings,
                     "cannot repeat the run without its faults, to say what they cost: %s",
                     err.message);
    scenario_free(healthy);
    return !interrupted;
}

/* One slice takes its share of any --dp. A layout that does not suit it leaves no note. */
static bool note_one_slice(const struct session *session, struct result *result) {
    uint64_t slices = scenario_whole(result->scenario, "slices"),
             dp = scenario_whole(result->scenario, "dp");
    if (slices == 1 || dp % slices != 0)
        return true;
    struct scenario *alone = copy_without(result->scenario, "slices");
    struct error ignored;
    bool ready = dp == 0 || scenario_set_number(alone, "dp", (double)dp / (double)slices, &ignored);
    bool noted = ready && note_run(session, alone, result, "one_slice", &ignored);
    scenario_free(alone);
    return noted || !any_interrupted(session);
}

bool note_baseline(const struct session *session, struct result *result) {
    if (scenario_has(result->scenario, "fault") && result->machine)
        return note_healthy(session, result);
    return scenario_command(result->scenario) != &command_table[COMMAND_TRAIN] ||
           note_one_slice(session, result);
}
