#include "sim/driver/summary.h"

#include "base/hash.h"

#include <stdlib.h>

/* One node's links and finish time. It is the same for all chips of a class. */
struct node_summary {
    uint64_t hash;
    int64_t max_busy_ps;
    uint128 bytes;
};

enum {
    SUM_DIGEST,
    SUM_BYTES,
    SUM_COMPUTE,
    SUM_EXPOSED,
    SUM_HOPS,
    SUM_COUNT
};

struct link_stats link_stats_of(const struct run *run, const struct link *link,
                                struct link_name name) {
    uint128 wait_ps = (uint128)link->wait_carries << WORD_BITS | link->wait_ps;
    double queue_bytes = link->max_wait_ps ? (double)link->max_wait_ps / link->ps_per_byte : 0;
    return (struct link_stats){
        .name = name,
        .bytes = link->bytes,
        .busy_ps = link->busy_ps,
        .wait_s = run->options.fidelity == FIDELITY_FLOW ? NAN : (double)wait_ps / PS_PER_S,
        .max_queue_bytes = queue_bytes < (double)link->bytes ? (uint64_t)queue_bytes : link->bytes,
    };
}

static struct node_summary summarize_node(const struct engine *engine, uint32_t node) {
    const struct block *block = &engine->block;
    struct node_summary summary = {0};
    if (node < engine->fabric->chips)
        summary.hash = (uint64_t)engine->chips[block->slot_of_node[node]].counted_until_ps;
    for (uint32_t port = 0; port < block_port_count(block, node); port++) {
        const struct link *link = &block->links[block_link_index(block, node, port)];
        uint64_t facts[] = {link->bytes, (uint64_t)link->busy_ps, link->wait_ps,
                            (uint64_t)link->max_wait_ps};
        for (size_t i = 0; i < COUNT_OF(facts); i++)
            summary.hash = hash_add(summary.hash, facts[i]);
        summary.max_busy_ps = max_i64(summary.max_busy_ps, link->busy_ps);
        summary.bytes += link->bytes;
    }
    return summary;
}

static bool is_busier(const struct link_stats *a, const struct link_stats *b) {
    if (a->busy_ps != b->busy_ps)
        return a->busy_ps > b->busy_ps;
    return a->name.node != b->name.node ? a->name.node < b->name.node : a->name.port < b->name.port;
}

static void rank_link(struct busiest_links *busiest, struct link_stats link) {
    uint32_t at = busiest->count;
    for (; at > 0 && is_busier(&link, &busiest->links[at - 1]); at--)
        if (at < BUSIEST_LINKS)
            busiest->links[at] = busiest->links[at - 1];
    if (at < BUSIEST_LINKS)
        busiest->links[at] = link;
    busiest->count = min_u32(busiest->count + 1, BUSIEST_LINKS);
}

/* What a link of a later node must pass to be listed. */
static int64_t busy_to_beat_ps(const struct busiest_links *busiest) {
    return busiest->count < BUSIEST_LINKS ? 0 : busiest->links[BUSIEST_LINKS - 1].busy_ps;
}

static void rank_links_of(struct run *run, uint32_t node) {
    const struct block *block = &run->engine.block;
    struct busiest_links *busiest = &run->busiest;
    for (uint32_t port = 0; port < block_port_count(block, node); port++) {
        const struct link *link = &block->links[block_link_index(block, node, port)];
        if (link->busy_ps > busy_to_beat_ps(busiest))
            rank_link(busiest, link_stats_of(run, link, (struct link_name){node, port}));
    }
}

/* The digest is a sum over real nodes, so neither the partition nor folding can change it. */
static void summarize_nodes(struct run *run, uint128 sums[SUM_COUNT]) {
    const struct engine *engine = &run->engine;
    const struct block *block = &engine->block;
    struct node_summary *of_chip = allocate(block->chip_slot_count, sizeof *of_chip);
    for (uint32_t slot = 0; slot < block->chip_slot_count; slot++)
        of_chip[slot] = summarize_node(engine, block->node_of_slot[slot]);
    for (uint32_t i = 0; i < block_node_count(block); i++) {
        uint32_t node = block_node(block, i);
        struct node_summary summary = node < engine->fabric->chips
                                          ? of_chip[block->slot_of_node[node]]
                                          : summarize_node(engine, node);
        sums[SUM_DIGEST] += hash_add(summary.hash, node);
        sums[SUM_BYTES] += summary.bytes;
        if (summary.max_busy_ps > busy_to_beat_ps(&run->busiest))
            rank_links_of(run, node);
    }
    free(of_chip);
}

