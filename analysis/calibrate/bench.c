#include "analysis/calibrate/bench.h"

#include "base/files/input.h"
#include "hardware/gpu_names.h"
#include "hardware/system_name.h"
#include "run/simulate/simulate.h"
#include "topology/node/host.h"

#include <math.h>

static bool read_logs(struct bench *bench, const struct scenario *scenario,
                      struct warnings *warnings, struct error *err) {
    size_t count;
    const char *const *paths = scenario_texts(scenario, "log", &count);
    enum collective_op op = scenario_has(scenario, "op")
                                ? (enum collective_op)scenario_choice(scenario, "op")
                                : COLLECTIVE_OP_COUNT;
    for (size_t i = 0; i < count; i++)
        if (!nccl_logs_read(&bench->logs, paths[i], op, warnings, err))
            return false;
    if (!bench->logs.count)
        return FAIL_INPUT(err,
                          "the logs have nothing to fit; give all_reduce_perf, all_gather_perf, "
                          "reduce_scatter_perf, alltoall_perf, broadcast_perf or "
                          "sendrecv_perf on two or more GPUs");
    return true;
}

static bool are_one_kind(const char *model, const char *other) {
    const char *preset = preset_of_gpu(model);
    return preset ? same_text(preset, preset_of_gpu(other)) : same_text(model, other);
}

/* The first table that names its GPUs, or the first of all. They must all name the same. */
static const struct log_table *table_with_model(const struct nccl_logs *logs, struct error *err) {
    const struct log_table *first = logs->tables;
    for (size_t i = 0; i < logs->count; i++) {
        const struct log_table *table = &logs->tables[i];
        if (!*table->model)
            continue;
        if (!*first->model)
            first = table;
        if (!are_one_kind(first->model, table->model)) {
            error_set(err, ERROR_INPUT,
                      "%s ran on %s, but %s on %s; calibrate one kind of GPU at a time",
                      first->file, first->model, table->file, table->model);
            return NULL;
        }
    }
    return first;
}

static bool ask_for_system(const struct log_table *table, struct error *err) {
    if (*table->model)
        return FAIL_INPUT(err,
                          "%s ran on %s, which has no preset; give the nearest by --system, such "
                          "as --system h100, or a file from `podsim systems --topo`",
                          table->file, table->model);
    return FAIL_INPUT(err, "%s does not name its GPUs; give --system, such as --system h100:%s",
                      table->file, table->gpus ? short_printf("%u", table->gpus).text : "8");
}

/* Build the system once as it is asked for, so that a bad size or --set is refused as usual. */
static bool take_system(struct bench *bench, const char *system, struct error *err) {
    struct system_name name;
    if (!system_name_parse(&bench->arena, system, &name, err) ||
        !input_check_rereadable(name.source, err))
        return false;
    struct machine_request request = {.system = system,
                                      .overrides = bench->overrides.at,
                                      .override_count = bench->overrides.count};
    struct machine *machine = machine_build(&request, err);
    if (!machine)
        return false;
    bool has_gpus = system_has_nodes(machine->system);
    uint32_t chips = machine->chips;
    machine_free(machine);
    if (!has_gpus)
        return FAIL_INPUT(
            err,
            "--system %s has no GPUs for nccl-tests to run on; give a GPU system, such as h100",
            system);
    bench->source = name.source;
    bench->chips = name.size ? chips : 0;
    return true;
}

static bool load_system(struct bench *bench, struct error *err) {
    bench->system =
        system_load(&bench->arena, bench->source, bench->overrides.at, bench->overrides.count, err);
    return bench->system != NULL;
}

static bool choose_system(struct bench *bench, const struct scenario *scenario,
                          struct warnings *warnings, struct error *err) {
    const struct log_table *table = table_with_model(&bench->logs, err);
    if (!table)
        return false;
    const char *preset = preset_of_gpu(table->model), *given = scenario_text(scenario, "system");
    if (!given && !preset)
        return ask_for_system(table, err);
    bench->overrides.at = scenario_texts(scenario, "set", &bench->overrides.count);
    if (!take_system(bench, given ? given : preset, err) || !load_system(bench, err))
        return false;
    if (preset && !same_text(bench->system->name, preset))
        warnings_add(warnings, "%s ran on %s, but is fitted to %s", table->file, table->model,
                     bench->system->name);
    return true;
}

static bool settle_gpus(struct bench *bench, struct warnings *warnings, struct error *err) {
    uint32_t given = bench->chips;
    for (struct log_table *table = bench->logs.tables;
         table < bench->logs.tables + bench->logs.count; table++) {
        if (given && (!table->gpus || fabs((double)table->gpus - given) <= table->gpus_error))
            table->gpus = given;
        if (table->gpus < 2)
            return FAIL_INPUT(err,
                              "%s:%zu: the log does not show how many GPUs took part; give two or "
                              "more as the size, such as --system %s:16",
                              table->file, table->line, bench->source);
        if (given && table->gpus > given)
            return FAIL_INPUT(
                err, "%s ran on %u GPUs, but --system has %u; give a size of at least %u, or none",
                table->file, table->gpus, given, table->gpus);
        if (table->gpus < given)
            warnings_add(warnings,
                         "%s ran on %u of the %u GPUs, and is compared with a run on as many",
                         table->file, table->gpus, given);
        bench->chips = max_u32(bench->chips, table->gpus);
        bench->rows += table->row_count;
    }
    return true;
}

