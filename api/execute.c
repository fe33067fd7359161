#include "api/execute.h"

#include "analysis/calibrate/calibrate.h"
#include "analysis/explain/explain.h"
#include "analysis/planning/study.h"
#include "analysis/sweep/sweep.h"
#include "analysis/validate/validate.h"
#include "run/commands/commands.h"
#include "run/config/config.h"
#include "run/session/threads.h"
#include "run/store/store.h"
#include "web/report/report.h"
#include "web/server/serve.h"

/* `run` gives way to the scenario in its file. */
static struct scenario *prepare_run(const struct scenario *run, struct error *err) {
    struct scenario *scenario = scenario_load(scenario_text(run, "file"), err);
    struct scenario *flags = scenario_copy(run);
    scenario_unset(flags, "file");
    if (scenario && !scenario_override(scenario, flags, err)) {
        scenario_free(scenario);
        scenario = NULL;
    }
    scenario_free(flags);
    return scenario;
}

/* A command with no row is a plain run, or a series of them. */
static const struct {
    bool (*execute)(struct session *session, const struct scenario *scenario, struct error *err);
    struct scenario *(*prepare)(const struct scenario *given, struct error *err);
} handlers[COMMAND_COUNT] = {
    [COMMAND_SYSTEMS] = {execute_systems},
    [COMMAND_MODELS] = {execute_models},
    [COMMAND_COMPARE] = {execute_compare},
    [COMMAND_PLAN] = {execute_plan},
    [COMMAND_REPLAY] = {execute_replay, prepare_replay},
    [COMMAND_RUN] = {NULL, prepare_run},
    [COMMAND_SWEEP] = {execute_sweep, prepare_sweep},
    [COMMAND_VALIDATE] = {execute_validate},
    [COMMAND_CALIBRATE] = {execute_calibrate},
    [COMMAND_RUNS] = {execute_runs},
    [COMMAND_EXPLAIN] = {execute_explain},
    [COMMAND_REPORT] = {execute_report},
    [COMMAND_SERVE] = {execute_serve},
    [COMMAND_MERGE] = {execute_merge},
};

struct scenario *scenario_prepare(const struct scenario *given, struct error *err) {
    enum command_id id = scenario_command_id(given);
    return handlers[id].prepare ? handlers[id].prepare(given, err) : scenario_copy(given);
}

static uint32_t threads_for(const struct session *session, const struct scenario *scenario) {
    if (!scenario_has(scenario, "threads"))
        return threads_by_default();
    uint32_t threads = (uint32_t)scenario_whole(scenario, "threads");
    if (threads > 1 && ranks_count(session->ranks) > 1)
        warnings_add(
            session->warnings,
            "--threads is not used, since the runs are spread over MPI ranks; start a rank "
            "for each core");
    return threads;
}

bool scenario_execute(struct session *session, const struct scenario *given, struct error *err) {
    enum command_id id = scenario_command_id(given);
    session->threads = threads_for(session, given);
    struct scenario *scenario =
        scenario_check(given, err) ? scenario_with_config(given, session->warnings, err) : NULL;
    if (session->store)
        store_note_study(session->store,
                         id == COMMAND_COMPARE || id == COMMAND_PLAN ? scenario : NULL);
    bool ok = session_agree(session, scenario, err) && scenario_check(scenario, err) &&
              (handlers[id].execute ? handlers[id].execute : scenario_report_runs)(session,
                                                                                   scenario, err);
    scenario_free(scenario);
    return ok;
}
