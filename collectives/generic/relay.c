#include "collectives/generic/relay.h"

#include "collectives/patterns/spans.h"

enum {
    SCATTER_PHASE,
    CHAIN_PHASE, /* with a lane for each part; the inner broadcast's other phases follow */
};

struct relay {
    struct plan plan;
    const struct collective *inner;
    struct group chain; /* a member and its counterparts */
};

static struct step inner_step(struct step at) {
    at.phase -= at.phase > CHAIN_PHASE;
    return at;
}

static uint32_t relay_lanes(const struct schedule *schedule, uint32_t chip, uint32_t phase) {
    const struct relay *relay = (const struct relay *)schedule;
    bool has_no_root = group_rank(&relay->chain, chip) > 0;
    return phase == SCATTER_PHASE && has_no_root ? 0 : schedule->max_lanes;
}

static struct rounds relay_rounds(const struct schedule *schedule, struct step at) {
    const struct relay *relay = (const struct relay *)schedule;
    const struct schedule *inner = &relay->inner->schedule;
    if (at.phase != CHAIN_PHASE)
        return inner->ops->rounds(inner, inner_step(at));
    return chain_rounds(group_rank(&relay->chain, at.chip), relay->chain.size, 1, at.round);
}

static uint64_t relay_part_bytes(const struct collective *collective, uint32_t part) {
    const struct collective *inner = ((const struct relay *)collective)->inner;
    return inner->data->part_bytes(inner, part);
}

static void relay_message(const struct schedule *schedule, struct step at, uint32_t index,
                          struct message *message) {
    const struct relay *relay = (const struct relay *)schedule;
    const struct schedule *inner = &relay->inner->schedule;
    if (at.phase != CHAIN_PHASE) {
        inner->ops->message(inner, inner_step(at), index, message);
        return;
    }
    message->to = group_next(&relay->chain, at.chip, 1);
    message->lane = at.lane;
    message->bytes = relay_part_bytes(&relay->plan.collective, at.lane);
    message->streamed = true;
    plan_charge(&relay->plan, at.chip, false, message);
}

static uint32_t relay_cargo(const struct collective *collective, struct step at, uint32_t index,
                            struct cargo cargo[MAX_CARGOES]) {
    const struct collective *inner = ((const struct relay *)collective)->inner;
    if (at.phase != CHAIN_PHASE)
        return inner->data->cargo(inner, inner_step(at), index, cargo);
    cargo[0] = (struct cargo){
        .part = at.lane, .first = inner->data->own_piece(inner, at.lane, at.chip), .count = 1};
    return 1;
}

struct collective *plan_relay(const struct plan_input *input, const struct collective *inner) {
    static const struct schedule_ops ops = {relay_lanes, relay_rounds, relay_message,
                                            plan_involves};
    static const struct collective_data data = {.part_bytes = relay_part_bytes,
                                                .cargo = relay_cargo};
    struct relay *relay = plan_new(input, sizeof *relay, &ops, &data);
    struct collective *collective = &relay->plan.collective;
    relay->inner = inner;
    relay->chain = shape_part(&input->shape, true);
    collective->algorithm = inner->algorithm;
    collective->pieces = inner->pieces;
    collective->parts = inner->parts;

    struct schedule *schedule = &collective->schedule;
    *schedule = inner->schedule;
    schedule->ops = &ops;
    schedule->phases++;
    group_pin_ranks(&relay->chain, &schedule->symmetry);

    struct shape networks = shape_of(input->machine, &relay->chain);
    struct reach reach = axis_reach(networks.axes, 1);
    reach.rate_Bps = shape_reach(&networks).rate_Bps;
    double steps = relay->chain.size - 1.0;
    double step_bytes = (double)collective_piece_bytes(collective) / steps;
    collective->estimate_s =
        inner->estimate_s + steps * plan_step_s(&relay->plan, reach, step_bytes);
    schedule->hops_per_chip += collective->parts * reach.hops;
    return collective;
}
