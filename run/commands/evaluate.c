/* evaluate.c - from a scenario to results that have the keys of every run. */
#include "run/commands/commands.h"

#include "base/c_locale.h"
#include "base/host.h"
#include "run/accuracy/expected_error.h"
#include "run/commands/baseline.h"
#include "run/config/config.h"
#include "run/cost/bill.h"
#include "run/fleet/fleet.h"
#include "run/serving/infer.h"
#include "run/simulate/simulate.h"

static bool (*const evaluators[COMMAND_COUNT])(struct session *, const struct question *,
                                               struct result *, struct error *) = {
    [COMMAND_COLLECTIVE] = evaluate_collective, [COMMAND_MATMUL] = evaluate_matmul,
    [COMMAND_TRAFFIC] = evaluate_traffic,       [COMMAND_TRAIN] = evaluate_train,
    [COMMAND_FLEET] = evaluate_fleet,           [COMMAND_INFER] = evaluate_infer,
    [COMMAND_REPLAY] = evaluate_replay,
};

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
    if (!result->run) { /* it needed no engine, and moved nothing */
        result_set_whole(result, "link_bytes", 0);
        result_set_number(result, "max_link_utilization", 0);
    }
    if (scenario_has(result->scenario, "label"))
        result_set_text(result, "label", scenario_text(result->scenario, "label"));
    if (!bill_result(session, result, err))
        return false;
    result_set_expected_error(result);
    return true;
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
    const struct question *question;
    struct result *result;
};

static bool evaluate_command(void *context, struct error *err) {
    const struct evaluation *run = context;
    return evaluators[scenario_command_id(run->question->scenario)](run->session, run->question,
                                                                    run->result, err);
}

/* `result` has the question's scenario, and is freed on failure. */
static struct result *evaluate(struct session *session, const struct question *question,
                               struct result *result, struct error *err) {
    IN_C_LOCALE;
    double start_s = host_clock_s();
    const struct scenario *scenario = question->scenario;
    const struct command *command = scenario_command(scenario);
    result_set_text(result, "command", command->name);
    /* These lead the object, whenever they come to be set. */
    result_set_json(result, "system", NULL);
    result_set_json(result, "chips", NULL);
    result_set_json(result, "run_id", NULL);
    struct evaluation run = {session, question, result};
    /* Out of memory, other ranks would wait for ever, and a study would pass over a trial. */
    bool stands_alone = !session->is_trial && ranks_count(session->ranks) == 1;
    bool ok = check_single(scenario, err) &&
              (stands_alone || scenario_check_rereadable(scenario, err)) &&
              session_progress(session, 0, err) &&
              (stands_alone ? catch_out_of_memory(evaluate_command, &run, err)
                            : evaluate_command(&run, err)) &&
              complete_run(session, result, err);
    if (!session_agree(session, ok, err)) {
        result_free(result);
        return NULL;
    }
    complete_engine(session, result, host_clock_s() - start_s);
    return result;
}

struct result *scenario_evaluate(struct session *session, const struct scenario *scenario,
                                 struct error *err) {
    struct scenario *whole = scenario_with_config(scenario, session->warnings, err);
    if (!whole)
        return NULL;
    struct result *result = result_new(NULL);
    result->scenario = whole;
    struct question question = question_read(result->scenario);
    return evaluate(session, &question, result, err);
}

struct result *question_evaluate(struct session *session, const struct question *question,
                                 struct error *err) {
    struct result *result = result_new(question->scenario);
    if (question->metrics_only) {
        scenario_unset(result->scenario, "sample");
        scenario_unset(result->scenario, "timeline");
    }
    return evaluate(session, question, result, err);
}

bool scenario_report_runs(struct session *session, const struct scenario *scenario,
                          struct error *err) {
    size_t count = scenario_series_count(scenario);
    if (count > 1 && !scenario_check_rereadable(scenario, err))
        return false;
    if (count > 1 && scenario_has(scenario, "timeline"))
        warnings_add(session->warnings, "--timeline shows only the last of these %zu runs", count);
    size_t warned_of_all = session->warnings ? session->warnings->count : 0;
    for (size_t i = 0; i < count; i++) {
        struct warnings own = {.whole = session->warnings};
        for (size_t j = 0; j < warned_of_all; j++)
            warnings_add(&own, "%s", session->warnings->messages[j]);
        struct session part = session_part(session, i, count);
        part.warnings = &own;
        struct scenario *single = scenario_series_at(scenario, i);
        struct early_baseline *early = baseline_offer_early(&part);
        struct result *result = scenario_evaluate(&part, single, err);
        baseline_take_early(early, &part, result);
        scenario_free(single);
        bool cut_short = false;
        if (result) {
            session_finishing(&part);
            cut_short = !result_note_baseline(&part, result);
            result_give_warnings(result, &own);
        }
        warnings_free(&own);
        if (!result)
            return false;
        if (!session_report(session, result, err))
            return false;
        if (cut_short)
            return FAIL_RUN(err, "interrupted after the run, while making one to compare it with");
    }
    return true;
}

static struct result *evaluate_listed(void *context, size_t index, struct session *alone,
                                      struct error *err) {
    const struct question **questions = context;
    return question_evaluate(alone, &(*questions)[index], err);
}

bool spread_questions(struct session *session, const struct question *questions, size_t count,
                      bool keep_details, struct outcome *outcomes, struct error *err) {
    struct jobs jobs = {count, &questions, evaluate_listed, keep_details};
    return spread_jobs(session, &jobs, outcomes, err);
}
