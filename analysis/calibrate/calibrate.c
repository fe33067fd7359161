/* calibrate.c - `podsim calibrate`: hold nccl-tests logs against a system, and fit it to them. */
#include "analysis/calibrate/calibrate.h"

#include "analysis/calibrate/fit.h"
#include "analysis/calibrate/verdict.h"
#include "base/files/output.h"
#include "base/statistics.h"
#include "hardware/system.h"
#include "run/session/session.h"
#include "run/wording/answer.h"

#include <math.h>
#include <stdlib.h>

/* A fit that leaves more than this has met something that its constants cannot express. */
#define POOR_FIT_ERROR 0.1

enum {
    SIMULATING_BEFORE,
    FITTING,
    SIMULATING_AFTER,
    PROGRESS_PARTS
};

struct calibration {
    struct bench bench;
    struct fit fit;
    double *measured_s, *before_s, *after_s; /* by row, table after table */
};

static void list_rows(struct calibration *calibration) {
    struct bench *bench = &calibration->bench;
    calibration->measured_s = arena_allocate(&bench->arena, bench->rows, sizeof(double));
    calibration->before_s = arena_allocate(&bench->arena, bench->rows, sizeof(double));
    calibration->after_s = arena_allocate(&bench->arena, bench->rows, sizeof(double));
    double *next_s = calibration->measured_s;
    for (size_t table = 0; table < bench->logs.count; table++)
        for (size_t row = 0; row < bench->logs.tables[table].row_count; row++)
            *next_s++ = bench->logs.tables[table].rows[row].time_s;
}

/* The median of |predicted - measured| / measured. */
static double error_of(const struct calibration *calibration, const double *predicted_s) {
    size_t rows = calibration->bench.rows;
    double *errors = allocate(rows, sizeof *errors);
    for (size_t i = 0; i < rows; i++)
        errors[i] = fabs(predicted_s[i] / calibration->measured_s[i] - 1);
    sort_numbers(errors, rows);
    double median = quantile(errors, rows, 0.5);
    free(errors);
    return median;
}

/* A fit that the simulation does not bear out is dropped. */
static bool fit_and_check(struct calibration *calibration, struct session *session,
                          struct error *err) {
    struct bench *bench = &calibration->bench;
    struct session before = session_part(session, SIMULATING_BEFORE, PROGRESS_PARTS);
    struct session fitting = session_part(session, FITTING, PROGRESS_PARTS);
    struct session after = session_part(session, SIMULATING_AFTER, PROGRESS_PARTS);
    if (!bench_times(bench, &before, (struct words){0}, calibration->before_s, err) ||
        !fit_constants(&calibration->fit, bench, &fitting, calibration->measured_s,
                       calibration->before_s, err) ||
        !bench_times(bench, &after, fit_overrides(&calibration->fit, &bench->arena),
                     calibration->after_s, err))
        return false;
    if (error_of(calibration, calibration->after_s) >
        error_of(calibration, calibration->before_s)) {
        calibration->fit.count = 0;
        calibration->after_s = calibration->before_s;
    }
    return true;
}

static json_t *list_timings(const struct log_table *table, const double *before_s,
                            const double *after_s) {
    json_t *timings = json_array();
    for (size_t i = 0; i < table->row_count; i++)
        json_array_append_new(timings, json_pack("{so sf sf sf}", "size_bytes",
                                                 whole_to_json(table->rows[i].size_bytes),
                                                 "measured_s", table->rows[i].time_s, "before_s",
                                                 before_s[i], "after_s", after_s[i]));
    return timings;
}

static void add_verdicts(struct result *test, const struct table_verdict *judged) {
    const struct range_verdict *deciding = &judged->ranges[judged->highest];
    result_set_number(test, "slowdown", deciding->slowdown);
    json_t *ranges = json_object();
    for (enum size_range range = RANGE_SMALL; range < RANGE_COUNT; range++) {
        const struct range_verdict *part = &judged->ranges[range];
        if (part->rows)
            json_object_set_new(ranges, range_rules[range].key,
                                json_pack("{sI sf ss}", "rows", (json_int_t)part->rows, "slowdown",
                                          part->slowdown, "verdict", verdict_names[part->verdict]));
    }
    result_set_json(test, "ranges", ranges);
}

/* At the largest size: the figure by which people know a cluster. */
static void add_bus_bandwidths(struct result *test, const struct log_table *table,
                               const double *expected_s) {
    size_t largest = 0;
    for (size_t i = 0; i < table->row_count; i++)
        if (table->rows[i].size_bytes > table->rows[largest].size_bytes)
            largest = i;
    double bus_bytes = (double)table->rows[largest].size_bytes *
                       collective_bus_factor(table->op, log_table_group(table).size);
    result_set_number(test, "busbw_Bps", bus_bytes / table->rows[largest].time_s);
    result_set_number(test, "expected_busbw_Bps", bus_bytes / expected_s[largest]);
}

/* The table's rows are those from `first` on, among all. Returns its verdict. */
static enum verdict add_test(json_t *tests, const struct calibration *calibration,
                             const struct log_table *table, size_t first) {
    const double *before_s = calibration->before_s + first;
    struct table_verdict judged = judge_table(table, before_s);
    struct result *test = result_new(NULL);
    result_set_text(test, "file", table->file);
    result_set_text(test, "op", collective_op_names[table->op]);
    result_set_whole(test, "chips", table->gpus);
    result_set_whole(test, "nodes", bench_nodes(&calibration->bench, table));
    result_set_whole(test, "groups", table->gpus / log_table_group(table).size);
    enum verdict verdict = table->has_wrong_results || table->was_aborted
                               ? VERDICT_FAILED
                               : judged.ranges[judged.highest].verdict;
    result_set_text(test, "verdict", verdict_names[verdict]);
    add_verdicts(test, &judged);
    add_bus_bandwidths(test, table, before_s);
    result_set_flag(test, "wrong_results", table->has_wrong_results);
    result_set_json(test, "timings", list_timings(table, before_s, calibration->after_s + first));
    json_array_append(tests, test->values);
    result_free(test);
    return verdict;
}

