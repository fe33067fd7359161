#include "collectives/patterns/ring.h"

#include "collectives/patterns/pass.h"
#include "collectives/patterns/spans.h"

static const struct ring_order *order_of(const struct collective *ring) {
    return (const struct ring_order *)ring->data;
}

static uint32_t channel_at(const struct collective *ring, struct step at) {
    return order_of(ring)->channel ? order_of(ring)->channel(ring, at) : 0;
}

static uint32_t steps_from_root(const struct collective *ring, struct step at) {
    uint32_t channel = channel_at(ring, at), root = group_chip_at(&ring->group, at.chip, 0);
    return (ring->data->own_piece(ring, channel, at.chip) + ring->group.size -
            ring->data->own_piece(ring, channel, root)) %
           ring->group.size;
}

static struct rounds ring_rounds(const struct schedule *schedule, struct step at) {
    const struct collective *ring = (const struct collective *)schedule;
    if (ring->op == COLLECTIVE_BROADCAST)
        return chain_rounds(steps_from_root(ring, at), ring->group.size,
                            ring->parts / schedule->max_lanes, at.round);
    uint32_t steps = halves_of(ring->op) / schedule->phases * (ring->group.size - 1);
    return (struct rounds){steps - at.round, 1, 1};
}

static void ring_message(const struct schedule *schedule, struct step at, uint32_t index,
                         struct message *message) {
    (void)index;
    const struct collective *ring = (const struct collective *)schedule;
    plan_address((const struct plan *)ring, at.chip, order_of(ring)->next(ring, at),
                 equal_part_bytes(ring, 0), message);
    message->streamed = ring->op == COLLECTIVE_BROADCAST;
}

uint32_t ring_payload(const struct collective *collective, struct step at, uint32_t index,
                      struct payload payload[MAX_PAYLOADS]) {
    (void)index;
    uint32_t channel = channel_at(collective, at), others = collective->group.size - 1;
    if (collective->op == COLLECTIVE_BROADCAST) {
        uint32_t first = channel * (collective->parts / collective->schedule.max_lanes);
        payload[0] =
            (struct payload){first + at.round - steps_from_root(collective, at), 0, 1, false};
        return 1;
    }
    struct axis_pass pass = {PASS_ONE_WAY, others + 1,
                             half_adds(collective->op, at.phase + at.round / others)};
    uint32_t own = collective->data->own_piece(collective, channel, at.chip);
    payload[0] =
        (struct payload){channel, pass_block(pass, own, 0, at.round % others), 1, pass.adds};
    return 1;
}

const struct schedule_ops ring_schedule_ops = {plan_all_lanes, ring_rounds, ring_message,
                                               plan_involves};
