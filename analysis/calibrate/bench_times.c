/* bench_times.c - how long podsim takes each row of the logs to be. */
#include "analysis/calibrate/bench.h"

#include "run/simulate/simulate.h"
#include "topology/machine.h"

/* In sendrecv_perf every GPU sends to the next, so the slowest pair is one that spans two nodes. */
static struct group group_of_test(const struct machine *machine, enum collective_op op,
                                  uint32_t pair[2]) {
    struct digits all = {0};
    digits_add(&all, (struct digit){1, machine->chips});
    uint32_t node = machine_domain_chips(machine);
    pair[1] = machine->chips > node ? node : 1;
    pair[0] = pair[1] - 1;
    return op == COLLECTIVE_SEND_RECV ? (struct group){.size = 2, .members = pair}
                                      : group_of_digits(&all);
}

static bool simulate_plan(struct session *session, const struct machine *machine,
                          struct program *program, const struct collective *plan, double *time_s,
                          struct error *err) {
    collective_add_alone(program, plan);
    struct run_options options = {.ranks = session->ranks, .fold = true};
    struct run *run = program_finish(program, err)
                          ? simulate_with(session, machine, program, &options, err)
                          : NULL;
    if (run)
        *time_s = s_from_ps(run_totals(run)->time_ps);
    run_free(run);
    return run != NULL;
}

static bool time_row(struct session *session, const struct machine *machine, enum collective_op op,
                     uint64_t size_bytes, double *time_s, struct error *err) {
    uint32_t pair[2];
    struct collective_request request = {
        .op = op, .group = group_of_test(machine, op, pair), .size_bytes = size_bytes};
    struct program *program = program_new(machine->chips);
    const struct collective *plan =
        collective_plan(planner_new(machine, program_arena(program)), &request, err);
    if (plan)
        *time_s = plan->estimate_s;
    bool ok = plan && (!session || simulate_plan(session, machine, program, plan, time_s, err));
    program_free(program);
    return ok;
}

static bool ran_on_same_gpus(const struct log_table *a, const struct log_table *b) {
    return a->gpus == b->gpus && a->gpus_per_host == b->gpus_per_host;
}

/* The table's rows are those from `first` on, among all. */
static bool time_table(const struct bench *bench, struct session *session,
                       const struct machine *machine, const struct log_table *table, size_t first,
                       double *times_s, struct error *err) {
    for (size_t i = 0; i < table->row_count; i++) {
        size_t row = first + i;
        if (!time_row(session, machine, table->op, table->rows[i].size_bytes, &times_s[row], err))
            return false;
        if (session && !session_progress(session, (double)row / (double)bench->rows, err))
            return false;
    }
    return true;
}

bool bench_times(const struct bench *bench, struct session *session, struct words trial,
                 double *times_s, struct error *err) {
    struct machine *machine = NULL;
    size_t first = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < bench->logs.count; i++) {
        const struct log_table *table = &bench->logs.tables[i];
        if (!machine || !ran_on_same_gpus(table, table - 1)) {
            machine_free(machine);
            machine = bench_machine_of_table(bench, table, trial, err);
        }
        ok = machine && time_table(bench, session, machine, table, first, times_s, err);
        if (!ok && err->kind == ERROR_INPUT)
            error_prefix(err, "%s:%zu", table->file, table->line);
        first += table->row_count;
    }
    machine_free(machine);
    return ok;
}
