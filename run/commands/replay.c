/* replay.c - a recorded or written trace on any system. */
#include "traces/replay/replay.h"
#include "run/commands/commands.h"
#include "run/simulate/simulate.h"
#include "run/wording/answer.h"

static bool report_progress(void *session, double fraction, struct error *err) {
    return session_progress(session, fraction, err);
}

static struct trace *read_trace(struct session *session, const struct scenario *scenario,
                                struct error *err) {
    struct read_options options = {
        .format = scenario_text(scenario, "format"), .report = report_progress, .context = session};
    return trace_read(scenario_text(scenario, "trace"), &options, err);
}

static json_t *json_from_total(double total) {
    return total < (double)INT64_MAX ? json_integer((json_int_t)total) : number_to_json(total);
}

static json_t *collectives_json(const struct trace_summary *summary) {
    json_t *collectives = json_object();
    for (int action = 0; action < ACTION_COUNT; action++) {
        struct transfer_total total = summary->transfers[action];
        if (total.count)
            json_object_set_new(collectives,
                                action == ACTION_SEND ? "send-recv" : action_names[action],
                                json_pack("{so so}", "count", whole_to_json(total.count), "bytes",
                                          json_from_total(total.bytes)));
    }
    return collectives;
}

static void report_unpriced(struct session *session, struct result *result,
                            const struct trace *trace) {
    json_t *unpriced = json_object();
    double total = 0;
    for (uint32_t i = 0; i < trace->unpriced.count; i++) {
        total += trace->unpriced_counts.at[i];
        json_t *name = text_to_json(numbering_text(&trace->unpriced, i));
        json_object_set_new(unpriced, json_string_value(name),
                            json_from_total(trace->unpriced_counts.at[i]));
        json_decref(name);
    }
    result_set_json(result, "unpriced_operations", json_from_total(total));
    result_set_json(result, "unpriced", unpriced);
    if (total > 0)
        warnings_add(
            session->warnings,
            "%s of the operations, such as %s, could not be priced: only their memory traffic "
            "counts, so the time is too short",
            format_quantity(total, UNIT_COUNT).text, numbering_text(&trace->unpriced, 0));
}

static void describe_trace(struct session *session, struct result *result,
                           const struct trace *trace, uint32_t chips) {
    struct trace_summary summary = trace_summarise(trace, chips);
    result_set_text(result, "format", trace_format_names[trace->format]);
    uint32_t ranks = trace->rank_count;
    if (!ranks)
        ranks = trace->is_stand_in ? 1 : chips;
    result_set_json(result, "ranks", ranks ? json_integer(ranks) : NULL);
    result_set_whole(result, "operations", trace->operations);
    result_set_json(result, "collectives", collectives_json(&summary));
    result_set_json(result, "recorded_s",
                    trace->recorded_s > 0 ? json_real(trace->recorded_s) : NULL);
    if (trace->device)
        result_set_text(result, "recorded_chip", trace->device);
    if (trace->steps) {
        result_set_whole(result, "steps", trace->steps);
        result_set_number(result, "recorded_step_s", trace->recorded_step_s);
    }
    if (summary.flops > 0)
        result_set_json(result, "flops", json_from_total(summary.flops));
    if (summary.timed_compute_s > 0)
        result_set_number(result, "timed_compute_s", summary.timed_compute_s);
    if (summary.unsized_count) {
        result_set_whole(result, "unsized_transfers", summary.unsized_count);
        result_set_number(result, "unsized_s", summary.unsized_s);
        warnings_add(session->warnings,
                     "the trace gives no size or peer for %s of its transfers, so the recorded %s "
                     "stays on any network",
                     format_count(summary.unsized_count).text,
                     format_seconds(summary.unsized_s).text);
    }
    if (trace->format == FORMAT_HLO)
        report_unpriced(session, result, trace);
}

static void report_assumptions(struct result *result, struct trace *trace) {
    if (trace->is_stand_in && !trace->refusal)
        warnings_add(&trace->notes, "this one rank's file stands for all %s",
                     trace->rank_count ? short_printf("%u ranks", trace->rank_count).text
                                       : "ranks, one on each chip");
    json_t *assumptions = json_array();
    for (size_t i = 0; i < trace->notes.count; i++)
        json_array_append_new(assumptions, text_to_json(trace->notes.messages[i]));
    result_set_json(result, "assumptions", assumptions);
}