static bool has_slow_sizes(const json_t *tests) {
    for (size_t i = 0; i < json_array_size(tests); i++)
        for (enum size_range range = RANGE_SMALL; range < RANGE_COUNT; range++) {
            const json_t *ranges = json_object_get(json_array_get(tests, i), "ranges");
            if (same_text(member_text(json_object_get(ranges, range_rules[range].key), "verdict"),
                          verdict_names[VERDICT_SLOW]))
                return true;
        }
    return false;
}

static void answer_logs(struct result *result, enum verdict verdict) {
    const char *system = result_text(result, "system");
    if (result_flag(result, "wrong_results"))
        result_set_answer(result, "Failed: nccl-tests found wrong results. Whatever its speed, "
                                  "the cluster is faulty.");
    else if (verdict == VERDICT_FAILED)
        result_set_answer(result,
                          "Failed: a test broke off with an error. The rows before it are judged.");
    else if (verdict == VERDICT_SLOW)
        result_set_answer(result, "Slow: some tests take longer than they should on %s.", system);
    else if (verdict == VERDICT_FAST)
        result_set_answer(result, "Fast: some tests beat what %s should reach.", system);
    else
        result_set_answer(result, "The logs are normal for %s%s.", system,
                          has_slow_sizes(result_json(result, "tests"))
                              ? " at their largest sizes, but slow at smaller ones"
                              : "");
}

static void report_tests(const struct calibration *calibration, struct result *result) {
    const struct nccl_logs *logs = &calibration->bench.logs;
    json_t *tests = json_array();
    enum verdict overall =
        logs->has_wrong_results || logs->was_aborted ? VERDICT_FAILED : VERDICT_NORMAL;
    for (size_t i = 0, first = 0; i < logs->count; first += logs->tables[i++].row_count)
        overall = max_u32(overall, add_test(tests, calibration, &logs->tables[i], first));
    result_set_text(result, "verdict", verdict_names[overall]);
    result_set_flag(result, "wrong_results", logs->has_wrong_results);
    result_set_json(result, "tests", tests);
    answer_logs(result, overall);
}

static json_t *list_constants(const struct fit *fit) {
    json_t *constants = json_array();
    for (const struct fitted_constant *c = fit->constants; c < fit->constants + fit->count; c++)
        json_array_append_new(constants,
                              json_pack("{ss ss ss}", "key", c->key, "before",
                                        format_quantity(c->before, c->unit).text, "after",
                                        format_quantity(c->after, c->unit).text));
    return constants;
}

static void report(const struct calibration *calibration, const struct machine *machine,
                   struct session *session) {
    double error_after = error_of(calibration, calibration->after_s);
    if (error_after > POOR_FIT_ERROR)
        warnings_add(session->warnings,
                     "the fit still errs by %s; check that the system has your links and NICs "
                     "(--set, `podsim systems --topo`), and that the logs are of one cluster",
                     format_percent(error_after).text);
    struct result *result = result_new(NULL);
    result_set_text(result, "command", "calibrate");
    result_set_text(result, "system", machine->name);
    result_set_whole(result, "chips", machine->chips);
    result_set_whole(result, "node_chips", machine->system->node.chips);
    result_set_whole(result, "node_nics", machine->system->nic_count);
    result_set_number(result, "nic_Bps", machine->system->nic.bandwidth_Bps);
    result_set_whole(result, "rows", calibration->bench.rows);
    result_set_number(result, "error_before", error_of(calibration, calibration->before_s));
    result_set_number(result, "error_after", error_after);
    result_set_json(result, "constants", list_constants(&calibration->fit));
    report_tests(calibration, result);
    session_show(session, result);
}

static bool write_system(const struct system *system, const char *path, struct error *err) {
    struct text yaml = {0};
    system_file_write(system, &yaml);
    bool ok = output_save(path, yaml.data, yaml.length, err);
    text_free(&yaml);
    return ok;
}

static bool calibrate(struct calibration *calibration, struct session *session, const char *output,
                      struct error *err) {
    struct bench *bench = &calibration->bench;
    list_rows(calibration);
    if (!fit_and_check(calibration, session, err))
        return false;
    struct machine *machine =
        bench_machine(bench, bench->chips, fit_overrides(&calibration->fit, &bench->arena), err);
    bool ok = machine && (!output || write_system(machine->system, output, err));
    if (ok)
        report(calibration, machine, session);
    machine_free(machine);
    return ok;
}

/* The runs are small, so rank 0 does them all. */
bool execute_calibrate(struct session *session, const struct scenario *scenario,
                       struct error *err) {
    struct calibration calibration = {0};
    struct session alone = *session;
    alone.ranks = NULL;
    bool ok = true;
    if (session_leads(session))
        ok = bench_open(&calibration.bench, scenario, session->warnings, err) &&
             calibrate(&calibration, &alone, scenario_text(scenario, "output"), err);
    bench_close(&calibration.bench);
    return session_agree(session, ok, err);
}
