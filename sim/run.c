#include "sim/engine/effort.h"
#include "sim/engine/summary.h"
#include "sim/engine/transfer.h"
#include "sim/packet/packets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Any window up to the shortest latency is right; this one leaves room below the time limit. */
#define MAX_WINDOW_PS (INT64_C(1) << 40)

/* What the simulated chips will take, roughly. */
struct effort {
    double hops, ops, memory_bytes;
};

static struct effort estimate_effort(const struct fabric *fabric, const struct program *program,
                                     const struct digits *folded) {
    double chip_bytes =
        (double)fabric->ops->port_count(fabric, 0) * sizeof(struct link) + sizeof(struct chip);
    struct effort effort = {.memory_bytes = chip_bytes * fabric->chips / digits_size(folded)};
    for (uint32_t i = 0; i < program_role_count(program); i++) {
        const struct role *role = program_role(program, i);
        double chips = (double)role->chips / digits_size(folded);
        effort.hops += chips * role->hops_per_chip;
        effort.ops += chips * role->op_count;
        effort.memory_bytes += chips * (sizeof(struct transfer) + sizeof(struct lane) +
                                        role->messages_at_once * sizeof(struct event) +
                                        (double)role->join_count * sizeof(uint32_t));
    }
    return effort;
}

/* Each rank makes a folded run by itself, so folding pays only if it saves more than they do. */
static struct digits choose_fold(const struct fabric *fabric, const struct program *program,
                                 bool fold, uint32_t ranks) {
    struct digits folded = symmetry_folded_digits(program_symmetry(program), fabric);
    return fold && digits_size(&folded) >= ranks ? folded : (struct digits){0};
}

double run_estimate_hops(const struct fabric *fabric, const struct program *program, bool fold) {
    struct digits folded = choose_fold(fabric, program, fold, 1);
    return estimate_effort(fabric, program, &folded).hops;
}

static bool check_effort(struct effort effort, const struct run_options *options, uint32_t ranks,
                         struct error *err) {
    const char *mend =
        options->packets
            ? "use fewer chips, less data, a larger packet.size or more MPI ranks"
            : "use fewer chips, another algorithm, more MPI ranks, or a run that folds "
              "(a torus or cluster with no faults or jitter)";
    if ((effort.hops + effort.ops) / ranks > MAX_HOPS_PER_RANK)
        return FAIL_INPUT(err,
                          "this run would take about %.1e hops, past the limit of %.0e a rank; %s",
                          effort.hops + effort.ops, MAX_HOPS_PER_RANK, mend);
    if (effort.memory_bytes / ranks > MAX_BYTES_PER_RANK)
        return FAIL_INPUT(err,
                          "this run would take about %.0f GB, past the limit of %.0f GB a rank; %s",
                          effort.memory_bytes / 1e9, MAX_BYTES_PER_RANK / 1e9, mend);
    return true;
}

static bool add_packet_effort(const struct fabric *fabric, const struct program *program,
                              const struct traffic *traffic, const struct digits *folded,
                              struct effort *effort, struct error *err) {
    if (fabric->chips > MAX_PACKET_CHIPS)
        return FAIL_INPUT(err, "packet mode takes at most %d chips; use --network chunk",
                          MAX_PACKET_CHIPS);
    if (traffic) {
        effort->hops = packet_hops_of_traffic(fabric, traffic);
        effort->memory_bytes += packets_held_by_traffic(fabric, traffic) * sizeof(struct event);
    } else {
        effort->hops =
            fmax(effort->hops, packet_hops_of_program(fabric, program) / digits_size(folded));
    }
    return true;
}

static void prepare_engine(struct engine *engine, const struct digits *folded) {
    uint32_t label_count = program_label_count(engine->program);
    block_build(&engine->block, engine->fabric, folded, engine->ranks);
    int64_t window_ps = min_i64(engine->fabric->min_latency_ps, MAX_WINDOW_PS);
    if (engine->options->packets)
        window_ps = min_i64(window_ps, packets_window_ps(engine->fabric));
    engine->queue = queue_new(window_ps);
    engine->labels = allocate(label_count, sizeof *engine->labels);
    engine->observer = observer_new(&engine->block, engine->options, label_count);
    chips_prepare(engine);
    if (engine->options->packets)
        packets_prepare(engine);
}

struct run *run_simulate(const struct fabric *fabric, const struct program *program,
                         const struct run_options *options, struct error *err) {
    /* Packets fold only where no link is shared by several chips of a class. */
    bool fold =
        options->fold && !options->traffic && !(options->packets && fabric->nodes > fabric->chips);
    struct digits folded = choose_fold(fabric, program, fold, ranks_count(options->ranks));
    struct ranks *ranks = folded.count || ranks_count(options->ranks) == 1 ? NULL : options->ranks;
    struct effort effort = estimate_effort(fabric, program, &folded);
    if ((options->packets &&
         !add_packet_effort(fabric, program, options->traffic, &folded, &effort, err)) ||
        !check_effort(effort, options, ranks_count(ranks), err))
        return NULL;

    struct run *run = allocate(1, sizeof *run);
    struct engine *engine = &run->engine;
    run->options = *options;
    *engine = (struct engine){.fabric = fabric,
                              .program = program,
                              .options = &run->options,
                              .ranks = ranks,
                              .expected_hops = effort.hops / ranks_count(ranks)};
    prepare_engine(engine, &folded);
    bool ok = windows_run(engine, err) && deadlock_check(engine, err);
    queue_free(engine->queue);
    mailbox_free(&engine->mailbox);
    ok = ranks_agree(options->ranks, ok, err);
    struct traffic_stats traffic = {0};
    if (ok && options->traffic)
        traffic = packets_end_traffic(engine);
    packets_free(engine->packets);
    if (!ok) {
        run_free(run);
        return NULL;
    }
    summarize_run(run);
    run->totals.traffic = traffic;
    return run;
}

void run_free(struct run *run) {
    if (!run)
        return;
    struct engine *engine = &run->engine;
    chips_free(engine);
    observer_free(engine->observer);
    block_free(&engine->block);
    free(engine->labels);
    arena_free(&engine->arena);
    free(run);
}

const struct run_totals *run_totals(const struct run *run) {
    return &run->totals;
}

const struct label_stats *run_label_stats(const struct run *run, uint32_t label) {
    return &run->engine.labels[label];
}

uint64_t run_watched_bytes(const struct run *run, uint32_t watched_link, uint32_t label) {
    const struct observer *observer = run->engine.observer;
    return (uint64_t)observer->watched_bytes[(size_t)watched_link * observer->label_count + label];
}

uint32_t run_busiest_links(const struct run *run, struct link_stats links[BUSIEST_LINKS]) {
    memcpy(links, run->busiest.links, sizeof run->busiest.links);
    return run->busiest.count;
}
