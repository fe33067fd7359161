/* grid.c - meshes, tori and twisted tori, as arithmetic on chip ids. */
#include "topology/pod/grid.h"

#include "topology/pod/pod.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum {
    NARROW_AXES = 3,
    WIDE_PORT_BITS = 4,
    WIDE_LEG_BITS = 10,
    FREE_TIES = 4 /* axes whose ties are split independently */
};
_Static_assert(1 << FREE_TIES <= MAX_ROUTES, "every split has a route");

/* How a route's word is cut up. Always a constant, so that a hop compiles to a few instructions. */
struct leg_format {
    uint32_t port_bits, leg_bits;
};

static const struct leg_format NARROW = {PORT_BITS, LEG_BITS},
                               WIDE = {WIDE_PORT_BITS, WIDE_LEG_BITS};

static inline uint32_t hops_mask(struct leg_format format) {
    return (1U << format.leg_bits) - (1U << format.port_bits);
}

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
                                   uint32_t first_axis, struct leg_format format) {
    uint64_t route = 0;
    for (uint32_t left = grid->axis_count, axis = first_axis; left > 0; left--) {
        axis = (axis ? axis : grid->axis_count) - 1;
        int32_t hops = move->along[axis];
        if (!hops)
            continue;
        uint32_t port = 2 * axis + (hops < 0), length = (uint32_t)abs(hops) << format.port_bits;
        route = length > hops_mask(format) ? hops_mask(format) | port
                                           : route << format.leg_bits | length | port;
    }
    return route;
}

/* Coordinate by coordinate, ignoring wrap-around links. */
static inline struct displacement difference(const struct chip_grid *grid, uint32_t src,
                                             uint32_t dst) {
    struct displacement move = {{0}};
    uint32_t last = grid->axis_count - 1;
    for (uint32_t axis = 0; axis < last; axis++) {
        uint32_t side = grid->axes[axis].coordinate.size;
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
        int32_t side = (int32_t)grid->axes[axis].coordinate.size;
        move.along[axis] = shorter_way(move.along[axis], side);
        ties |= (uint32_t)(2 * move.along[axis] == side) << axis;
    }
    moves[0] = move;
    for (uint32_t axis = 0, tie = 0; ties >> axis; axis++) {
        if (!(ties >> axis & 1))
            continue;
        if (tie < FREE_TIES)
            count = add_mirrors(moves, count, axis);
        else /* it goes as an earlier one does, which still loads both ways alike */
            for (uint32_t i = 0; i < count; i++)
                moves[i].along[axis] *= i >> (tie - FREE_TIES) & 1 ? -1 : 1;
        tie++;
    }
    return count;
}

static bool is_short(const struct chip_grid *grid, uint32_t axis) {
    return grid->axes[axis].coordinate.size == grid->twist;
}

/* `ways` holds an enum way for each short axis, as its coordinates. The long axes then have one
 * best move. False if no shortest path can go that way. */
static bool twisted_move(const struct chip_grid *grid, struct displacement *move, bool shifted,
                         uint32_t ways) {
    int32_t k = (int32_t)grid->twist;
    for (uint32_t axis = 0; axis < TWISTED_AXES; axis++) {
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
    for (uint32_t axis = 0; axis < TWISTED_AXES; axis++) {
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
    for (uint32_t axis = 0; axis < TWISTED_AXES; axis++) {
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
        for (uint32_t axis = 0; axis < TWISTED_AXES; axis++)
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
    assert(grid->axis_count > 0); /* it has two chips */
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first_axis = wrap_below(rotation + i, grid->axis_count);
        routes[i] = grid->axis_count > NARROW_AXES
                        ? spell_route(grid, &moves[i], first_axis, WIDE)
                        : spell_route(grid, &moves[i], first_axis, NARROW);
    }
    return count;
}

static inline uint32_t take_hop(uint64_t word, uint64_t *route, struct leg_format format) {
    word -= 1U << format.port_bits;
    *route = word & hops_mask(format) ? word : word >> format.leg_bits;
    return (uint32_t)word % (1U << format.port_bits);
}

/* Apart, so that the usual hop needs no stack frame. */
static __attribute__((noinline)) uint32_t replan(const struct fabric *fabric, uint32_t node,
                                                 uint32_t dst, uint64_t *route) {
    uint64_t routes[MAX_ROUTES] = {0};
    grid_routes(fabric, node, dst, 0, 0, routes);
    return take_hop(routes[0], route,
                    ((const struct chip_grid *)fabric)->axis_count > NARROW_AXES ? WIDE : NARROW);
}

static uint32_t grid_next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                               uint64_t *route) {
    return *route ? take_hop(*route, route, NARROW) : replan(fabric, node, dst, route);
}

static uint32_t wide_next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                               uint64_t *route) {
    return *route ? take_hop(*route, route, WIDE) : replan(fabric, node, dst, route);
}

