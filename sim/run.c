#include "sim/run.h"

#include "sim/engine/effort.h"
#include "sim/engine/summary.h"
#include "sim/packet/packets.h"

#include <stdlib.h>
#include <string.h>

/* Any window up to the shortest latency is right; this one leaves room below the time limit. */
#define MAX_WINDOW_PS (INT64_C(1) << 40)

/* Each rank makes a folded run by itself, so folding pays only if it saves more than they do. */
static struct digits choose_fold(const struct fabric *fabric, const struct program *program,
                                 bool fold, uint32_t ranks) {
    struct digits folded = symmetry_folded_digits(program_symmetry(program), fabric);
    return fold && digits_size(&folded) >= ranks ? folded : (struct digits){0};
}

double run_estimate_hops(const struct fabric *fabric, const struct program *program, bool fold) {
    struct digits folded = choose_fold(fabric, program, fold, 1);
    return effort_of(fabric, program, &(struct run_options){0}, digits_size(&folded)).hops;
}

/* Packets fold only where no link is shared by several chips of a class. */
static bool may_fold(const struct fabric *fabric, const struct run_options *options) {
    bool has_switches = fabric->nodes > fabric->chips;
    return options->fold && !options->traffic && !(options->packets && has_switches);
}

static int64_t choose_window_ps(const struct engine *engine) {
    int64_t window_ps = min_i64(engine->fabric->min_latency_ps, MAX_WINDOW_PS);
    if (engine->options->packets)
        window_ps = min_i64(window_ps, packets_window_ps(engine->fabric));
    if (!engine->ranks)
        return window_ps;
    /* Whole windows should fill the time for which a rank may run by itself. */
    uint64_t alone_ps = (uint64_t)engine->block.border_latency_ps;
    return (int64_t)(alone_ps / divide_up(alone_ps, (uint64_t)window_ps));
}

static void prepare_engine(struct engine *engine, const struct digits *folded) {
    uint32_t label_count = program_label_count(engine->program);
    block_build(&engine->block, engine->fabric, folded, engine->ranks);
    engine->queue = queue_new(choose_window_ps(engine));
    engine->labels = allocate(label_count, sizeof *engine->labels);
    engine->observer = observer_new(&engine->block, engine->options, label_count);
    chips_prepare(engine);
    if (engine->options->packets)
        packets_prepare(engine);
}

/* Collective. Play the run, and release what its statistics don't need. */
static bool play(struct run *run, struct error *err) {
    struct engine *engine = &run->engine;
    bool ok = windows_run(engine, err) && deadlock_check(engine, err);
    queue_free(engine->queue);
    mailbox_free(&engine->mailbox);
    ok = ranks_agree(run->options.ranks, ok, err);
    if (ok && run->options.traffic)
        run->totals.traffic = packets_end_traffic(engine);
    packets_free(engine->packets);
    return ok;
}

struct run *run_simulate(const struct fabric *fabric, const struct program *program,
                         const struct run_options *options, struct error *err) {
    if (options->packets && fabric->chips > MAX_PACKET_CHIPS) {
        error_set(err, ERROR_INPUT, "packet mode takes at most %d chips; use %s", MAX_PACKET_CHIPS,
                  options->traffic ? "a smaller system" : "--network chunk");
        return NULL;
    }
    uint32_t launched = ranks_count(options->ranks);
    struct digits folded = choose_fold(fabric, program, may_fold(fabric, options), launched);
    struct ranks *ranks = folded.count || launched == 1 ? NULL : options->ranks;
    struct effort effort = effort_of(fabric, program, options, digits_size(&folded));
    if (!effort_check(effort, options, ranks_count(ranks), err))
        return NULL;

    struct run *run = allocate(1, sizeof *run);
    run->options = *options;
    run->engine = (struct engine){.fabric = fabric,
                                  .program = program,
                                  .options = &run->options,
                                  .ranks = ranks,
                                  .expected_hops = effort.hops / ranks_count(ranks)};
    prepare_engine(&run->engine, &folded);
    if (!play(run, err)) {
        run_free(run);
        return NULL;
    }
    summarize_run(run);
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
