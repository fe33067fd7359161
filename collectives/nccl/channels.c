#include "collectives/nccl/channels.h"

#include <assert.h>
#include <string.h>

enum {
    MAX_SEARCHED_MEMBERS = 16,
    SEARCH_STEPS = 200000,
    RINGS_PER_CABLE = 2, /* some graphs, such as four fully linked GPUs, fill only in halves */
};

struct ring_search {
    uint32_t members, limit, steps;
    /* The rings that each link can still take. */
    uint32_t spare[MAX_SEARCHED_MEMBERS][MAX_SEARCHED_MEMBERS];
    uint16_t path[MAX_LANES * MAX_SEARCHED_MEMBERS];
    uint16_t *best;
    uint32_t best_rings;
};

static bool is_over(const struct ring_search *search) {
    return search->best_rings == search->limit || search->steps >= SEARCH_STEPS;
}

/* Among the `candidates`, a bit each, the one with the widest spare link from `from`. */
static uint32_t widest(const struct ring_search *search, uint32_t from, uint32_t candidates) {
    uint32_t best = floor_log2(candidates);
    for (uint32_t to = best; to-- > 0;)
        if (candidates >> to & 1 && search->spare[from][to] >= search->spare[from][best])
            best = to;
    return best;
}

/* `path` holds `length` members, every ring starting at member 0. `unvisited` is of the last ring.
 */
static void extend(struct ring_search *search, uint32_t length, uint32_t unvisited) {
    uint32_t from = search->path[length - 1], everyone_else = (1U << search->members) - 2;
    search->steps++;
    for (uint32_t candidates = unvisited ? unvisited : 1; candidates && !is_over(search);) {
        uint32_t to = widest(search, from, candidates);
        if (!search->spare[from][to])
            return;
        candidates &= ~(1U << to);
        if (!to && length / search->members > search->best_rings) {
            search->best_rings = length / search->members;
            memcpy(search->best, search->path, length * sizeof *search->path);
        }
        if (is_over(search))
            return;
        search->path[length] = (uint16_t)to;
        search->spare[from][to]--;
        extend(search, length + 1, to ? unvisited & ~(1U << to) : everyone_else);
        search->spare[from][to]++;
    }
}

/* Find as many rings through `chips`, three or more places in a node, as its links can carry side
 * by side, and return how many. Each is `count` indices into `chips`, written to `orders`, which
 * has room for MAX_LANES rings. The first keeps to the widest links. Like NCCL's own search, this
 * one stops with the best so far after a fixed number of steps. */
static uint32_t ring_search(const struct system *system, const uint32_t *chips, uint32_t count,
                            uint16_t *orders) {
    assert(count > 2 && count <= MAX_SEARCHED_MEMBERS);
    struct ring_search search = {.members = count, .limit = MAX_LANES, .best = orders};
    for (uint32_t from = 0; from < count; from++) {
        uint32_t rings = 0;
        for (uint32_t to = 0; to < count; to++) {
            if (to != from)
                search.spare[from][to] =
                    RINGS_PER_CABLE * host_cables_between(system, chips[from], chips[to]);
            rings += search.spare[from][to];
        }
        search.limit = min_u32(search.limit, rings);
    }
    extend(&search, 1, (1U << count) - 2);
    return search.best_rings;
}

/* 0, 1, -1, 2, -2, ... modulo `count`: a path on which no two steps are alike (Walecki). */
static uint32_t zigzag(uint32_t position, uint32_t count) {
    return position % 2 ? (position + 1) / 2 : (count - position / 2) % count;
}

/* Rotations of the zigzag cross each link of a full mesh once. */
static uint32_t mesh_paths(uint16_t *orders, uint32_t locals) {
    for (uint32_t channel = 0; channel < locals; channel++)
        for (uint32_t position = 0; position < locals; position++)
            orders[channel * locals + position] =
                (uint16_t)((channel + zigzag(position, locals)) % locals);
    return locals;
}

/* Zigzags through all members but the last, closed through it, both ways round: each link of a
 * full mesh is in two of these rings. */
static uint32_t mesh_rings(uint16_t *orders, uint32_t locals) {
    uint32_t hub = locals - 1, count = min_u32(2 * hub, MAX_LANES);
    for (uint32_t channel = 0; channel < count; channel++) {
        uint16_t *order = orders + (size_t)channel * locals;
        for (uint32_t position = 0; position < hub; position++)
            order[channel % 2 ? hub - 1 - position : position] =
                (uint16_t)((channel / 2 + zigzag(position, hub)) % hub);
        order[hub] = (uint16_t)hub;
    }
    return count;
}

