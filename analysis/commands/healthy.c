#include "analysis/commands/healthy.h"

#include "analysis/commands/command.h"

void note_healthy_run(const struct session *session, struct result *result) {
    if (!scenario_has(result->scenario, "fault") || !result->machine)
        return;
    struct scenario *scenario = scenario_copy(result->scenario);
    scenario_unset(scenario, "fault");
    scenario_unset(scenario, "sample");
    scenario_unset(scenario, "timeline");
    struct session trial = session_trial(session);
    struct error ignored;
    struct result *healthy = scenario_evaluate(&trial, scenario, &ignored);
    if (healthy)
        json_object_set(result->notes, "healthy", healthy->values);
    result_free(healthy);
    scenario_free(scenario);
}
