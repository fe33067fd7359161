/* direct.c - send each piece straight to its owner, all at once.
 *
 *   through a switch                2h + S (n - 1) / nw
 *   all-to-all, ring of even side   about S side / 8w, the bisection bound
 *
 * Every chip sends to the same offsets in the same order, so receivers are loaded evenly. On a
 * torus the bound is reached only if each message is split over all its shortest displacements and
 * the order of the axes rotates with the offset. */
#include "collectives/generic/generic.h"

#include "topology/network/dragonfly.h"

#include <math.h>
#include <stdlib.h>

/* In a larger group a direct broadcast is never the best, and a rough estimate will do. */
enum {
    MOST_FOLLOWED_MEMBERS = 256
};

/* With more members, a grid's longest route and its busiest link differ, and their times overlap.
 */
enum {
    CROWDED_MEMBERS = 60
};

/* Division of 24-bit numbers as a multiplication, since it is done for every pair of chips. */
enum {
    RECIPROCAL_BITS = 63
};

struct direct {
    struct plan plan;
    bool is_plain;  /* neither a list nor twisted */
    uint32_t turns; /* see offset_of() */
    struct {
        uint64_t stride, size;
    } reciprocals[MAX_COORDINATES]; /* by axis */
};

static uint64_t reciprocal_of(uint32_t divisor) {
    return (UINT64_C(1) << RECIPROCAL_BITS) / divisor + 1;
}

static inline uint32_t quotient(uint32_t dividend, uint64_t reciprocal) {
    return (uint32_t)((uint128)dividend * reciprocal >> RECIPROCAL_BITS);
}

/* As shape_at_offset(). */
static uint32_t peer_at(const struct direct *direct, uint32_t chip, uint32_t offset) {
    if (!direct->is_plain)
        return shape_at_offset(&direct->plan.shape, chip, offset);
    uint32_t peer = chip;
    for (uint32_t i = 0; offset; i++) {
        struct coordinate axis = direct->plan.shape.axes[i].coordinate;
        uint32_t rest = quotient(offset, direct->reciprocals[i].size);
        uint32_t above = quotient(chip, direct->reciprocals[i].stride);
        uint32_t value = above - quotient(above, direct->reciprocals[i].size) * axis.size;
        uint32_t steps = offset - rest * axis.size;
        peer += (value + steps < axis.size ? steps : steps - axis.size) * axis.stride;
        offset = rest;
    }
    return peer;
}

/* A dragonfly's groups take turns. Served one after another, each would get all that another sends
 * through the few cables between the two. */
static uint32_t offset_of(const struct direct *direct, uint32_t index) {
    uint32_t turns = direct->turns, count = index + 1;
    if (turns == 1)
        return count;
    return count % turns * (direct->plan.collective.group.size / turns) + count / turns;
}

static uint32_t groups_spanned(const struct shape *shape) {
    uint32_t group_chips = dragonfly_group_chips(shape->machine->wiring->network), groups = 1;
    for (uint32_t i = 0; group_chips && i < shape->count; i++)
        if (shape->axes[i].coordinate.stride >= group_chips)
            groups *= shape->axes[i].coordinate.size;
    return groups;
}

static bool is_broadcast(const struct plan *plan) {
    return plan->collective.op == COLLECTIVE_BROADCAST;
}

static struct rounds direct_rounds(const struct schedule *schedule, struct step at) {
    const struct plan *plan = (const struct plan *)schedule;
    uint32_t others = plan->collective.group.size - 1;
    if (!is_broadcast(plan))
        return (struct rounds){!at.round, others, others};
    bool is_root = group_rank(&plan->collective.group, at.chip) == 0;
    return (struct rounds){!at.round, is_root ? others : 0, !is_root};
}

static void direct_message(const struct schedule *schedule, struct step at, uint32_t index,
                           struct message *message) {
    const struct plan *plan = (const struct plan *)schedule;
    uint32_t offset = offset_of((const struct direct *)plan, index);
    message->to = peer_at((const struct direct *)plan, at.chip, offset);
    message->bytes = collective_piece_bytes(&plan->collective);
    message->path = EVERY_PATH;
    message->rotation = offset;
    plan_charge(plan, at.chip, half_adds(plan->collective.op, at.phase), message);
}

static uint32_t direct_payload(const struct collective *collective, struct step at, uint32_t index,
                               struct payload payload[MAX_PAYLOADS]) {
    const struct plan *plan = (const struct plan *)collective;
    bool adds = half_adds(collective->op, at.phase);
    uint32_t offset = offset_of((const struct direct *)plan, index);
    uint32_t owner = adds ? shape_at_offset(&plan->shape, at.chip, offset) : at.chip;
    payload[0] = (struct payload){0, group_rank(&collective->group, owner), 1, adds};
    return 1;
}

/* What leaves a slice takes no link of its grid, and no route in a twisted torus is longer than the
 * machine's diameter. */
