/* doubling.c - log2(n) exchanges at distances 1, 2, 4, ... along each axis, for n a power of two.
 *
 *   halving-doubling     each exchange of a reduce-scatter halves the data, and an all-gather
 *                        doubles it back: log2(n) h + S (n - 1) / nw each, through a switch
 *   recursive-doubling   an all-reduce of the whole buffer every time: log2(n) (h + S / w)
 *
 * The largest exchanges go the shortest way. Where an axis closes, recursive doubling passes the
 * data round it instead of swapping it, which takes as long and is the same on every chip. */
#include "collectives/generic/generic.h"

struct doubling_step {
    const struct axis *axis;
    uint32_t distance;
};

struct doubling {
    struct plan plan;
    bool halves;
    uint32_t count;
    struct doubling_step exchanges[MAX_COORDINATES];
};

static bool goes_round(const struct doubling *doubling, const struct axis *axis) {
    return !doubling->halves && axis->kind != AXIS_LINE;
}

static uint32_t partner(const struct doubling *doubling, uint32_t chip, uint32_t level) {
    const struct shape *shape = &doubling->plan.shape;
    struct doubling_step exchange = doubling->exchanges[level];
    bool is_upper = !goes_round(doubling, exchange.axis) &&
                    axis_position(shape, exchange.axis, chip) & exchange.distance;
    return axis_step(shape, exchange.axis, chip, (is_upper ? -1 : 1) * (int32_t)exchange.distance);
}

/* Which exchange a step is: an all-gather takes them backwards. */
static uint32_t level_of(const struct doubling *doubling, struct step at) {
    bool adds = half_adds(doubling->plan.collective.op, at.phase);
    return adds ? at.round : doubling->count - 1 - at.round;
}

static uint32_t pieces_at(const struct doubling *doubling, uint32_t level) {
    return doubling->halves ? doubling->plan.collective.pieces >> (level + 1) : 1;
}

static struct rounds doubling_rounds(const struct schedule *schedule, struct step at) {
    return (struct rounds){at.round < ((const struct doubling *)schedule)->count, 1, 1};
}

static void doubling_message(const struct schedule *schedule, struct step at, uint32_t index,
                             struct message *message) {
    (void)index;
    const struct doubling *doubling = (const struct doubling *)schedule;
    const struct collective *collective = &doubling->plan.collective;
    uint32_t level = level_of(doubling, at);
    message->to = partner(doubling, at.chip, level);
    message->bytes = pieces_at(doubling, level) * collective_piece_bytes(collective);
    message->path = EVERY_PATH;
    plan_charge(&doubling->plan, at.chip, half_adds(collective->op, at.phase), message);
}

/* The first exchange decides the highest bit, so that each moves consecutive pieces. */
static uint32_t doubling_own_piece(const struct collective *collective, uint32_t part,
                                   uint32_t chip) {
    (void)part;
    const struct doubling *doubling = (const struct doubling *)collective;
    uint32_t piece = 0;
    for (uint32_t level = 0; doubling->halves && level < doubling->count; level++) {
        struct doubling_step exchange = doubling->exchanges[level];
        if (axis_position(&doubling->plan.shape, exchange.axis, chip) & exchange.distance)
            piece += pieces_at(doubling, level);
    }
    return piece;
}

static uint32_t doubling_payload(const struct collective *collective, struct step at,
                                 uint32_t index, struct payload payload[MAX_PAYLOADS]) {
    (void)index;
    const struct doubling *doubling = (const struct doubling *)collective;
    uint32_t level = level_of(doubling, at);
    uint32_t count = pieces_at(doubling, level);
    bool adds = half_adds(collective->op, at.phase);
    uint32_t owner = adds ? partner(doubling, at.chip, level) : at.chip;
    payload[0] =
        (struct payload){0, doubling_own_piece(collective, 0, owner) / count * count, count, adds};
    return 1;
}

static void lay_exchanges(struct doubling *doubling) {
    const struct shape *shape = &doubling->plan.shape;
    struct symmetry *symmetry = &doubling->plan.collective.schedule.symmetry;
    for (uint32_t distance = 1; distance < shape->group->size; distance *= 2)
        for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++)
            if (axis_is_on_grid(axis) && distance < axis->coordinate.size)
                doubling->exchanges[doubling->count++] = (struct doubling_step){axis, distance};
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++) {
        for (uint32_t distance = 1; !axis_is_on_grid(axis) && distance < axis->coordinate.size;
             distance *= 2)
            doubling->exchanges[doubling->count++] = (struct doubling_step){axis, distance};
        axis_cycle(shape, axis, symmetry);
        if (!goes_round(doubling, axis))
            symmetry_pin(symmetry, axis->coordinate);
    }
}

static struct collective *plan_doubling(const struct plan_input *input, bool halves,
                                        struct error *err) {
    static const struct schedule_ops ops = {plan_all_lanes, doubling_rounds, doubling_message,
                                            plan_involves};
    static const struct collective_data data = {.own_piece = doubling_own_piece,
                                                .payload = doubling_payload};
    if (!is_power_of_two(input->request->group.size))
        return refuse(input, "the number of chips in the group must be a power of two", err);
    struct doubling *doubling = plan_new(input, sizeof *doubling, &ops, &data);
    struct collective *collective = &doubling->plan.collective;
    doubling->halves = halves;
    lay_exchanges(doubling);
    collective->algorithm =
        algorithm_names[halves ? ALGORITHM_HALVING_DOUBLING : ALGORITHM_RECURSIVE_DOUBLING];
    collective->pieces = halves ? collective->pieces : 1;
    uint32_t phases = halves ? halves_of(collective->op) : 1;
    collective->schedule.phases = phases;
    for (uint32_t level = 0; level < doubling->count; level++) {
        struct doubling_step exchange = doubling->exchanges[level];
        struct path_estimate path =
            axis_peer_path(&doubling->plan.shape, exchange.axis, exchange.distance);
        if (exchange.axis->kind == AXIS_RING &&
            2 * exchange.distance == exchange.axis->coordinate.size)
            path.rate_Bps *= 2; /* half-way round, both ways serve */
        double bytes = (double)(pieces_at(doubling, level) * collective_piece_bytes(collective));
        collective->estimate_s += phases * plan_step_s(&doubling->plan, path, bytes);
        collective->schedule.hops_per_chip += phases * path.hops;
    }
    return collective;
}

struct collective *plan_halving_doubling(const struct plan_input *input, struct error *err) {
    enum collective_op op = input->request->op;
    if (op == COLLECTIVE_ALL_TO_ALL || op == COLLECTIVE_BROADCAST)
        return refuse(input, "it is for all-reduce, reduce-scatter and all-gather", err);
    return plan_doubling(input, true, err);
}

struct collective *plan_recursive_doubling(const struct plan_input *input, struct error *err) {
    if (input->request->op != COLLECTIVE_ALL_REDUCE)
        return refuse(input, "it is for all-reduce", err);
    return plan_doubling(input, false, err);
}
