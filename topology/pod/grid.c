#include "topology/pod/grid.h"

static uint32_t shift_long_axes(const struct chip_grid *grid, uint32_t chip) {
    for (uint32_t axis = 0; axis < grid->axis_count; axis++)
        if (grid->axes[axis].digit.size > grid->twist)
            chip = digit_turn(grid->axes[axis].digit, chip, grid->twist);
    return chip;
}

static inline uint32_t neighbour(const struct chip_grid *grid, uint32_t chip, uint32_t port) {
    const struct grid_axis *axis = &grid->axes[port / 2];
    bool minus = port % 2;
    uint32_t last = axis->digit.size - 1, stride = axis->digit.stride;
    if (digit_value(axis->digit, chip) != (minus ? 0 : last))
        return minus ? chip - stride : chip + stride;
    if (!axis->wraps)
        return NO_NODE;
    chip = minus ? chip + last * stride : chip - last * stride;
    return axis->digit.size == grid->twist ? shift_long_axes(grid, chip) : chip;
}

static uint32_t port_count(const struct fabric *fabric, uint32_t node) {
    (void)node;
    return 2 * ((const struct chip_grid *)fabric)->axis_count;
}

static struct link_spec link_at(const struct fabric *fabric, uint32_t node, uint32_t port) {
    const struct chip_grid *grid = (const struct chip_grid *)fabric;
    struct link_spec link = grid->link;
    link.to = neighbour(grid, node, port);
    return link;
}

/* Halve the ranks and cut the box across its longest side in proportion, until one is left. */
static uint32_t owner(const struct fabric *fabric, uint32_t node, uint32_t ranks) {
    const struct chip_grid *grid = (const struct chip_grid *)fabric;
    uint32_t place[MAX_AXES] = {0}, sides[MAX_AXES] = {1, 1, 1}, first_rank = 0;
    for (uint32_t axis = 0; axis < grid->axis_count && ranks > 1; axis++) {
        place[axis] = digit_value(grid->axes[axis].digit, node);
        sides[axis] = grid->axes[axis].digit.size;
    }
    while (ranks > 1) {
        uint32_t axis = sides[1] >= sides[0] ? 1 : 0;
        axis = sides[2] >= sides[axis] ? 2 : axis;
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

static uint32_t fold_node(const struct fabric *fabric, const struct digits *folded, uint32_t node) {
    (void)fabric;
    return digits_with_index(folded, node, 0);
}

static uint32_t fold_port(const struct fabric *fabric, const struct digits *folded, uint32_t node,
                          uint32_t port) {
    (void)fabric, (void)folded, (void)node;
    return port;
}

/* Whether turning `folded` can move every long axis by k. */
static bool folds_the_shift(const struct chip_grid *grid, const struct digits *folded) {
    for (uint32_t axis = 0; axis < grid->axis_count; axis++) {
        struct digit digit = grid->axes[axis].digit;
        uint32_t period = digit.size;
        for (uint32_t i = 0; i < folded->count; i++)
            if (digits_overlap(folded->at[i], digit))
                period /= folded->at[i].size;
        if (grid->twist % period && digit.size > grid->twist)
            return false;
    }
    return true;
}

/* A turn of a short axis shifts the long ones, so it folds only where that shift does. */
static void limit_fold(const struct fabric *fabric, struct digits *folded) {
    const struct chip_grid *grid = (const struct chip_grid *)fabric;
    if (!grid->twist || folds_the_shift(grid, folded))
        return;
    struct digits kept = {0};
    for (uint32_t i = 0; i < folded->count; i++) {
        bool on_short_axis = false;
        for (uint32_t axis = 0; axis < grid->axis_count; axis++)
            on_short_axis |= grid->axes[axis].digit.size == grid->twist &&
                             digits_overlap(folded->at[i], grid->axes[axis].digit);
        if (!on_short_axis)
            digits_add(&kept, folded->at[i]);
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
        axis->wraps ? 0 : plus_from / digit_end(axis->digit) * axis->digit.stride;
    return (struct wire){
        .id = 2 * (axis->first_cable + plus_from - ends_before) + port % 2,
        .src = {CHIP_DEVICE, node},
        .dst = {CHIP_DEVICE, to},
        .kind = grid->system->link_kind,
        .tier = axis->name,
        .bandwidth_Bps = grid->system->link.bandwidth_Bps,
    };
}

/* Of a twisted torus, 3k/2: tests/unit/topology_test.c checks it by search. */
static uint32_t diameter(const struct wiring *wiring) {
    const struct chip_grid *grid = (const struct chip_grid *)wiring;
    if (grid->twist)
        return 3 * grid->twist / 2;
    uint32_t links = 0;
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++)
        links += axis->wraps ? axis->digit.size / 2 : axis->digit.size - 1;
    return links;
}

/* On a twisted torus no cut is narrower than one across a short axis. */
static double bisection_Bps(const struct wiring *wiring) {
    const struct chip_grid *grid = (const struct chip_grid *)wiring;
    uint32_t fewest = grid->axis_count ? UINT32_MAX : 0;
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++) {
        uint32_t lines = wiring->fabric.chips / (grid->twist ? grid->twist : axis->digit.size);
        fewest = min_u32(fewest, axis->wraps ? 2 * lines : lines);
    }
    return fewest * grid->system->link.bandwidth_Bps;
}

static const struct fabric_ops grid_fabric_ops = {
    .port_count = port_count,
    .link = link_at,
    .routes = grid_routes,
    .next_port = grid_next_port,
    .owner = owner,
    .fold_node = fold_node,
    .fold_port = fold_port,
    .limit_fold = limit_fold,
};

static const struct wiring_ops grid_wiring_ops = {
    .wire_count = wire_count,
    .wire = wire_at,
    .diameter = diameter,
    .bisection_Bps = bisection_Bps,
};

static void add_axis(struct chip_grid *grid, const char *name, struct digit digit, bool wraps) {
    struct wiring *wiring = &grid->wiring;
    grid->axes[grid->axis_count++] = (struct grid_axis){name, digit, wraps, wiring->cables};
    wiring->cables += wiring->fabric.chips - (wraps ? 0 : wiring->fabric.chips / digit.size);
    wiring_add_dimension(wiring, (struct dimension){
                                     .name = name,
                                     .digit = digit,
                                     .kind = wraps ? DIMENSION_RING : DIMENSION_LINE,
                                     .rate_Bps = grid->link.rate_Bps,
                                     .latency_s = s_from_ps(grid->link.latency_ps),
                                     .twisted = digit.size == grid->twist,
                                 });
    if (wraps)
        wiring_add_turn(wiring, digit, true);
}

struct wiring *grid_wire(struct arena *arena, const struct system *system,
                         const struct slice_shape *shape) {
    uint32_t chips = shape_chips(shape);
    struct chip_grid *grid = arena_allocate(arena, 1, sizeof *grid);
    grid->system = system;
    grid->link = link_of_cables(&system->link, 1);
    if (shape->twisted)
        grid->twist = min_u32(shape->sides[0], min_u32(shape->sides[1], shape->sides[2]));
    grid->wiring = wiring_of(&grid_fabric_ops, &grid_wiring_ops, chips);
    grid->wiring.fabric.min_latency_ps = grid->link.latency_ps;
    for (uint32_t axis = 0, stride = 1; axis < MAX_AXES; stride *= shape->sides[axis++])
        if (shape->sides[axis] > 1)
            add_axis(grid, shape_axis_name(axis), (struct digit){stride, shape->sides[axis]},
                     shape_wraps(system, shape, axis));
    return &grid->wiring;
}