static double longest_latency_s(const struct shape *shape) {
    double inside_s = 0, across_s = 0;
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++) {
        uint32_t size = axis->coordinate.size;
        double far_s = axis_path(axis, axis->kind == AXIS_LINE ? size - 1 : size / 2).latency_s;
        inside_s += axis_is_on_grid(axis) ? far_s : 0;
        across_s = fmax(across_s, axis_is_on_grid(axis) ? 0 : far_s);
    }
    if (shape->axes->twists)
        inside_s =
            fmin(inside_s, machine_diameter(shape->machine) * shape->axes->dimension->latency_s);
    return fmax(inside_s, across_s);
}

/* The routes of a grid do not load the root's links evenly. The time of the busiest, for a byte to
 * each member. */
static double busiest_exit_s(const struct shape *shape) {
    const struct fabric *fabric = &shape->machine->wiring->fabric;
    uint32_t root = group_chip_at(shape->group, 0, 0);
    double *busy_s = allocate(fabric->ops->port_count(fabric, root), sizeof *busy_s), longest_s = 0;
    for (uint32_t offset = 1; offset < shape->group->size; offset++) {
        uint64_t routes[MAX_ROUTES];
        uint32_t peer = shape_at_offset(shape, root, offset);
        uint32_t count = fabric->ops->routes(fabric, root, peer, offset, 0, routes);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t port = fabric->ops->next_port(fabric, root, peer, &routes[i]);
            busy_s[port] += 1 / (count * fabric->ops->link(fabric, root, port).rate_Bps);
            longest_s = fmax(longest_s, busy_s[port]);
        }
    }
    free(busy_s);
    return longest_s;
}

/* The root's copies leave by all its links on a grid, and by its host's NICs to other slices. */
static double broadcast_s(const struct shape *shape, uint64_t size_bytes) {
    if (shape_grid_axes(shape) == shape->count && shape->group->size <= MOST_FOLLOWED_MEMBERS)
        return (double)size_bytes * busiest_exit_s(shape);
    double links = 0, inside = 1, grid_Bps = INFINITY;
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++) {
        if (axis_is_network(axis))
            continue;
        links += axis->kind == AXIS_RING ? 2 : 1;
        inside *= axis->coordinate.size;
        grid_Bps = fmin(grid_Bps, axis_path(axis, 1).rate_Bps);
    }
    return (double)size_bytes * fmax((inside - 1) / fmax(links, 1) / grid_Bps,
                                     (shape->group->size - inside) / shape_lone_rate_Bps(shape));
}

struct collective *plan_direct(const struct plan_input *input, struct error *err) {
    static const struct schedule_ops ops = {plan_all_lanes, direct_rounds, direct_message,
                                            plan_involves};
    static const struct collective_data data = {.payload = direct_payload};
    (void)err;
    struct direct *direct = plan_new(input, sizeof *direct, &ops, &data);
    struct plan *plan = &direct->plan;
    struct collective *collective = &plan->collective;
    struct schedule *schedule = &collective->schedule;
    const struct shape *shape = &plan->shape;
    collective->algorithm = algorithm_names[ALGORITHM_DIRECT];
    schedule->phases = halves_of(collective->op);
    direct->turns = groups_spanned(shape);
    direct->is_plain = !collective->group.members;
    for (uint32_t i = 0; i < shape->count; i++) {
        axis_cycle(shape, &shape->axes[i], &schedule->symmetry);
        direct->is_plain &= !shape->axes[i].twists;
        direct->reciprocals[i].stride = reciprocal_of(shape->axes[i].coordinate.stride);
        direct->reciprocals[i].size = reciprocal_of(shape->axes[i].coordinate.size);
    }

    struct path_estimate path = shape_path(shape);
    path.latency_s = longest_latency_s(shape);
    double others = collective->group.size - 1.0;
    double wire_s = all_to_all_bound_s(shape, collective->size_bytes);
    schedule->messages_at_once = others;
    if (is_broadcast(plan)) {
        group_pin_ranks(&collective->group, &schedule->symmetry);
        collective->pieces = 1;
        wire_s = broadcast_s(shape, collective->size_bytes);
        schedule->messages_at_once = 1;
    }
    /* A chip issues its messages one by one. An all-to-all has a kernel of its own for that. */
    if (collective->op != COLLECTIVE_ALL_TO_ALL) {
        schedule->launch_ps +=
            (int64_t)(schedule->phases * (others - 1) * plan->costs.inside.delay_ps);
        collective->estimate_s = s_from_ps(schedule->launch_ps);
    }
    bool overlaps =
        shape_grid_axes(shape) == shape->count && others >= CROWDED_MEMBERS && !is_broadcast(plan);
    double hidden_s = overlaps ? fmin(path.latency_s, wire_s) / 2 : 0;
    collective->estimate_s += schedule->phases * (plan_step_s(plan, path, 0) + wire_s - hidden_s);
    double mean_hops = shape_grid_axes(shape) ? path.hops / 2 : path.hops;
    schedule->hops_per_chip = schedule->phases * schedule->messages_at_once * mean_hops;
    return collective;
}
