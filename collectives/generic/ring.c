/* ring.c - one ring in one direction through all n members.
 *
 *   reduce-scatter, all-gather   (n - 1) (h + S / nw)
 *   all-reduce                   twice that
 *   broadcast                    (n - 1) h + S / w, streamed down the chain
 *
 * On a grid the ring is a comb of neighbouring chips, which closes if any side is even:
 *
 *   0 > 1 > 2
 *   ^       v
 *   11  4 < 3
 *   ^   v
 *   10  5 > 6
 *   ^       v
 *   9 < 8 < 7 */
#include "collectives/patterns/ring.h"
#include "collectives/generic/generic.h"
#include "collectives/plan/trunk_tally.h"

#include <math.h>

struct snake_ring {
    struct plan plan;
    struct coordinates snake; /* the grid's axes, an even one last; empty to go by rank */
    bool is_comb;
};

/* The index along a path that runs back and forth through the coordinates from `first` on. */
static uint32_t snake_index(const struct coordinates *snake, uint32_t first, uint32_t chip) {
    uint32_t index = 0;
    for (uint32_t i = snake->count; i-- > first;) {
        uint32_t value = coordinate_value(snake->at[i], chip);
        index = index * snake->at[i].size + (index % 2 ? snake->at[i].size - 1 - value : value);
    }
    return index;
}

static uint32_t snake_chip(const struct coordinates *snake, uint32_t first, uint32_t chip,
                           uint32_t index) {
    for (uint32_t i = first; i < snake->count; i++) {
        uint32_t size = snake->at[i].size;
        uint32_t value = index % size;
        index /= size;
        chip = coordinate_with_value(snake->at[i], chip, index % 2 ? size - 1 - value : value);
    }
    return chip;
}

static uint32_t position_of(const struct snake_ring *ring, uint32_t chip) {
    const struct group *group = &ring->plan.collective.group;
    if (!ring->is_comb)
        return ring->snake.count ? snake_index(&ring->snake, 0, chip) : group_rank(group, chip);
    uint32_t tooth = ring->snake.at[0].size - 1;
    uint32_t column = coordinate_value(ring->snake.at[0], chip);
    uint32_t row = snake_index(&ring->snake, 1, chip);
    if (!column)
        return (group->size - row) % group->size;
    return 1 + row * tooth + (row % 2 ? tooth - column : column - 1);
}

static uint32_t chip_at(const struct snake_ring *ring, uint32_t chip, uint32_t position) {
    const struct group *group = &ring->plan.collective.group;
    if (!ring->is_comb)
        return ring->snake.count ? snake_chip(&ring->snake, 0, chip, position)
                                 : group_chip_at(group, chip, position);
    uint32_t tooth = ring->snake.at[0].size - 1;
    uint32_t column = 0;
    uint32_t row = (group->size - position) % group->size;
    if (row >= group->size / (tooth + 1)) {
        row = (position - 1) / tooth;
        column = row % 2 ? tooth - (position - 1) % tooth : 1 + (position - 1) % tooth;
    }
    return snake_chip(&ring->snake, 1, coordinate_with_value(ring->snake.at[0], chip, column), row);
}

static struct lane_address ring_next(const struct collective *collective, struct step at) {
    const struct snake_ring *ring = (const struct snake_ring *)collective;
    uint32_t position = (position_of(ring, at.chip) + 1) % collective->group.size;
    return (struct lane_address){chip_at(ring, at.chip, position), 0};
}

static uint32_t ring_own_piece(const struct collective *collective, uint32_t part, uint32_t chip) {
    (void)part;
    return position_of((const struct snake_ring *)collective, chip);
}

static void lay_snake(struct snake_ring *ring) {
    const struct shape *shape = &ring->plan.shape;
    if (shape->count < 2 || shape_grid_axes(shape) < 2)
        return;
    uint32_t even = shape->count - 1;
    while (even > 0 && shape->axes[even].coordinate.size % 2)
        even--;
    ring->is_comb = shape->axes[even].coordinate.size % 2 == 0;
    /* A comb doubles back along its last axis, which must not be the network between slices. */
    ring->is_comb &= shape_grid_axes(shape) == shape->count;
    for (uint32_t i = 0; i < shape->count; i++)
        if (!ring->is_comb || i != even)
            coordinates_add(&ring->snake, shape->axes[i].coordinate);
    if (ring->is_comb)
        coordinates_add(&ring->snake, shape->axes[even].coordinate);
}

/* What one lap takes, beyond its steps, to cross the networks that join its grids or nodes. */
static double crossings_s(const struct shape *shape) {
    double total_s = 0;
    double crossings = 1;
    for (const struct axis *axis = shape->axes + shape->count - 1; axis > shape->axes; axis--) {
        crossings *= axis->coordinate.size;
        /* Each crossing takes the place of one along the axis within. */
        if (!axis_is_on_grid(axis))
            total_s += crossings *
                       fmax(0, axis_path(axis, 1).latency_s - axis_path(axis - 1, 1).latency_s);
    }
    return total_s;
}

/* Where the steps of the rings share links between switches, what those leave to each. */
static double shared_rate_Bps(const struct snake_ring *ring) {
    const struct collective *collective = &ring->plan.collective;
    const struct group *group = &collective->group;
    struct trunk_tally tally = {ring->plan.shape.machine};
    uint32_t senders = trunk_tally_senders(tally.machine);
    for (uint32_t i = 0; i < (group->members ? min_u32(senders, group->size) : senders); i++) {
        uint32_t chip = group->members ? group->members[i] : i;
        uint32_t next = ring_next(collective, (struct step){.chip = chip}).chip;
        if (next < tally.machine->chips)
            trunk_tally_send(&tally, chip, next, 0, 1);
    }
    double s_per_byte = trunk_tally_end(&tally);
    return s_per_byte > 0 ? 1 / s_per_byte : INFINITY;
}

struct collective *plan_ring(const struct plan_input *input, struct error *err) {
    static const struct ring_order order = {{equal_part_bytes, ring_own_piece, ring_payload},
                                            .next = ring_next};
    enum collective_op op = input->request->op;
    if (op == COLLECTIVE_ALL_TO_ALL)
        return refuse(input, "each piece has a receiver of its own", err);
    struct snake_ring *ring = plan_new(input, sizeof *ring, &ring_schedule_ops, &order.data);
    struct collective *collective = &ring->plan.collective;
    struct schedule *schedule = &collective->schedule;
    lay_snake(ring);
    collective->algorithm = algorithm_names[ALGORITHM_RING];
    schedule->phases = halves_of(op);
    bool is_chain = op == COLLECTIVE_BROADCAST;
    if (is_chain || ring->snake.count)
        group_pin_ranks(&collective->group, &schedule->symmetry);
    else
        group_cycle_ranks(&collective->group, &schedule->symmetry);
    pin_twisted_axes(input->machine, &schedule->symmetry);

    struct path_estimate path = axis_path(&input->shape.axes[0], 1);
    path.rate_Bps = shape_lone_rate_Bps(&input->shape);
    double steps = halves_of(op) * (collective->group.size - 1.0);
    collective->pieces = is_chain ? 1 : collective->pieces;
    double step_bytes = (double)collective_piece_bytes(collective) / (is_chain ? steps : 1);
    double laps_s = steps * plan_step_s(&ring->plan, path, step_bytes) +
                    halves_of(op) * crossings_s(&input->shape);
    collective->estimate_s += fmax(laps_s, steps * step_bytes / shared_rate_Bps(ring));
    schedule->hops_per_chip = path.hops * (is_chain ? 1 : steps);
    return collective;
}
