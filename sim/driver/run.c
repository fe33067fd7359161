#include "sim/run.h"

#include "sim/driver/effort.h"
#include "sim/driver/summary.h"
#include "sim/engine/streams.h"
#include "sim/fair/fair.h"
#include "sim/flow/flow.h"
#include "sim/packet/packets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Any window up to the shortest latency is right; this one leaves room below the time limit. */
#define MAX_WINDOW_PS (INT64_C(1) << 40)

/* Ranks pay only if there is more work between synchronisations than one of those costs, which
 * grows with the depth of its reduction. A spread run counts both, and starts again on rank 0 if
 * they do not pay, but only while what it throws away is within a tenth of that rank's time. */
#define HOPS_TO_PAY_A_SYNC 128 /* for each doubling; fitted on two ranks */
#define LAST_SHARE_TO_GIVE_UP (1.0 / 6)
#define SHARE_BETWEEN_CHECKS (1.0 / 30) /* of all hops, in a run that just pays */
#define MIN_SYNCS_BETWEEN_CHECKS 2048   /* a few milliseconds */

/* `auto` takes chunks up to so many hops and operations, which is a good part of a second. */
#define QUICK_HOPS 8e6

/* What finding fair rates costs is known only once a run is under way. Measured. */
#define HOPS_A_FAIR_HOP 2.5
#define HOPS_A_RATE 2
#define MOST_HOPS_FOR_AUTO 1e7
#define SHARE_TO_JUDGE_BY 0.1

const char *const fidelity_names[FIDELITY_COUNT] = {"chunk", "packet", "flow", "auto"};

/* Packets fold only where no link is shared by several chips of a class. */
static struct coordinates choose_fold(const struct fabric *fabric, const struct program *program,
                                      const struct run_options *options) {
    bool has_switches = fabric->nodes > fabric->chips;
    bool may_fold = options->fold && !fabric->healthy_ops && !options->traffic &&
                    options->fidelity != FIDELITY_FLOW &&
                    !(options->fidelity == FIDELITY_PACKET && has_switches);
    return may_fold ? symmetry_folded_coordinates(program_symmetry(program), fabric)
                    : (struct coordinates){0};
}

static int64_t choose_window_ps(const struct engine *engine) {
    int64_t window_ps = min_i64(engine->fabric->min_latency_ps, MAX_WINDOW_PS);
    if (engine->options->fidelity == FIDELITY_PACKET)
        window_ps = min_i64(window_ps, packets_window_ps(engine->fabric));
    if (!engine->ranks)
        return window_ps;
    /* Whole windows should fill the time for which a rank may run by itself. */
    uint64_t alone_ps = (uint64_t)engine->block.border_latency_ps;
    return (int64_t)(alone_ps / divide_up(alone_ps, (uint64_t)window_ps));
}

static void prepare_statistics(struct engine *engine, const struct coordinates *folded) {
    uint32_t label_count = program_label_count(engine->program);
    block_build(&engine->block, engine->fabric, folded, engine->ranks);
    engine->labels = allocate(label_count, sizeof *engine->labels);
    engine->observer = observer_new(&engine->block, engine->options, label_count);
}

static void prepare_engine(struct engine *engine, const struct coordinates *folded) {
    prepare_statistics(engine, folded);
    engine->queue = queue_new(choose_window_ps(engine));
    chips_prepare(engine);
    if (engine->options->fidelity == FIDELITY_PACKET)
        packets_prepare(engine);
    else if (engine->link_rule == LINKS_FAIR)
        fair_prepare(engine);
}

static double hops_to_pay_a_sync(const struct engine *engine) {
    return HOPS_TO_PAY_A_SYNC * log2(ranks_count(engine->ranks));
}

static bool takes_too_long(struct engine *engine) {
    double hops = (double)engine->hops, most = engine->options->most_hops;
    double spent =
        hops * (engine->fair ? HOPS_A_FAIR_HOP : 1) + (double)engine->rates_found * HOPS_A_RATE;
    return spent > most * SHARE_TO_JUDGE_BY &&
           spent * fmax(1, engine->expected_hops / fmax(1, hops)) > most;
}