static void merge_busiest(struct run *run) {
    uint32_t ranks = ranks_count(run->engine.ranks);
    struct busiest_links *all = allocate(ranks, sizeof *all);
    ranks_gather_all(run->engine.ranks, &run->busiest, all, sizeof *all);
    run->busiest.count = 0;
    for (uint32_t rank = 0; rank < ranks; rank++)
        for (uint32_t i = 0; i < all[rank].count; i++)
            rank_link(&run->busiest, all[rank].links[i]);
    free(all);
}

static void add_up_labels(struct engine *engine) {
    enum {
        COUNT,
        DURATION,
        SENT,
        SUMS
    };
    size_t count = program_label_count(engine->program);
    uint128(*sums)[SUMS] = allocate(count, sizeof *sums);
    int64_t *finishes_ps = allocate(count, sizeof *finishes_ps);
    for (size_t i = 0; i < count; i++) {
        const struct label_stats *label = &engine->labels[i];
        sums[i][COUNT] = label->count;
        sums[i][DURATION] = label->duration_ps;
        sums[i][SENT] = label->sent_bytes * engine->block.class_size;
        finishes_ps[i] = label->finish_ps;
    }
    ranks_sum(engine->ranks, (uint128 *)sums, count * SUMS);
    ranks_max(engine->ranks, finishes_ps, count);
    for (size_t i = 0; i < count; i++)
        engine->labels[i] =
            (struct label_stats){sums[i][COUNT], sums[i][DURATION], sums[i][SENT], finishes_ps[i]};
    free(sums);
    free(finishes_ps);
}

void summarize_run(struct run *run) {
    struct engine *engine = &run->engine;
    const struct block *block = &engine->block;
    uint128 sums[SUM_COUNT] = {[SUM_HOPS] = engine->hops};
    int64_t time_ps = 0;
    for (uint32_t slot = 0; slot < block->chip_slot_count; slot++) {
        const struct running_chip *chip = &engine->chips[slot];
        sums[SUM_COMPUTE] += (uint128)chip->compute_ps * block->class_size;
        sums[SUM_EXPOSED] += (uint128)chip->exposed_comm_ps * block->class_size;
        time_ps = max_i64(time_ps, chip->counted_until_ps);
    }
    summarize_nodes(run, sums);
    ranks_sum(engine->ranks, sums, SUM_COUNT);
    ranks_max(engine->ranks, &time_ps, 1);
    ranks_max(engine->ranks, &engine->windows, 1);
    merge_busiest(run);
    add_up_labels(engine);

    uint32_t chips = engine->fabric->chips;
    uint128 idle_ps = (uint128)time_ps * chips - sums[SUM_COMPUTE] - sums[SUM_EXPOSED];
    run->totals = (struct run_totals){
        .time_ps = time_ps,
        .digest = (uint64_t)sums[SUM_DIGEST],
        .link_bytes = sums[SUM_BYTES],
        .max_link_utilization =
            run->busiest.count ? (double)run->busiest.links[0].busy_ps / (double)time_ps : 0,
        .compute_s = (double)sums[SUM_COMPUTE] / chips / PS_PER_S,
        .exposed_comm_s = (double)sums[SUM_EXPOSED] / chips / PS_PER_S,
        .idle_s = (double)idle_ps / chips / PS_PER_S,
        .traffic = run->totals.traffic,
        .engine = {.fidelity = run->options.fidelity,
                   .ranks = ranks_count(block->folded.count ? run->options.ranks : engine->ranks),
                   .folded = block->folded.count > 0,
                   .hops = (uint64_t)sums[SUM_HOPS],
                   .windows = (uint64_t)engine->windows},
    };
}
