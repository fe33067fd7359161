/* relay.c - a broadcast across slices, over the NICs of all chips at once.
 *
 * The root scatters the buffer over its own slice. Each of its m members streams its piece down a
 * chain of its counterparts in the k slices, and then every slice gathers. With latency h and one
 * chip's share w of the network, that adds to the broadcast within a slice
 *
 *   (k - 1) h + S / mw */
#include "collectives/generic/generic.h"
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

static uint32_t relay_payload(const struct collective *collective, struct step at, uint32_t index,
                              struct payload payload[MAX_PAYLOADS]) {
    const struct collective *inner = ((const struct relay *)collective)->inner;
    if (at.phase != CHAIN_PHASE)
        return inner->data->payload(inner, inner_step(at), index, payload);
    payload[0] = (struct payload){
        .part = at.lane, .first = inner->data->own_piece(inner, at.lane, at.chip), .count = 1};
    return 1;
}

struct collective *plan_relay(const struct plan_input *input, const struct collective *inner) {
    static const struct schedule_ops ops = {relay_lanes, relay_rounds, relay_message,
                                            plan_involves};
    static const struct collective_data data = {.part_bytes = relay_part_bytes,
                                                .payload = relay_payload};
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
    struct path_estimate path = axis_path(networks.axes, 1);
    path.rate_Bps = shape_path(&networks).rate_Bps;
    double steps = relay->chain.size - 1.0;
    double step_bytes = (double)collective_piece_bytes(collective) / steps;
    collective->estimate_s =
        inner->estimate_s + steps * plan_step_s(&relay->plan, path, step_bytes);
    schedule->hops_per_chip += collective->parts * path.hops;
    return collective;
}