static bool ranks_do_not_pay(struct engine *engine) {
    uint128 hops = engine->hops;
    ranks_sum(engine->ranks, &hops, 1);
    double hops_per_sync =
        (double)(hops - engine->hops_at_check) / (double)engine->check_every_syncs;
    engine->hops_at_check = (uint64_t)hops;
    return hops_per_sync < hops_to_pay_a_sync(engine) &&
           (double)hops <=
               LAST_SHARE_TO_GIVE_UP * engine->expected_hops * ranks_count(engine->ranks);
}

/* A run that is stuck gives up, for chunks to say why. */
static bool play_flows(struct run *run, struct error *err) {
    struct engine *engine = &run->engine;
    prepare_statistics(engine, &(struct coordinates){0});
    engine->chips = allocate(engine->fabric->chips, sizeof *engine->chips);
    enum flow_outcome outcome = flow_play(engine, err);
    engine->gave_up = outcome == FLOW_STUCK;
    if (outcome == FLOW_DONE)
        summarize_run(run);
    return outcome == FLOW_DONE || (engine->gave_up && FAIL_RUN(err, "the transfers do not match"));
}

/* Collective over the engine's ranks. Releases what the statistics don't need. */
static bool play_messages(struct run *run, const struct coordinates *folded, struct error *err) {
    struct engine *engine = &run->engine;
    prepare_engine(engine, folded);
    bool ok = windows_run(engine, err) && deadlock_check(engine, err);
    queue_free(engine->queue);
    mailbox_free(&engine->mailbox);
    ok = ranks_agree(engine->ranks, ok, err);
    if (ok && run->options.traffic)
        run->totals.traffic = packets_end_traffic(engine);
    packets_free(engine->packets);
    fair_free(engine->fair);
    streams_free(engine);
    if (ok)
        summarize_run(run);
    return ok;
}

static void release_engine(struct engine *engine) {
    chips_free(engine);
    observer_free(engine->observer);
    block_free(&engine->block);
    free(engine->labels);
    arena_free(&engine->arena);
}

/* Collective over the engine's ranks. */
static bool play(struct run *run, const struct coordinates *folded, struct error *err) {
    struct engine *engine = &run->engine;
    if (run->options.fidelity == FIDELITY_FLOW)
        return play_flows(run, err);
    struct engine fresh = *engine;
    struct error no_error = *err;
    engine->link_rule = link_rule_for(engine->fabric, engine->program, &run->options);
    bool ok = play_messages(run, folded, err);
    if (engine->restart != RESTART_FAIR)
        return ok;
    release_engine(engine);
    *engine = fresh;
    *err = no_error;
    engine->link_rule = LINKS_FAIR;
    return play_messages(run, folded, err);
}

/* Collective. The other ranks take neither memory nor cores, and get what all are to know. */
static bool play_on_first_rank(struct run *run, const struct coordinates *folded,
                               struct error *err) {
    struct engine *engine = &run->engine;
    struct ranks *ranks = run->options.ranks;
    bool plays = ranks_self(ranks) == 0, ok = !plays || play(run, folded, err);
    ranks_await(ranks);
    if (!ranks_agree(ranks, ok, err))
        return false;
    size_t labels = program_label_count(engine->program);
    size_t watched_bytes = run->options.watched_link_count * labels * sizeof(uint128);
    if (!plays) {
        engine->labels = allocate(labels, sizeof *engine->labels);
        engine->observer = allocate(1, sizeof *engine->observer);
        *engine->observer = (struct observer){.block = &engine->block,
                                              .label_count = (uint32_t)labels,
                                              .watched_bytes = allocate(watched_bytes, 1)};
    }
    ranks_broadcast(ranks, 0, &run->totals, sizeof run->totals);
    ranks_broadcast(ranks, 0, &run->busiest, sizeof run->busiest);
    ranks_broadcast(ranks, 0, engine->labels, labels * sizeof *engine->labels);
    if (watched_bytes)
        ranks_broadcast(ranks, 0, engine->observer->watched_bytes, watched_bytes);
    return true;
}