/* When the last operation of that name ended. */
static double finish_s(const struct result *result, const char *name) {
    int64_t finish_ps = 0;
    for (uint32_t label = 0; label < program_label_count(result->program); label++)
        if (same_text(program_label_name(result->program, label), name))
            finish_ps = max_i64(finish_ps, run_label_stats(result->run, label)->finish_ps);
    return s_from_ps(finish_ps);
}

static void report_jobs(struct result *result, const struct trace *trace) {
    json_t *times = json_object();
    for (uint32_t rank = 0; rank < trace->sequence_count; rank++)
        if (*trace->sequences[rank].job)
            json_object_set_new(times, trace->sequences[rank].job, json_real(0));
    for (uint32_t label = 0; label < program_label_count(result->program); label++) {
        json_t *time = json_object_get(times, program_label_group(result->program, label));
        double label_s = s_from_ps(run_label_stats(result->run, label)->finish_ps);
        if (time && label_s > json_real_value(time))
            json_real_set(time, label_s);
    }
    if (json_object_size(times))
        result_set_json(result, "job_times_s", json_incref(times));
    json_decref(times);
}

static void report_times(struct result *result, const struct trace *trace) {
    const struct run_totals *totals = run_totals(result->run);
    result_set_number(result, "compute_s", totals->compute_s);
    result_set_number(result, "exposed_comm_s", totals->exposed_comm_s);
    result_set_number(result, "idle_s", totals->idle_s);
    if (trace->steps)
        result_set_number(result, "step_s",
                          (finish_s(result, LAST_STEP_ENDS) - finish_s(result, FIRST_STEP_BEGINS)) /
                              trace->steps);
    report_jobs(result, trace);
}

bool evaluate_replay(struct session *session, const struct question *question,
                     struct result *result, struct error *err) {
    const struct scenario *scenario = question->scenario;
    if (scenario_switch(scenario, "inspect"))
        return FAIL_INPUT(err, "--inspect simulates nothing, so it cannot be part of a study");
    if (!scenario_has(scenario, "system"))
        return FAIL_INPUT(err, "replay needs --system, such as --system h100:8, or else --inspect");
    if (!build_machine(session, question, result, err))
        return false;
    struct session reading = session_part(session, 0, 2), running = session_part(session, 1, 2);
    struct trace *trace = read_trace(&reading, scenario, err);
    struct replay_options options = {.algorithm = scenario_text(scenario, "algorithm"),
                                     .recorded_on = scenario_text(scenario, "recorded-on")};
    struct program *program =
        trace ? trace_lower(trace, result->machine, &options, &trace->notes, err) : NULL;
    if (!session_agree(session, program, err) || !program) {
        program_free(program);
        trace_free(trace);
        return false;
    }
    bool ok = simulate(&running, result, program, err);
    if (ok) {
        describe_trace(session, result, trace,
                       result->machine->chips * ranks_per_chip(trace, result->machine->system));
        report_times(result, trace);
        report_assumptions(result, trace);
    } else if (!session_interrupted(session)) {
        if (err->kind != ERROR_RUN || !trace_explain_deadlock(trace, result->machine, err))
            error_prefix(err, "%s", trace->path);
    }
    trace_free(trace);
    return ok;
}

static bool inspect(struct session *session, const struct scenario *scenario, struct error *err) {
    struct trace *trace = read_trace(session, scenario, err);
    if (!trace)
        return false;
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(scenario, i)); i++)
        if (!has_word("trace format inspect no-db", option->name) &&
            !has_word(option->groups, "results") && !has_word(option->groups, "all"))
            warnings_add(session->warnings, "--%s is not used, because of --inspect", option->name);
    if (trace->refusal)
        warnings_add(session->warnings, "it cannot be replayed: %s", trace->refusal);
    struct result *result = result_new(scenario);
    result_set_text(result, "command", "replay");
    describe_trace(session, result, trace, 0);
    report_assumptions(result, trace);
    result_give_wording(result);
    session_show(session, result);
    trace_free(trace);
    return true;
}

bool execute_replay(struct session *session, const struct scenario *scenario, struct error *err) {
    if (scenario_switch(scenario, "inspect"))
        return inspect(session, scenario, err);
    return scenario_report_runs(session, scenario, err);
}

/* Inspecting must not even make a database. */
struct scenario *prepare_replay(const struct scenario *given, struct error *err) {
    struct scenario *scenario = scenario_copy(given);
    if (!scenario_switch(scenario, "inspect"))
        return scenario;
    scenario_unset(scenario, "db");
    if (scenario_set(scenario, "no-db", "true", err))
        return scenario;
    scenario_free(scenario);
    return NULL;
}
