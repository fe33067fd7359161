#include "collectives/nccl/channels.h"

#include "base/integers.h"
#include "collectives/nccl/ring_search.h"
#include "sim/schedule.h"

/* 0, 1, -1, 2, -2, ... modulo `count`: a path on which no two steps are alike (Walecki). */
static uint32_t zigzag(uint32_t position, uint32_t count) {
    return position % 2 ? (position + 1) / 2 : (count - position / 2) % count;
}

/* Turns of the zigzag cross each link of a full mesh once. */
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

static uint32_t searched_rings(uint16_t *orders, const struct cluster *cluster,
                               const struct roster *roster) {
    uint32_t locals = roster->most, chips[MAX_SEARCHED_MEMBERS];
    if (locals > MAX_SEARCHED_MEMBERS)
        return both_ways_round(orders, locals);
    for (uint32_t local = 0; local < locals; local++)
        chips[local] = roster_chip(roster, roster->sample, 0, local) % cluster->host_chips;
    uint32_t count = ring_search(cluster->system, chips, locals, orders);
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

static uint32_t direct_orders(uint16_t *orders, const struct cluster *cluster,
                              const struct roster *roster) {
    if (cluster->system->node.wiring == NODE_MESH)
        return (roster->nodes > 1 ? mesh_paths : mesh_rings)(orders, roster->most);
    uint32_t count = searched_rings(orders, cluster, roster);
    return roster->nodes > 1 ? turns_of_first_ring(orders, roster->most) : count;
}

struct channels channels_for(struct arena *arena, const struct cluster *cluster,
                             const struct roster *roster) {
    enum node_wiring wiring = cluster->system->node.wiring;
    uint32_t locals = roster->most;
    struct channels channels = {.count =
                                    roster->nodes > 1 ? min_u32(roster->fewest, MAX_LANES) : 1};
    channels.lanes_are_positions = roster->regular && roster->nodes > 1 && channels.count == locals;
    bool has_direct_links = wiring == NODE_MESH || wiring == NODE_MATRIX;
    bool order_matters = locals > 2;
    if (!has_direct_links || !order_matters || roster->fewest != locals || locals > MAX_LANES)
        return channels;

    uint16_t *member_at = arena_allocate(arena, (size_t)MAX_LANES * locals, sizeof *member_at);
    channels.count = direct_orders(member_at, cluster, roster);
    uint16_t *position_of =
        arena_allocate(arena, (size_t)channels.count * locals, sizeof *position_of);
    for (uint32_t i = 0; i < channels.count * locals; i++)
        position_of[i - i % locals + member_at[i]] = (uint16_t)(i % locals);
    channels.member_at = member_at;
    channels.position_of = position_of;
    channels.lanes_are_positions &= wiring == NODE_MESH;
    return channels;
}

struct stop channel_stop(const struct channels *channels, const struct roster *roster,
                         uint32_t chip, uint32_t channel, uint32_t node, uint32_t position) {
    uint32_t locals = roster_locals(roster, chip, node);
    return (struct stop){
        roster_chip(roster, chip, node, channel_member(channels, channel, position, locals)),
        channels->lanes_are_positions ? locals - 1 - position : channel};
}

struct stop channel_next(const struct channels *channels, const struct roster *roster,
                         uint32_t chip, uint32_t channel) {
    struct seat seat = roster_seat(roster, chip);
    uint32_t position = channel_position(channels, channel, seat) + 1;
    if (position < seat.locals)
        return channel_stop(channels, roster, chip, channel, seat.node, position);
    return channel_stop(channels, roster, chip, channel, (seat.node + 1) % seat.nodes, 0);
}