static uint32_t shift_long_axes(const struct chip_grid *grid, uint32_t chip) {
    for (uint32_t axis = 0; axis < grid->axis_count; axis++)
        if (grid->axes[axis].coordinate.size > grid->twist)
            chip = coordinate_shift(grid->axes[axis].coordinate, chip, grid->twist);
    return chip;
}

static inline uint32_t neighbour(const struct chip_grid *grid, uint32_t chip, uint32_t port) {
    const struct grid_axis *axis = &grid->axes[port / 2];
    bool minus = port % 2;
    uint32_t last = axis->coordinate.size - 1, stride = axis->coordinate.stride;
    if (coordinate_value(axis->coordinate, chip) != (minus ? 0 : last))
        return minus ? chip - stride : chip + stride;
    if (!axis->wraps)
        return NO_NODE;
    chip = minus ? chip + last * stride : chip - last * stride;
    return axis->coordinate.size == grid->twist ? shift_long_axes(grid, chip) : chip;
}

uint32_t grid_advance(const struct chip_grid *grid, uint32_t chip, uint32_t port, uint32_t hops) {
    const struct grid_axis *axis = &grid->axes[port / 2];
    uint32_t side = axis->coordinate.size, stride = axis->coordinate.stride;
    uint32_t steps = port % 2 ? -hops : hops;
    if (coordinate_value(axis->coordinate, chip) + steps < side)
        return chip + steps * stride;
    if (!axis->wraps)
        return NO_NODE;
    chip += (port % 2 ? steps + side : steps - side) * stride;
    return side == grid->twist ? shift_long_axes(grid, chip) : chip;
}

uint32_t grid_offset(const struct chip_grid *grid, uint32_t src, uint32_t dst) {
    struct displacement move = difference(grid, src, dst);
    uint32_t offset = 0;
    bool shifted = false;
    for (uint32_t axis = 0; axis < grid->axis_count; axis++) {
        struct coordinate coordinate = grid->axes[axis].coordinate;
        bool laps = move.along[axis] < 0;
        offset += ((uint32_t)move.along[axis] + laps * coordinate.size) * coordinate.stride;
        shifted ^= laps && is_short(grid, axis);
    }
    return shifted ? shift_long_axes(grid, offset) : offset;
}

uint32_t grid_optical_switches(const struct chip_grid *grid) {
    uint32_t side = grid->system->slice.cube_side, count = grid->axis_count;
    for (uint32_t axis = 0; axis < grid->axis_count; axis++) {
        if (!side || !grid->axes[axis].wraps || grid->axes[axis].coordinate.size % side)
            return 0;
        count *= axis ? side : 1;
    }
    return count;
}

uint32_t grid_optical_switch(const struct chip_grid *grid, uint32_t chip, uint32_t axis) {
    uint32_t side = grid->system->slice.cube_side, number = axis;
    if (coordinate_value(grid->axes[axis].coordinate, chip) % side != side - 1)
        return NO_NODE;
    for (uint32_t other = grid->axis_count; other-- > 0;)
        if (other != axis)
            number = number * side + coordinate_value(grid->axes[other].coordinate, chip) % side;
    return number;
}

