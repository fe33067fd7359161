/* grid_routes.c - a route is a stack of up to three straight legs, the first in the low bits:
 *
 *     | hops (18) | port (3) | hops (18) | port (3) | hops (18) | port (3) |
 *
 * A leg too long for its bits ends the word, and the rest is planned when the word runs out. */
#include "topology/pod/grid.h"

#include <stdlib.h>

enum {
    PORT_BITS = 3,
    LEG_BITS = 21,
    PORT_MASK = (1 << PORT_BITS) - 1,
    ONE_HOP = 1 << PORT_BITS,
    HOPS_MASK = (1 << LEG_BITS) - ONE_HOP,
};

/* Along a short axis of a twisted torus: straight there, or a whole turn more either way. */
enum way {
    WAY_STRAIGHT,
    WAY_TURN_PLUS,
    WAY_TURN_MINUS,
    WAY_COUNT
};

/* Signed hops along each axis. */
struct displacement {
    int32_t along[MAX_AXES];
};

static inline uint64_t spell_route(const struct chip_grid *grid, const struct displacement *move,
                                   uint32_t first_axis) {
    uint64_t route = 0;
    for (uint32_t left = grid->axis_count, axis = first_axis; left > 0; left--) {
        axis = (axis ? axis : grid->axis_count) - 1;
        int32_t hops = move->along[axis];
        if (!hops)
            continue;
        uint32_t port = 2 * axis + (hops < 0), length = (uint32_t)abs(hops) * ONE_HOP;
        route = length > HOPS_MASK ? HOPS_MASK | port : route << LEG_BITS | length | port;
    }
    return route;
}

/* Coordinate by coordinate, ignoring wrap-around links. */
static inline struct displacement difference(const struct chip_grid *grid, uint32_t src,
                                             uint32_t dst) {
    struct displacement move = {{0}};
    uint32_t last = grid->axis_count - 1;
    for (uint32_t axis = 0; axis < last; axis++) {
        uint32_t side = grid->axes[axis].digit.size;
        move.along[axis] = (int32_t)(dst % side - src % side);
        src /= side;
        dst /= side;
    }
    move.along[last] = (int32_t)(dst - src);
    return move;
}

/* The shorter way round a ring, from `hops` within one turn either way; a tie comes out plus. */
static inline int32_t shorter_way(int32_t hops, int32_t side) {
    hops += hops < 0 ? side : 0;
    return 2 * hops > side ? hops - side : hops;
}

/* Add each move again, going minus along `axis`. */
static uint32_t add_mirrors(struct displacement *moves, uint32_t count, uint32_t axis) {
    for (uint32_t i = 0; i < count; i++) {
        moves[count + i] = moves[i];
        moves[count + i].along[axis] *= -1;
    }
    return 2 * count;
}

static inline uint32_t plain_moves(const struct chip_grid *grid, struct displacement move,
                                   struct displacement moves[MAX_ROUTES]) {
    uint32_t ties = 0, count = 1;
    for (uint32_t axis = 0; axis < grid->axis_count; axis++) {
        if (!grid->axes[axis].wraps)
            continue;
        int32_t side = (int32_t)grid->axes[axis].digit.size;
        move.along[axis] = shorter_way(move.along[axis], side);
        ties |= (uint32_t)(2 * move.along[axis] == side) << axis;
    }
    moves[0] = move;
    for (uint32_t axis = 0; ties >> axis; axis++)
        if (ties >> axis & 1)
            count = add_mirrors(moves, count, axis);
    return count;
}

static bool is_short(const struct chip_grid *grid, uint32_t axis) {
    return grid->axes[axis].digit.size == grid->twist;
}

/* `ways` holds an enum way for each short axis, as its digits. The long axes then have one best
 * move. False if no shortest path can go that way. */
static bool twisted_move(const struct chip_grid *grid, struct displacement *move, bool shifted,
                         uint32_t ways) {
    int32_t k = (int32_t)grid->twist;
    for (uint32_t axis = 0; axis < MAX_AXES; axis++) {
        if (!is_short(grid, axis))
            continue;
        enum way way = ways % WAY_COUNT;
        ways /= WAY_COUNT;
        if (way == WAY_STRAIGHT)
            continue;
        if (way == WAY_TURN_PLUS && move->along[axis])
            return false;
        move->along[axis] += way == WAY_TURN_PLUS ? k : -k;
        shifted = !shifted;
    }
    for (uint32_t axis = 0; axis < MAX_AXES; axis++) {
        if (is_short(grid, axis))
            continue;
        int32_t hops = move->along[axis];
        if (shifted)
            hops += hops > 0 ? -k : k;
        move->along[axis] = shorter_way(hops, 2 * k);
    }
    return true;
}

static uint32_t twisted_moves(const struct chip_grid *grid, struct displacement straight,
                              struct displacement moves[MAX_ROUTES]) {
    /* With every short axis going plus, the moves and their order depend on the offset alone. */
    bool shifted = false;
    uint32_t all_ways = 1;
    for (uint32_t axis = 0; axis < MAX_AXES; axis++) {
        all_ways *= is_short(grid, axis) ? WAY_COUNT : 1;
        if (is_short(grid, axis) && straight.along[axis] < 0) {
            straight.along[axis] += (int32_t)grid->twist;
            shifted = !shifted;
        }
    }
    uint32_t count = 0;
    int32_t shortest = INT32_MAX;
    for (uint32_t ways = 0; ways < all_ways; ways++) {
        struct displacement move = straight;
        if (!twisted_move(grid, &move, shifted, ways))
            continue;
        int32_t hops = abs(move.along[0]) + abs(move.along[1]) + abs(move.along[2]);
        if (hops > shortest)
            continue;
        count = hops < shortest ? 0 : count;
        shortest = hops;
        uint32_t added = 1;
        moves[count] = move;
        for (uint32_t axis = 0; axis < MAX_AXES; axis++)
            if (!is_short(grid, axis) && move.along[axis] == (int32_t)grid->twist)
                added = add_mirrors(moves + count, added, axis);
        count += added;
    }
    return count;
}

uint32_t grid_routes(const struct fabric *fabric, uint32_t src, uint32_t dst, uint32_t rotation,
                     uint32_t flow, uint64_t routes[MAX_ROUTES]) {
    (void)flow;
    const struct chip_grid *grid = (const struct chip_grid *)fabric;
    struct displacement straight = difference(grid, src, dst), moves[MAX_ROUTES];
    uint32_t count =
        grid->twist ? twisted_moves(grid, straight, moves) : plain_moves(grid, straight, moves);
    for (uint32_t i = 0; i < count; i++)
        routes[i] = spell_route(grid, &moves[i], wrap_below(rotation + i, grid->axis_count));
    return count;
}

static inline uint32_t take_hop(uint64_t word, uint64_t *route) {
    word -= ONE_HOP;
    *route = word & HOPS_MASK ? word : word >> LEG_BITS;
    return word & PORT_MASK;
}

/* Apart, so that the usual hop needs no stack frame. */
static __attribute__((noinline)) uint32_t replan(const struct fabric *fabric, uint32_t node,
                                                 uint32_t dst, uint64_t *route) {
    uint64_t routes[MAX_ROUTES] = {0};
    grid_routes(fabric, node, dst, 0, 0, routes);
    return take_hop(routes[0], route);
}

uint32_t grid_next_port(const struct fabric *fabric, uint32_t node, uint32_t dst, uint64_t *route) {
    return *route ? take_hop(*route, route) : replan(fabric, node, dst, route);
}
