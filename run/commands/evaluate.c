/* evaluate.c - from a scenario to results that have the keys of every run. */
#include "run/commands/commands.h"

#include "base/c_locale.h"
#include "base/hash.h"
#include "base/host.h"
#include "run/commands/baseline.h"
#include "run/cost/bill.h"
#include "run/fleet/fleet.h"
#include "run/serving/infer.h"
#include "run/simulate/simulate.h"

#include <stdlib.h>
#include <string.h>

typedef bool evaluator(struct session *session, const struct scenario *scenario,
                       struct result *result, struct error *err);

static evaluator *const evaluators[COMMAND_COUNT] = {
    [COMMAND_COLLECTIVE] = evaluate_collective, [COMMAND_MATMUL] = evaluate_matmul,
    [COMMAND_TRAFFIC] = evaluate_traffic,       [COMMAND_TRAIN] = evaluate_train,
    [COMMAND_FLEET] = evaluate_fleet,           [COMMAND_INFER] = evaluate_infer,
    [COMMAND_REPLAY] = evaluate_replay,
};

/* A run that needed no engine moved nothing, and its digest is that of its figures. */
static void complete_without_engine(struct result *result) {
    if (!result_has(result, "digest")) {
        char *line = dump_json(result->values);
        result_set_digest(result, hash_bytes(0, line, strlen(line)));
        free(line);
    }
    if (!result_has(result, "link_bytes")) {
        result_set_whole(result, "link_bytes", 0);
        result_set_number(result, "max_link_utilization", 0);
    }
}

static void complete_engine(const struct session *session, struct result *result, double wall_s) {
    int64_t peak_rss_bytes = (int64_t)host_peak_rss_bytes();
    ranks_max(session->ranks, &peak_rss_bytes, 1);
    json_t *engine = json_pack("{sI sb si}", "ranks", (json_int_t)ranks_count(session->ranks),
                               "folded", false, "hops", 0);
    json_object_update(engine, json_object_get(result->values, "engine"));
    json_object_set_new(engine, "wall_s", json_real(wall_s));
    json_object_set_new(engine, "peak_rss_bytes", json_integer(peak_rss_bytes));
    json_object_del(result->values, "engine"); /* so that it comes last */
    result_set_json(result, "engine", engine);
}

static bool complete_run(struct session *session, struct result *result, struct error *err) {
    complete_without_engine(result);
    if (scenario_has(result->scenario, "label"))
        result_set_text(result, "label", scenario_text(result->scenario, "label"));
    return !result->machine || bill_result(session, result, err);
}

static bool check_single(const struct scenario *scenario, struct error *err) {
    const struct command *command = scenario_command(scenario);
    if (!command->is_single_run)
        return FAIL_INPUT(err, "%s is not a single run, so it cannot be part of a study",
                          command->name);
    if (scenario_series_count(scenario) > 1)
        return FAIL_INPUT(err, "one run is wanted here, but a list of values stands for %zu",
                          scenario_series_count(scenario));
    return scenario_check(scenario, err);
}

struct evaluation {
    struct session *session;
    struct result *result;
};

static bool evaluate_command(void *context, struct error *err) {
    const struct evaluation *run = context;
    const struct scenario *scenario = run->result->scenario;
    return evaluators[command_id(scenario_command(scenario))](run->session, scenario, run->result,
                                                              err);
}

struct result *scenario_evaluate(struct session *session, const struct scenario *scenario,
                                 struct error *err) {
    IN_C_LOCALE;
    double start_s = host_clock_s();
    const struct command *command = scenario_command(scenario);
    bool is_run = command_has_group(command, "store");
    struct result *result = result_new(scenario);
    result_set_text(result, "command", command->name);
    if (is_run) {
        /* These lead the object, whenever they come to be set. */
        result_set_json(result, "system", NULL);
        result_set_json(result, "chips", NULL);
        result_set_json(result, "run_id", NULL);
    }
    struct evaluation run = {session, result};
    /* Out of memory, other ranks would wait for ever, and a study would pass over a trial. */
    bool stands_alone = !session->is_trial && ranks_count(session->ranks) == 1;
    bool ok = check_single(scenario, err) &&
              (stands_alone || scenario_check_rereadable(scenario, err)) &&
              session_progress(session, 0, err) &&
              (stands_alone ? catch_out_of_memory(evaluate_command, &run, err)
                            : evaluate_command(&run, err)) &&
              (!is_run || complete_run(session, result, err));
    if (!session_agree(session, ok, err)) {
        result_free(result);
        return NULL;
    }
    if (is_run)
        complete_engine(session, result, host_clock_s() - start_s);
    return result;
}

bool scenario_report_runs(struct session *session, const struct scenario *scenario,
                          struct error *err) {
    size_t count = scenario_series_count(scenario);
    if (count > 1 && !scenario_check_rereadable(scenario, err))
        return false;
    if (count > 1 && scenario_has(scenario, "timeline"))
        warnings_add(session->warnings, "--timeline shows only the last of these %zu runs", count);
    for (size_t i = 0; i < count; i++) {
        struct session part = session_part(session, i, count);
        struct scenario *single = scenario_series_at(scenario, i);
        struct result *result = scenario_evaluate(&part, single, err);
        scenario_free(single);
        if (!result)
            return false;
        session_finishing(&part);
        bool cut_short = session->prints_text && !note_baseline(session, result);
        if (!session_report(session, result, err))
            return false;
        if (cut_short)
            return FAIL_RUN(err, "interrupted after the run, while making one to compare it with");
    }
    return true;
}

static struct result *evaluate_listed(void *context, size_t index, struct session *alone,
                                      struct error *err) {
    struct scenario *const **scenarios = context;
    return scenario_evaluate(alone, (*scenarios)[index], err);
}

bool spread_scenarios(struct session *session, struct scenario *const *scenarios, size_t count,
                      bool keep_details, struct outcome *outcomes, struct error *err) {
    struct jobs jobs = {count, &scenarios, evaluate_listed, keep_details};
    return spread_jobs(session, &jobs, outcomes, err);
}