/* Where no ring keeps to the bridges, the two ways round between them use every PCIe link. */
static uint32_t both_ways_round(uint16_t *orders, uint32_t locals) {
    for (uint32_t position = 0; position < locals; position++)
        orders[position] = orders[2 * locals - 1 - position] = (uint16_t)position;
    return 2;
}

static uint32_t searched_rings(uint16_t *orders, const struct host *host,
                               const struct rank_map *ranks) {
    uint32_t locals = ranks->most, chips[MAX_SEARCHED_MEMBERS] = {0};
    if (locals > MAX_SEARCHED_MEMBERS)
        return both_ways_round(orders, locals);
    for (uint32_t local = 0; local < locals; local++)
        chips[local] = rank_map_chip(ranks, ranks->sample, 0, local) % host->plan.chips;
    uint32_t count = ring_search(host->plan.system, chips, locals, orders);
    return count ? count : both_ways_round(orders, locals);
}

/* Replace the rings with the first of them, entered at each member in turn. */
static uint32_t turns_of_first_ring(uint16_t *orders, uint32_t locals) {
    uint16_t next[MAX_LANES];
    for (uint32_t position = 0; position < locals; position++)
        next[orders[position]] = orders[(position + 1) % locals];
    for (uint32_t i = 0; i < locals * locals; i++)
        orders[i] = i % locals ? next[orders[i - 1]] : (uint16_t)(i / locals);
    return locals;
}

static uint32_t direct_orders(uint16_t *orders, const struct host *host,
                              const struct rank_map *ranks) {
    if (host->plan.system->node.wiring == NODE_MESH)
        return (ranks->nodes > 1 ? mesh_paths : mesh_rings)(orders, ranks->most);
    uint32_t count = searched_rings(orders, host, ranks);
    return ranks->nodes > 1 ? turns_of_first_ring(orders, ranks->most) : count;
}

bool channels_hand_over(const struct host *host) {
    return (host->plan.system->network.pxn || host->plan.planes > 1) &&
           host_count(host, PART_NVSWITCH);
}

struct channels channels_for(struct arena *arena, const struct host *host,
                             const struct rank_map *ranks) {
    enum node_wiring wiring = host->plan.system->node.wiring;
    uint32_t locals = ranks->most;
    struct channels channels = {.count = ranks->nodes > 1 ? min_u32(ranks->fewest, MAX_LANES) : 1};
    channels.lanes_are_positions = ranks->regular && ranks->nodes > 1 && channels.count == locals;
    channels.alternates = ranks->regular && ranks->nodes > 1 && locals > 1 &&
                          host->plan.rails > 1 && !channels_hand_over(host);
    bool has_direct_links = wiring == NODE_MESH || wiring == NODE_MATRIX;
    bool order_matters = locals > 2;
    if (!has_direct_links || !order_matters || ranks->fewest != locals || locals > MAX_LANES)
        return channels;

    uint16_t *member_at = arena_allocate(arena, (size_t)MAX_LANES * locals, sizeof *member_at);
    channels.count = direct_orders(member_at, host, ranks);
    uint16_t *position_of =
        arena_allocate(arena, (size_t)channels.count * locals, sizeof *position_of);
    for (uint32_t i = 0; i < channels.count * locals; i++)
        position_of[i - i % locals + member_at[i]] = (uint16_t)(i % locals);
    channels.member_at = member_at;
    channels.position_of = position_of;
    channels.lanes_are_positions &= wiring == NODE_MESH;
    return channels;
}

struct channels channels_as_chains(const struct channels *rings) {
    struct channels chains = *rings;
    chains.alternates = false;
    chains.count = min_u32(rings->count, MAX_LANES / 2);
    chains.lanes_are_positions &= chains.count == rings->count;
    return chains;
}

struct lane_address channel_address(const struct channels *channels, const struct rank_map *ranks,
                                    uint32_t chip, uint32_t channel, uint32_t node,
                                    uint32_t position) {
    uint32_t locals = rank_map_locals(ranks, chip, node);
    uint32_t forward = channels_run_back(channels, node) ? locals - 1 - position : position;
    return (struct lane_address){
        rank_map_chip(ranks, chip, node, channel_member(channels, channel, forward, locals)),
        channels->lanes_are_positions ? locals - 1 - position : channel};
}

struct lane_address channel_next(const struct channels *channels, const struct rank_map *ranks,
                                 uint32_t chip, uint32_t channel) {
    struct rank_position where = rank_map_find(ranks, chip);
    uint32_t position = channel_position(channels, channel, where) + 1;
    if (position < where.locals)
        return channel_address(channels, ranks, chip, channel, where.node, position);
    return channel_address(channels, ranks, chip, channel, (where.node + 1) % where.nodes, 0);
}
