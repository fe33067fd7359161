#include "topology/faults/grid_detours.h"

#include "base/hash.h"

#include <stdlib.h>

enum {
    DRAWS = 32,       /* so that hardly any route is left to a search */
    LONG_WAY_ODDS = 4 /* one draw in so many goes the other way round a ring */
};

bool grid_takes_detours(const struct chip_grid *grid) {
    for (uint32_t axis = 0; axis < grid->axis_count; axis++)
        if (grid->axes[axis].coordinate.size > DETOUR_HOPS_MASK / ONE_HOP)
            return false;
    return 2 * grid->axis_count - 1 <= DETOUR_LEGS;
}

struct grid_detours *grid_detours_new(const struct chip_grid *grid) {
    struct grid_detours *detours = allocate(1, sizeof *detours);
    detours->grid = grid;
    detours->ports = 2 * grid->axis_count;
    detours->hops_to_fault =
        allocate((size_t)grid->wiring.fabric.chips * detours->ports, sizeof(uint16_t));
    return detours;
}

void grid_detours_add_dead_link(struct grid_detours *detours, struct link_name link) {
    LIST_ADD(detours->dead, link);
    for (uint32_t chip = link.node, hops = 1; chip != NO_NODE; hops++) {
        uint16_t *known = &detours->hops_to_fault[(size_t)chip * detours->ports + link.port];
        if (*known && *known <= hops)
            return;
        *known = (uint16_t)hops;
        chip = grid_advance(detours->grid, chip, link.port ^ 1, 1);
    }
}

void grid_detours_free(struct grid_detours *detours) {
    if (!detours)
        return;
    free(detours->dead.at);
    free(detours->hops_to_fault);
    free(detours);
}

static inline bool leg_is_cut(const struct grid_detours *detours, uint32_t chip, uint32_t port,
                              uint32_t hops) {
    return detours->hops_to_fault[(size_t)chip * detours->ports + port] - 1U < hops;
}

/* The axis of the first dead link, or MAX_AXES. */
static inline uint32_t cut_axis(const struct grid_detours *detours, uint32_t chip, uint64_t route) {
    for (;;) {
        uint32_t port = route & PORT_MASK, hops = (route & HOPS_MASK) / ONE_HOP;
        if (leg_is_cut(detours, chip, port, hops))
            return port / 2;
        if (!(route >>= LEG_BITS))
            return MAX_AXES;
        chip = grid_advance(detours->grid, chip, port, hops);
    }
}

bool grid_route_is_cut(const struct grid_detours *detours, uint32_t chip, uint64_t route) {
    return cut_axis(detours, chip, route) < MAX_AXES;
}

/* A number below `count`, which uses up part of the hash. */
static uint32_t draw(uint64_t *hash, uint32_t count) {
    uint128 scaled = (uint128)*hash * count;
    *hash = (uint64_t)scaled;
    return (uint32_t)(scaled >> 64);
}

struct detour_writer {
    const struct grid_detours *detours;
    uint32_t chip, bits; /* NO_NODE once the way is cut */
    uint64_t legs;
};

static void add_leg(struct detour_writer *writer, uint32_t axis, int32_t signed_hops) {
    uint32_t port = 2 * axis + (signed_hops < 0), hops = (uint32_t)abs(signed_hops);
    if (!hops || writer->chip == NO_NODE)
        return;
    bool laps = hops > writer->detours->grid->axes[axis].coordinate.size;
    writer->chip = laps || leg_is_cut(writer->detours, writer->chip, port, hops)
                       ? NO_NODE
                       : grid_advance(writer->detours->grid, writer->chip, port, hops);
    writer->legs |= (uint64_t)(hops * ONE_HOP | port) << writer->bits;
    writer->bits += DETOUR_LEG_BITS;
}

/* Round a short axis of a twisted torus, that also moves each long axis by half its side. */
static void go_other_way(const struct chip_grid *grid, uint32_t ring, int32_t along[MAX_AXES]) {
    int32_t side = (int32_t)grid->axes[ring].coordinate.size;
    for (uint32_t axis = 0; axis < grid->axis_count; axis++)
        if (axis == ring ||
            ((uint32_t)side == grid->twist && grid->axes[axis].coordinate.size > grid->twist))
            along[axis] -= along[axis] > 0 ? side : -side;
}

uint64_t grid_detour_draw(const struct grid_detours *detours, const struct cut_route *cut,
                          uint64_t hash) {
    const struct chip_grid *grid = detours->grid;
    int32_t along[MAX_AXES] = {0}, before[MAX_AXES] = {0};
    for (uint64_t route = cut->routes[draw(&hash, cut->count)]; route; route >>= LEG_BITS)
        along[(route & PORT_MASK) / 2] =
            (int32_t)((route & HOPS_MASK) / ONE_HOP) * (route & 1 ? -1 : 1);

    uint32_t axes = grid->axis_count, pivot = cut_axis(detours, cut->src, cut->routes[cut->index]);
    if (along[pivot] && grid->axes[pivot].wraps && !draw(&hash, LONG_WAY_ODDS))
        go_other_way(grid, grid->twist ? draw(&hash, axes) : pivot, along);

    uint32_t wild = along[pivot] ? draw(&hash, 2 * axes - 1) : pivot;
    for (uint32_t axis = 0; axis < axes; axis++) {
        int32_t low = along[axis] < 0 ? along[axis] : 0, length = abs(along[axis]);
        before[axis] = axis != wild     ? low + (int32_t)draw(&hash, (uint32_t)length + 1)
                       : draw(&hash, 2) ? low - 1
                                        : low + length + 1;
    }
    struct detour_writer writer = {detours, cut->src};
    for (uint32_t i = 0, axis = draw(&hash, axes); i < axes; i++, axis = wrap_below(axis + 1, axes))
        add_leg(&writer, axis, axis == pivot ? 0 : before[axis]);
    add_leg(&writer, pivot, along[pivot]);
    for (uint32_t i = 0, axis = draw(&hash, axes); i < axes; i++, axis = wrap_below(axis + 1, axes))
        add_leg(&writer, axis, axis == pivot ? 0 : along[axis] - before[axis]);
    return writer.chip == cut->dst ? writer.legs : NO_DETOUR;
}

static uint32_t count_hops(uint64_t legs, uint32_t leg_bits) {
    uint32_t hops = 0;
    for (; legs; legs >>= leg_bits)
        hops += (uint32_t)(legs % (1U << leg_bits)) / ONE_HOP;
    return hops;
}

uint64_t grid_detour_short(const struct grid_detours *detours, const struct cut_route *cut,
                           uint64_t hash) {
    uint64_t best = NO_DETOUR;
    uint32_t fewest = UINT32_MAX, healthy = count_hops(cut->routes[cut->index], LEG_BITS);
    for (uint32_t i = 0; i < DRAWS && fewest > healthy; i++) {
        uint64_t legs = grid_detour_draw(detours, cut, hash_add(hash, i));
        uint32_t hops = count_hops(legs, DETOUR_LEG_BITS);
        if (legs != NO_DETOUR && hops < fewest) {
            best = legs;
            fewest = hops;
        }
    }
    return best;
}