static uint32_t port_count(const struct fabric *fabric, uint32_t node) {
    (void)node;
    return 2 * ((const struct chip_grid *)fabric)->axis_count;
}

static struct link_spec link_at(const struct fabric *fabric, uint32_t node, uint32_t port) {
    const struct chip_grid *grid = (const struct chip_grid *)fabric;
    struct link_spec link = grid->axes[port / 2].link;
    link.to = neighbour(grid, node, port);
    return link;
}

/* Halve the ranks and cut the box across its longest side in proportion, until one is left. */
static uint32_t owner(const struct fabric *fabric, uint32_t node, uint32_t ranks) {
    const struct chip_grid *grid = (const struct chip_grid *)fabric;
    uint32_t place[MAX_AXES] = {0}, sides[MAX_AXES] = {1}, first_rank = 0;
    for (uint32_t axis = 0; axis < grid->axis_count && ranks > 1; axis++) {
        place[axis] = coordinate_value(grid->axes[axis].coordinate, node);
        sides[axis] = grid->axes[axis].coordinate.size;
    }
    while (ranks > 1) {
        uint32_t axis = 0;
        for (uint32_t other = 1; other < grid->axis_count; other++)
            axis = sides[other] >= sides[axis] ? other : axis;
        if (sides[axis] == 1)
            break;
        uint32_t low_ranks = ranks / 2;
        uint32_t cut = (uint32_t)(((uint64_t)sides[axis] * low_ranks + ranks / 2) / ranks);
        if (place[axis] < cut) {
            sides[axis] = cut;
            ranks = low_ranks;
        } else {
            place[axis] -= cut;
            sides[axis] -= cut;
            first_rank += low_ranks;
            ranks -= low_ranks;
        }
    }
    return first_rank;
}

/* Whether shifting `folded` can move every long axis by k. */
static bool folds_the_shift(const struct chip_grid *grid, const struct coordinates *folded) {
    for (uint32_t axis = 0; axis < grid->axis_count; axis++) {
        struct coordinate coordinate = grid->axes[axis].coordinate;
        uint32_t period = coordinate.size;
        for (uint32_t i = 0; i < folded->count; i++)
            if (coordinates_overlap(folded->at[i], coordinate))
                period /= folded->at[i].size;
        if (grid->twist % period && coordinate.size > grid->twist)
            return false;
    }
    return true;
}

/* A lap of a short axis shifts the long ones, so it folds only where that shift does. */
static void limit_fold(const struct fabric *fabric, struct coordinates *folded) {
    const struct chip_grid *grid = (const struct chip_grid *)fabric;
    if (!grid->twist || folds_the_shift(grid, folded))
        return;
    struct coordinates kept = {0};
    for (uint32_t i = 0; i < folded->count; i++) {
        bool on_short_axis = false;
        for (uint32_t axis = 0; axis < grid->axis_count; axis++)
            on_short_axis |= grid->axes[axis].coordinate.size == grid->twist &&
                             coordinates_overlap(folded->at[i], grid->axes[axis].coordinate);
        if (!on_short_axis)
            coordinates_add(&kept, folded->at[i]);
    }
    *folded = kept;
}

static uint32_t wire_count(const struct wiring *wiring, uint32_t node, uint32_t port) {
    return neighbour((const struct chip_grid *)wiring, node, port) != NO_NODE;
}

/* A cable is numbered by the chip that it leaves going plus. */
static struct wire wire_at(const struct wiring *wiring, uint32_t node, uint32_t port,
                           uint32_t index) {
    (void)index;
    const struct chip_grid *grid = (const struct chip_grid *)wiring;
    const struct grid_axis *axis = &grid->axes[port / 2];
    uint32_t to = neighbour(grid, node, port), plus_from = port % 2 ? to : node;
    uint32_t ends_before =
        axis->wraps ? 0 : plus_from / coordinate_end(axis->coordinate) * axis->coordinate.stride;
    return (struct wire){
        .id = 2 * (axis->first_cable + plus_from - ends_before) + port % 2,
        .src = {CHIP_DEVICE, node},
        .dst = {CHIP_DEVICE, to},
        .kind = grid->system->link_kind,
        .tier = axis->name,
        .bandwidth_Bps = axis->bandwidth_Bps,
    };
}

