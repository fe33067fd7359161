/* direct.c - send each piece straight to its owner, all at once.
 *
 *   through a switch                2h + S (n - 1) / nw
 *   all-to-all, ring of even side   about S side / 8w, the bisection bound
 *
 * Every chip sends to the same offsets in the same order, so receivers are loaded evenly. On a
 * torus the bound is reached only if each message is split over all its shortest displacements and
 * the order of the axes rotates with the offset. */
#include "collectives/generic/generic.h"

#include <math.h>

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
    message->to = shape_at_offset(&plan->shape, at.chip, index + 1);
    message->bytes = collective_piece_bytes(&plan->collective);
    message->path = EVERY_PATH;
    message->rotation = index + 1;
    plan_charge(plan, at.chip, half_adds(plan->collective.op, at.phase), message);
}

static uint32_t direct_payload(const struct collective *collective, struct step at, uint32_t index,
                               struct payload payload[MAX_PAYLOADS]) {
    const struct plan *plan = (const struct plan *)collective;
    bool adds = half_adds(collective->op, at.phase);
    uint32_t owner = adds ? shape_at_offset(&plan->shape, at.chip, index + 1) : at.chip;
    payload[0] = (struct payload){0, group_rank(&collective->group, owner), 1, adds};
    return 1;
}

struct collective *plan_direct(const struct plan_input *input, struct error *err) {
    static const struct schedule_ops ops = {plan_all_lanes, direct_rounds, direct_message,
                                            plan_involves};
    static const struct collective_data data = {.payload = direct_payload};
    (void)err;
    struct plan *plan = plan_new(input, sizeof *plan, &ops, &data);
    struct collective *collective = &plan->collective;
    struct schedule *schedule = &collective->schedule;
    const struct shape *shape = &plan->shape;
    collective->algorithm = algorithm_names[ALGORITHM_DIRECT];
    schedule->phases = halves_of(collective->op);
    for (uint32_t i = 0; i < shape->count; i++)
        axis_cycle(shape, &shape->axes[i], &schedule->symmetry);

    struct path_estimate path = shape_path(shape);
    double others = collective->group.size - 1.0;
    double wire_s = all_to_all_bound_s(shape, collective->size_bytes);
    schedule->messages_at_once = others;
    if (is_broadcast(plan)) {
        group_pin_ranks(&collective->group, &schedule->symmetry);
        collective->pieces = 1;
        wire_s = others * (double)collective->size_bytes / path.rate_Bps;
        schedule->messages_at_once = 1;
    }
    /* On a grid the longest route and the busiest link are not the same, so their times overlap. */
    bool overlaps = shape_grid_axes(shape) && !is_broadcast(plan);
    double hidden_s = overlaps ? fmin(path.latency_s, wire_s) / 2 : 0;
    collective->estimate_s += schedule->phases * (plan_step_s(plan, path, 0) + wire_s - hidden_s);
    double mean_hops = shape_grid_axes(shape) ? path.hops / 2 : path.hops;
    schedule->hops_per_chip = schedule->phases * schedule->messages_at_once * mean_hops;
    return collective;
}
