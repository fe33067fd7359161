/* send.c - one message from a chip to another. Alone, it takes the path's latencies plus S over the
 * slowest w. */
#include "collectives/generic/generic.h"

/* Two lanes, so that neither side waits for the other. */
enum {
    SENDING_LANE,
    RECEIVING_LANE,
    LANES
};

struct sending {
    struct plan plan;
    enum transfer_side side;
    uint32_t steps;                    /* forward round the group */
    bool is_pair;                      /* only rank 0 sends, and only rank 1 receives */
    const uint32_t *targets, *sources; /* by chip, in a permutation */
};

static uint32_t peer(const struct sending *sending, uint32_t chip, enum transfer_side side) {
    const struct group *group = &sending->plan.collective.group;
    if (sending->targets)
        return side == SIDE_SEND ? sending->targets[chip] : sending->sources[chip];
    if (!(sending->side & side) || !sending->steps)
        return NO_NODE;
    if (sending->is_pair && group_rank(group, chip) != (side == SIDE_SEND ? 0 : 1))
        return NO_NODE;
    return group_next(group, chip,
                      side == SIDE_SEND ? sending->steps : group->size - sending->steps);
}

static struct rounds sending_rounds(const struct schedule *schedule, struct step at) {
    const struct sending *sending = (const struct sending *)schedule;
    bool sends = at.lane == SENDING_LANE;
    if (peer(sending, at.chip, sends ? SIDE_SEND : SIDE_RECEIVE) == NO_NODE)
        return (struct rounds){0};
    return (struct rounds){!at.round, .sends = sends, .receives = !sends};
}

static void sending_message(const struct schedule *schedule, struct step at, uint32_t index,
                            struct message *message) {
    (void)index;
    const struct sending *sending = (const struct sending *)schedule;
    message->to = peer(sending, at.chip, SIDE_SEND);
    message->lane = RECEIVING_LANE;
    message->bytes = sending->plan.collective.size_bytes;
    plan_charge(&sending->plan, at.chip, false, message);
}

static bool sending_involves(const struct schedule *schedule, uint32_t chip, uint32_t other) {
    return peer((const struct sending *)schedule, chip, SIDE_RECEIVE) == other;
}

static uint32_t sending_payload(const struct collective *collective, struct step at, uint32_t index,
                                struct payload payload[MAX_PAYLOADS]) {
    (void)collective;
    (void)at;
    (void)index;
    payload[0] = (struct payload){.count = 1};
    return 1;
}

static struct sending *new_sending(const struct plan_input *input, enum transfer_side side,
                                   uint32_t steps) {
    static const struct schedule_ops ops = {plan_all_lanes, sending_rounds, sending_message,
                                            sending_involves};
    static const struct collective_data data = {.payload = sending_payload};
    struct sending *sending = plan_new(input, sizeof *sending, &ops, &data);
    struct collective *collective = &sending->plan.collective;
    sending->side = side;
    sending->steps = steps;
    collective->algorithm = algorithm_names[ALGORITHM_DIRECT];
    collective->pieces = collective->parts = 1;
    collective->schedule.max_lanes = LANES;
    collective->schedule.leader = NULL;
    if (input->shape.count) {
        struct path_estimate path = axis_path(input->shape.axes, 1);
        collective->estimate_s += plan_step_s(&sending->plan, path, (double)collective->size_bytes);
        collective->schedule.hops_per_chip = side & SIDE_SEND ? path.hops : 0;
    }
    return sending;
}

struct collective *plan_send_recv(const struct plan_input *input) {
    struct sending *sending = new_sending(input, SIDE_BOTH, 1);
    struct collective *collective = &sending->plan.collective;
    sending->is_pair = true;
    group_pin_ranks(&collective->group, &collective->schedule.symmetry);
    return collective;
}

const struct schedule *plan_shift(const struct plan_input *input, enum transfer_side side,
                                  uint32_t steps) {
    struct schedule *schedule = &new_sending(input, side, steps)->plan.collective.schedule;
    group_cycle_ranks(&input->request->group, &schedule->symmetry);
    pin_twisted_axes(input->machine, &schedule->symmetry);
    return schedule;
}

/* Whether shifting `coordinate` by one maps the permutation onto itself. */
static bool commutes(const uint32_t *targets, uint32_t chips, struct coordinate coordinate) {
    for (uint32_t chip = 0; chip < chips; chip++) {
        uint32_t shifted =
            targets[chip] == NO_NODE ? NO_NODE : coordinate_shift(coordinate, targets[chip], 1);
        if (targets[coordinate_shift(coordinate, chip, 1)] != shifted)
            return false;
    }
    return true;
}

/* On each of the fabric's symmetries, keep the largest top part that the permutation allows. */
static void find_symmetry(const struct machine *machine, const uint32_t *targets,
                          struct symmetry *symmetry) {
    for (uint32_t i = 0; i < machine->fabric->symmetry_count; i++) {
        struct coordinate whole = machine->fabric->symmetries[i].coordinate;
        uint32_t period = 1;
        while (period < whole.size &&
               (whole.size % period ||
                !commutes(targets, machine->chips,
                          (struct coordinate){whole.stride * period, whole.size / period})))
            period++;
        symmetry_pin(symmetry, (struct coordinate){whole.stride, period});
        symmetry_cycle(symmetry, (struct coordinate){whole.stride * period, whole.size / period});
    }
    pin_twisted_axes(machine, symmetry);
}

const struct schedule *plan_permutation(const struct plan_input *input, const uint32_t *targets) {
    uint32_t chips = input->machine->chips;
    uint32_t *to = arena_allocate(input->arena, chips, sizeof *to);
    uint32_t *from = arena_allocate(input->arena, chips, sizeof *from);
    for (uint32_t chip = 0; chip < chips; chip++) {
        to[chip] = targets[chip] == chip ? NO_NODE : targets[chip];
        from[chip] = NO_NODE;
    }
    for (uint32_t chip = 0; chip < chips; chip++)
        if (to[chip] != NO_NODE)
            from[to[chip]] = chip;
    struct sending *sending = new_sending(input, SIDE_BOTH, 0);
    sending->targets = to;
    sending->sources = from;
    find_symmetry(input->machine, to, &sending->plan.collective.schedule.symmetry);
    return &sending->plan.collective.schedule;
}