static struct run *run_new(const struct fabric *fabric, const struct program *program,
                           const struct run_options *options, struct ranks *ranks, double hops) {
    struct run *run = allocate(1, sizeof *run);
    run->options = *options;
    run->engine = (struct engine){.fabric = fabric,
                                  .program = program,
                                  .options = &run->options,
                                  .ranks = ranks,
                                  .expected_hops = hops / ranks_count(ranks),
                                  .should_give_up = options->most_hops > 0 ? takes_too_long : NULL,
                                  .check_every_syncs = 1};
    return run;
}

/* Collective. `gave_up` is set alike on all ranks. */
static struct run *simulate_on_first_rank(const struct fabric *fabric,
                                          const struct program *program,
                                          const struct run_options *options, bool *gave_up,
                                          struct error *err) {
    struct coordinates folded = choose_fold(fabric, program, options);
    struct effort effort = effort_of(fabric, program, options, coordinates_size(&folded));
    *gave_up = false;
    if (!effort_check(effort, options, 1, err))
        return NULL;
    struct run *run = run_new(fabric, program, options, NULL, effort.hops);
    if (play_on_first_rank(run, &folded, err))
        return run;
    int64_t any_gave_up = run->engine.gave_up;
    ranks_max(options->ranks, &any_gave_up, 1);
    *gave_up = any_gave_up;
    run_free(run);
    return NULL;
}

/* Collective. `leaves_it` is set, alike on all ranks, where rank 0 had better make the run alone.
 */
static struct run *simulate_on_all_ranks(const struct fabric *fabric, const struct program *program,
                                         const struct run_options *options, bool *leaves_it,
                                         struct error *err) {
    uint32_t launched = ranks_count(options->ranks);
    struct coordinates folded = choose_fold(fabric, program, options);
    /* Rank 0 makes a folded run by itself, so folding must save more than the ranks would. */
    *leaves_it = coordinates_size(&folded) >= launched;
    if (*leaves_it)
        return NULL;
    struct effort alone = effort_of(fabric, program, options, coordinates_size(&folded));
    struct effort full = folded.count ? effort_of(fabric, program, options, 1) : alone;
    if (!effort_check(full, options, launched, err))
        return NULL;
    struct run *run = run_new(fabric, program, options, options->ranks, full.hops);
    struct engine *engine = &run->engine;
    if (effort_check(alone, options, 1, &(struct error){0}) && !ranks_always_spread())
        engine->should_give_up = ranks_do_not_pay;
    engine->check_every_syncs = (uint64_t)fmax(
        MIN_SYNCS_BETWEEN_CHECKS, SHARE_BETWEEN_CHECKS * full.hops / hops_to_pay_a_sync(engine));
    if (play(run, &(struct coordinates){0}, err))
        return run;
    *leaves_it = engine->gave_up || engine->restart == RESTART_ON_ONE_RANK;
    run_free(run);
    return NULL;
}

static struct run *simulate_messages(const struct fabric *fabric, const struct program *program,
                                     const struct run_options *options, struct error *err) {
    if (options->fidelity == FIDELITY_PACKET && fabric->chips > MAX_PACKET_CHIPS) {
        error_set(err, ERROR_INPUT, "packet mode takes at most %d chips; use %s", MAX_PACKET_CHIPS,
                  options->traffic ? "a smaller system" : "--network chunk");
        return NULL;
    }
    bool is_left = true, gave_up;
    struct run *run = ranks_count(options->ranks) > 1
                          ? simulate_on_all_ranks(fabric, program, options, &is_left, err)
                          : NULL;
    return is_left ? simulate_on_first_rank(fabric, program, options, &gave_up, err) : run;
}

