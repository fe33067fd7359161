/* pat.c - parallel aggregated trees (Jeaugey, arXiv:2506.20252): every piece spreads down a
 * binomial tree from its owner, and the trees' edges of one length share a message.
 *
 *   all-gather through a switch   ceil(log2 n) h + S (n - 1) / nw, for any n
 *
 * An all-gather sends to the member 2^k ranks on, for k from the highest down. A member then holds
 * the pieces from every 2^(k+1) ranks back, so the farthest messages are the smallest: about
 * n / 2^(k+1) pieces. A reduce-scatter is the same backwards. */
#include "collectives/generic/generic.h"
#include "collectives/patterns/binary_tree.h"

#include <math.h>

static uint32_t distance_at(const struct collective *pat, uint32_t round) {
    bool adds = pat->op == COLLECTIVE_REDUCE_SCATTER;
    return 1U << (adds ? round : binary_tree_height(pat->group.size) - 1 - round);
}

uint32_t pat_pieces(uint32_t members, uint32_t distance) {
    return (uint32_t)divide_up(members - distance, 2 * (uint64_t)distance);
}

static struct rounds pat_rounds(const struct schedule *schedule, struct step at) {
    const struct collective *pat = (const struct collective *)schedule;
    return (struct rounds){at.round < binary_tree_height(pat->group.size), 1, 1};
}

static void pat_message(const struct schedule *schedule, struct step at, uint32_t index,
                        struct message *message) {
    (void)index;
    const struct collective *pat = (const struct collective *)schedule;
    uint32_t members = pat->group.size, distance = distance_at(pat, at.round);
    bool adds = pat->op == COLLECTIVE_REDUCE_SCATTER;
    message->to = group_next(&pat->group, at.chip, adds ? members - distance : distance);
    message->bytes = pat_pieces(members, distance) * collective_piece_bytes(pat);
    plan_charge((const struct plan *)pat, at.chip, adds, message);
}

static uint32_t pat_payload(const struct collective *pat, struct step at, uint32_t index,
                            struct payload payload[MAX_PAYLOADS]) {
    (void)index;
    uint32_t members = pat->group.size, distance = distance_at(pat, at.round);
    uint32_t count = pat_pieces(members, distance);
    bool adds = pat->op == COLLECTIVE_REDUCE_SCATTER;
    uint32_t back = (count - 1) * 2 * distance + (adds ? distance : 0);
    payload[0] =
        (struct payload){.first = (group_rank(&pat->group, at.chip) + members - back) % members,
                         .count = count,
                         .adds = adds,
                         .gap = 2 * distance - 1};
    return 1;
}

const char *pat_refusal(enum collective_op op) {
    bool applies = op == COLLECTIVE_ALL_GATHER || op == COLLECTIVE_REDUCE_SCATTER;
    return applies ? NULL : "it does only all-gather and reduce-scatter";
}

struct plan *pat_new(const struct plan_input *input, size_t bytes) {
    static const struct schedule_ops ops = {plan_all_lanes, pat_rounds, pat_message, plan_involves};
    static const struct collective_data data = {.payload = pat_payload};
    struct plan *plan = plan_new(input, bytes, &ops, &data);
    struct collective *pat = &plan->collective;
    pat->algorithm = algorithm_names[ALGORITHM_PAT];
    group_cycle_ranks(&pat->group, &pat->schedule.symmetry);
    pin_twisted_axes(input->machine, &pat->schedule.symmetry);
    pat->schedule.hops_per_chip =
        binary_tree_height(pat->group.size) * shape_path(&plan->shape).hops;
    return plan;
}

/* To the member `distance` ranks on: some steps along each axis, and one more where it carries. */
static struct path_estimate path_across(const struct shape *shape, uint32_t distance) {
    struct path_estimate whole = {.rate_Bps = INFINITY};
    double below = 1;
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++) {
        uint32_t size = axis->coordinate.size, steps = (uint32_t)ceil(distance / below) % size;
        double share = fmin(1, distance / below);
        below *= size;
        if (!steps)
            continue;
        struct path_estimate path = axis_peer_path(shape, axis, steps);
        if (axis->kind == AXIS_LINE)
            path.latency_s = axis_path(axis, max_u32(steps, size - steps)).latency_s;
        whole.latency_s = axis_is_on_grid(axis) ? whole.latency_s + path.latency_s
                                                : fmax(whole.latency_s, path.latency_s);
        whole.rate_Bps =
            fmin(whole.rate_Bps, path.rate_Bps / (axis_is_on_grid(axis) ? 1 : fmax(share, 0.5)));
    }
    return whole;
}

struct collective *plan_pat(const struct plan_input *input, struct error *err) {
    if (pat_refusal(input->request->op))
        return refuse(input, pat_refusal(input->request->op), err);
    struct plan *plan = pat_new(input, sizeof *plan);
    struct collective *pat = &plan->collective;
    for (uint32_t distance = 1; distance < pat->group.size; distance *= 2)
        pat->estimate_s += plan_step_s(plan, path_across(&plan->shape, distance),
                                       (double)pat_pieces(pat->group.size, distance) *
                                           (double)collective_piece_bytes(pat));
    return pat;
}