/* A node of so many of the system's GPUs, with their share of its NICs. */
static struct words node_of_size(struct arena *arena, const struct system *system, uint32_t gpus) {
    const char *overrides[] = {
        arena_format(arena, "node.chips=%u", gpus),
        arena_format(arena, "nic.count=%u", host_share_of_nics(system, gpus))};
    return (struct words){arena_copy(arena, overrides, COUNT_OF(overrides), sizeof *overrides),
                          COUNT_OF(overrides)};
}

/* Host names say nothing of an NVLink domain that spans servers. */
static bool has_other_nodes(const struct log_table *table, const struct system *system) {
    uint32_t per_host = table->gpus_per_host;
    return per_host && system->node.chips <= MAX_SERVER_CHIPS &&
           per_host != min_u32(system->node.chips, table->gpus);
}

/* Where even the fullest host of the logs is not the system's node, the system's node is wrong. */
static bool settle_node(struct bench *bench, struct warnings *warnings, struct error *err) {
    const struct log_table *fullest = bench->logs.tables;
    for (const struct log_table *table = fullest; table < bench->logs.tables + bench->logs.count;
         table++)
        if (table->gpus_per_host > fullest->gpus_per_host ||
            (table->gpus_per_host == fullest->gpus_per_host && table->gpus > fullest->gpus))
            fullest = table;
    if (!has_other_nodes(fullest, bench->system))
        return true;
    struct words node = node_of_size(&bench->arena, bench->system, fullest->gpus_per_host);
    bench->overrides = words_join(&bench->arena, node, bench->overrides);
    if (!load_system(bench, err))
        return false;
    warnings_add(warnings,
                 "%s has %u GPUs on a host; a node is taken to have %u GPUs and %u NICs, which "
                 "--set node.chips and nic.count change",
                 fullest->file, fullest->gpus_per_host, bench->system->node.chips,
                 bench->system->nic_count);
    return true;
}

bool bench_open(struct bench *bench, const struct scenario *scenario, struct warnings *warnings,
                struct error *err) {
    *bench = (struct bench){0};
    return read_logs(bench, scenario, warnings, err) &&
           choose_system(bench, scenario, warnings, err) && settle_gpus(bench, warnings, err) &&
           settle_node(bench, warnings, err);
}

void bench_close(struct bench *bench) {
    nccl_logs_free(&bench->logs);
    arena_free(&bench->arena);
}

struct machine *bench_machine(const struct bench *bench, uint32_t chips, struct words trial,
                              struct error *err) {
    struct arena arena = {0};
    struct words overrides = words_join(&arena, bench->overrides, trial);
    struct machine_request request = {.system = arena_format(&arena, "%s:%u", bench->source, chips),
                                      .overrides = overrides.at,
                                      .override_count = overrides.count};
    struct machine *machine = machine_build(&request, err);
    arena_free(&arena);
    return machine;
}

uint32_t bench_nodes(const struct bench *bench, const struct log_table *table) {
    uint32_t node_gpus =
        has_other_nodes(table, bench->system) ? table->gpus_per_host : bench->system->node.chips;
    struct group group = log_table_group(table);
    uint32_t nodes = 1;
    for (uint32_t rank = 1; rank < group.size; rank++)
        nodes += group_chip_at(&group, 0, rank) / node_gpus !=
                 group_chip_at(&group, 0, rank - 1) / node_gpus;
    return nodes;
}

/* With the GPUs and the nodes that the table ran on. */
static struct machine *machine_of_table(const struct bench *bench, const struct log_table *table,
                                        struct words trial, struct error *err) {
    struct arena arena = {0};
    if (has_other_nodes(table, bench->system))
        trial =
            words_join(&arena, trial, node_of_size(&arena, bench->system, table->gpus_per_host));
    struct machine *machine = bench_machine(bench, table->gpus, trial, err);
    arena_free(&arena);
    return machine;
}

/* In sendrecv_perf every GPU sends to the next, so the slowest pair is one that spans two nodes. */
static struct group group_of_test(const struct machine *machine, const struct log_table *table,
                                  uint32_t pair[2]) {
    struct group group = log_table_group(table);
    if (table->op != COLLECTIVE_SEND_RECV)
        return group;
    uint32_t rank = 1;
    while (rank < group.size && group_chip_at(&group, 0, rank) < machine_domain_chips(machine))
        rank++;
    rank = rank < group.size ? rank : 1;
    pair[0] = group_chip_at(&group, 0, rank - 1);
    pair[1] = group_chip_at(&group, 0, rank);
    return (struct group){.size = 2, .members = pair};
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

static bool time_row(struct session *session, const struct machine *machine,
                     const struct log_table *table, uint64_t size_bytes, double *time_s,
                     struct error *err) {
    uint32_t pair[2];
    struct collective_request request = {
        .op = table->op, .group = group_of_test(machine, table, pair), .size_bytes = size_bytes};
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
        if (!time_row(session, machine, table, table->rows[i].size_bytes, &times_s[row], err))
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
            machine = machine_of_table(bench, table, trial, err);
        }
        ok = machine && time_table(bench, session, machine, table, first, times_s, err);
        if (!ok && err->kind == ERROR_INPUT)
            error_prefix(err, "%s:%zu", table->file, table->line);
        first += table->row_count;
    }
    machine_free(machine);
    return ok;
}
