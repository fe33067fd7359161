/* block.h - the nodes that one rank simulates, and their links.
 *
 * Each simulated node has a *slot*. In a full run a rank has one for every node that it owns. In a
 * folded run a chunk still travels the real fabric, but all nodes of a class share one slot and
 * all links of a class one link: each then sees just what it would see in the full run. */
#ifndef PODSIM_SIM_ENGINE_BLOCK_H
#define PODSIM_SIM_ENGINE_BLOCK_H

#include "sim/fabric.h"
#include "sim/ranks.h"

/* One direction of a cable or bundle, in one cache line.
 *
 * (1) free_ps never decreases, so chunks leave in the order in which they came.
 * (2) Latency delays a chunk but never keeps the link busy. */
struct link {
    int64_t free_ps;
    double ps_per_byte;
    int64_t latency_ps;
    uint32_t to;
    uint16_t neighbour;    /* 1 + the index of the rank that holds `to`; 0 for this rank */
    uint16_t wait_carries; /* wait_ps counts on into these */
    uint64_t wait_ps;
    int64_t max_wait_ps;
    int64_t busy_ps;
    uint64_t bytes;
};

/* In a folded run, a real link out of a node that is no chip. */
struct switch_port {
    uint32_t to;
    uint32_t link; /* of its class */
};

struct block {
    const struct fabric *fabric;
    struct coordinates folded; /* empty in a full run */
    uint32_t class_size;       /* the chips that each simulated one stands for */

    uint32_t slot_count, chip_slot_count; /* chips come first */
    uint32_t *node_of_slot;
    uint32_t *slot_of_node; /* set only for the nodes held; the other pages are never touched */
    size_t *first_link;     /* by slot, and one more */
    struct link *links;

    /* Folded only. A link that several chips of a class share carries a chunk of each at once. */
    uint32_t *link_weights;
    struct switch_port *switch_ports;
    size_t *first_switch_port; /* by node, counted from the first that is no chip */

    uint32_t neighbour_count;
    uint32_t *neighbours;      /* the ranks that this block has links to */
    int64_t border_latency_ps; /* the least between any two ranks; TIME_LIMIT_PS for one rank */
};

/* Collective. A folded block is the whole fabric, and `ranks` must be NULL. */
void block_build(struct block *block, const struct fabric *fabric, const struct coordinates *folded,
                 struct ranks *ranks);
void block_free(struct block *block);

/* Whether the nodes' state stays in a core's own cache, in whatever order they are visited. */
static inline bool block_fits_cache(const struct block *block) {
    enum {
        CACHED_SLOTS = 1024
    };
    return block->slot_count <= CACHED_SLOTS;
}

static inline size_t block_link_count(const struct block *block) {
    return block->first_link[block->slot_count];
}

static inline struct link *block_links_of(const struct block *block, uint32_t slot) {
    return block->links + block->first_link[slot];
}

/* The real nodes that the block answers for, in rising order. */
static inline uint32_t block_node_count(const struct block *block) {
    return block->folded.count ? block->fabric->nodes : block->slot_count;
}

static inline uint32_t block_chip_count(const struct block *block) {
    return block->folded.count ? block->fabric->chips : block->chip_slot_count;
}

static inline uint32_t block_node(const struct block *block, uint32_t index) {
    return block->folded.count ? index : block->node_of_slot[index];
}

static inline bool block_holds(const struct block *block, uint32_t node) {
    if (node >= block->fabric->nodes || !block->slot_count)
        return false;
    return block->folded.count || block->node_of_slot[block->slot_of_node[node]] == node;
}

static inline uint32_t block_port_count(const struct block *block, uint32_t node) {
    uint32_t slot = block->slot_of_node[node];
    return (uint32_t)(block->first_link[slot + 1] - block->first_link[slot]);
}

/* NULL for a chip, and in a full run. */
static inline const struct switch_port *block_switch_port(const struct block *block, uint32_t node,
                                                          uint32_t port) {
    if (!block->folded.count || node < block->fabric->chips)
        return NULL;
    return &block->switch_ports[block->first_switch_port[node - block->fabric->chips] + port];
}

/* Where in `links` the state of a real link is. */
static inline size_t block_link_index(const struct block *block, uint32_t node, uint32_t port) {
    const struct switch_port *real = block_switch_port(block, node, port);
    return real ? real->link : block->first_link[block->slot_of_node[node]] + port;
}

#endif