/* Of a twisted torus, 3k/2: tests/unit/topology_test.c checks it by search. */
static uint32_t diameter(const struct wiring *wiring) {
    const struct chip_grid *grid = (const struct chip_grid *)wiring;
    if (grid->twist)
        return 3 * grid->twist / 2;
    uint32_t links = 0;
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++)
        links += axis->wraps ? axis->coordinate.size / 2 : axis->coordinate.size - 1;
    return links;
}

/* On a twisted torus no cut is narrower than one across a short axis. */
static double bisection_Bps(const struct wiring *wiring) {
    const struct chip_grid *grid = (const struct chip_grid *)wiring;
    double least_Bps = grid->axis_count ? INFINITY : 0;
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++) {
        uint32_t lines = wiring->fabric.chips / (grid->twist ? grid->twist : axis->coordinate.size);
        least_Bps = fmin(least_Bps, (axis->wraps ? 2 * lines : lines) * axis->bandwidth_Bps);
    }
    return least_Bps;
}

static void add_axis(struct chip_grid *grid, uint32_t axis, struct coordinate coordinate,
                     bool wraps) {
    struct wiring *wiring = &grid->wiring;
    const char *name = shape_axis_name(axis);
    struct reals factors = grid->system->axis_factors;
    struct cable_type cable = grid->system->link;
    cable.bandwidth_Bps *= axis < factors.count ? factors.at[axis] : 1;
    struct link_spec link = link_of_cables(&cable, 1);
    grid->axes[grid->axis_count++] =
        (struct grid_axis){name, coordinate, wraps, wiring->cables, cable.bandwidth_Bps, link};
    wiring->cables += wiring->fabric.chips - (wraps ? 0 : wiring->fabric.chips / coordinate.size);
    wiring_add_dimension(wiring, (struct dimension){
                                     .name = name,
                                     .coordinate = coordinate,
                                     .kind = wraps ? DIMENSION_RING : DIMENSION_LINE,
                                     .rate_Bps = link.rate_Bps,
                                     .latency_s = s_from_ps(link.latency_ps),
                                     .twisted = coordinate.size == grid->twist,
                                 });
    if (wraps)
        wiring_add_symmetry(wiring, coordinate, true);
}

struct wiring *grid_wire(struct arena *arena, const struct system *system,
                         const struct slice_shape *shape) {
    static const struct fabric_ops fabric_ops = {port_count,
                                                 link_at,
                                                 grid_routes,
                                                 grid_next_port,
                                                 owner,

                                                 .limit_fold = limit_fold};
    static const struct fabric_ops wide_ops = {port_count, link_at, grid_routes, wide_next_port,
                                               owner};
    static const struct wiring_ops wiring_ops = {wire_count, wire_at, diameter, bisection_Bps};
    struct chip_grid *grid = arena_allocate(arena, 1, sizeof *grid);
    grid->system = system;

    if (shape->twisted)
        grid->twist = min_u32(shape->sides[0], min_u32(shape->sides[1], shape->sides[2]));
    grid->wiring = wiring_of(&fabric_ops, &wiring_ops, shape_chips(shape));
    grid->wiring.grid = grid;
    grid->wiring.fabric.min_latency_ps = link_latency_ps(system->link.latency_s);
    for (uint32_t axis = 0, stride = 1; axis < MAX_AXES; stride *= shape->sides[axis++])
        if (shape->sides[axis] > 1)
            add_axis(grid, axis, (struct coordinate){stride, shape->sides[axis]},
                     shape_wraps(system, shape, axis));
    if (grid->axis_count > NARROW_AXES)
        grid->wiring.fabric.ops = &wide_ops;
    return &grid->wiring;
}