static bool is_quick(struct effort effort) {
    return effort.hops + effort.sharing_hops + effort.ops <= QUICK_HOPS;
}

/* The fidelity that `auto` stands for, and what that takes. */
static enum fidelity choose_fidelity(const struct fabric *fabric, const struct program *program,
                                     struct effort *effort) {
    struct coordinates folded = choose_fold(fabric, program, &(struct run_options){.fold = true});
    *effort = effort_of(fabric, program, &(struct run_options){0}, coordinates_size(&folded));
    if (is_quick(*effort))
        return FIDELITY_CHUNK;
    struct effort flows =
        effort_of(fabric, program, &(struct run_options){.fidelity = FIDELITY_FLOW}, 1);
    if (flows.hops + flows.ops >= effort->hops + effort->sharing_hops + effort->ops)
        return FIDELITY_CHUNK; /* as where a million chips fold to one */
    *effort = flows;
    return FIDELITY_FLOW;
}

enum fidelity run_auto_fidelity(const struct fabric *fabric, const struct program *program) {
    struct effort effort;
    return choose_fidelity(fabric, program, &effort);
}

/* A transfer between neighbours meets others after all where it crosses switches or detours. */
static bool may_share_links(const struct fabric *fabric, const struct program *program,
                            const struct run_options *options) {
    enum link_rule rule = link_rule_for(fabric, program, options);
    bool has_long_routes = fabric->nodes > fabric->chips || fabric_has_detours(fabric);
    return rule == LINKS_FAIR || (rule == LINKS_QUEUE_TO_NEIGHBOURS && has_long_routes);
}

double run_settle_auto(const struct fabric *fabric, const struct program *program,
                       struct run_options *options) {
    struct effort effort;
    options->fidelity = choose_fidelity(fabric, program, &effort);
    options->yields_to_flows = options->fidelity == FIDELITY_CHUNK && is_quick(effort) &&
                               may_share_links(fabric, program, options);
    return effort.hops;
}

static struct run *simulate_flows(const struct fabric *fabric, const struct program *program,
                                  struct run_options options, struct error *err) {
    bool is_stuck;
    options.fidelity = FIDELITY_FLOW;
    struct run *run = simulate_on_first_rank(fabric, program, &options, &is_stuck, err);
    options.fidelity = FIDELITY_CHUNK;
    return is_stuck ? simulate_messages(fabric, program, &options, err) : run;
}

/* Whether fair links are quick after all is judged folded and on one rank, however they are to run.
 */
static struct run *simulate_quickly(const struct fabric *fabric, const struct program *program,
                                    struct run_options options, struct error *err) {
    struct run_options trial = options;
    trial.fold = true;
    trial.most_hops = MOST_HOPS_FOR_AUTO;
    bool is_slow;
    struct run *run = simulate_on_first_rank(fabric, program, &trial, &is_slow, err);
    if (is_slow)
        return simulate_flows(fabric, program, options, err);
    bool must_unfold = run && run->totals.engine.folded && !options.fold;
    if (!run || !(must_unfold || (ranks_count(options.ranks) > 1 && ranks_always_spread())))
        return run;
    run_free(run);
    return simulate_messages(fabric, program, &options, err);
}

struct run *run_simulate(const struct fabric *fabric, const struct program *program,
                         const struct run_options *options, struct error *err) {
    struct run_options chosen = *options;
    if (chosen.fidelity == FIDELITY_AUTO)
        run_settle_auto(fabric, program, &chosen);
    if (chosen.yields_to_flows)
        return simulate_quickly(fabric, program, chosen, err);
    return chosen.fidelity == FIDELITY_FLOW ? simulate_flows(fabric, program, chosen, err)
                                            : simulate_messages(fabric, program, &chosen, err);
}

void run_free(struct run *run) {
    if (!run)
        return;
    release_engine(&run->engine);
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
