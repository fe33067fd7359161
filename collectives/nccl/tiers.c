#include "collectives/nccl/tiers.h"

#include <assert.h>

static struct digits digits_of_leg(const struct tiers *tiers, const struct tier_leg *leg) {
    struct digits digits = {0};
    for (uint32_t i = 0; i < leg->digits; i++)
        digits_add(&digits, tiers->digits.at[leg->first_digit + i]);
    return digits;
}

uint32_t tiers_peer(const struct tiers *tiers, const struct tier_leg *leg, uint32_t chip,
                    uint32_t offset) {
    if (leg->digits == 1)
        return digit_turn(tiers->digits.at[leg->first_digit], chip, offset);
    struct digits digits = digits_of_leg(tiers, leg);
    return digits_turn(&digits, chip, offset);
}

static uint32_t place_on_leg(const struct tiers *tiers, const struct tier_leg *leg, uint32_t chip) {
    struct digits digits = digits_of_leg(tiers, leg);
    return digits_index(&digits, chip);
}

/* The first of the pieces that are left to `chip` after scattering along so many legs. */
static uint32_t first_piece(const struct tiers *tiers, uint32_t legs, uint32_t chip) {
    uint32_t piece = 0;
    for (const struct tier_leg *leg = tiers->legs; leg < tiers->legs + legs; leg++)
        piece += place_on_leg(tiers, leg, chip) * leg->block;
    return piece;
}

struct tier_progress {
    const struct tier_leg *leg; /* NULL when the lane has nothing more to do */
    uint32_t slice, round;      /* the round within the leg */
    bool adds;
};

/* The last stage has lane 0 and so sends first: a multicast, which is short on the way up to the
 * switch, then comes down while the next slice's sum goes up. */
static struct tier_progress progress_at(const struct tiers *tiers, struct step at) {
    uint32_t index = tiers->stage_count - 1 - at.lane;
    const struct tier_stage *stage = &tiers->stages[index];
    struct tier_progress progress = {.slice = at.phase - index, .round = at.round};
    if (at.phase < index || progress.slice >= tiers->plan.base.collective.parts)
        return progress;
    uint32_t legs = stage->end - stage->first;
    for (uint32_t i = stage->scatters ? 0 : legs; i < (stage->gathers ? 2 * legs : legs); i++) {
        progress.adds = i < legs;
        const struct tier_leg *leg =
            &tiers->legs[stage->first + (progress.adds ? i : 2 * legs - 1 - i)];
        if (progress.round < leg_rounds(leg)) {
            progress.leg = leg;
            break;
        }
        progress.round -= leg_rounds(leg);
    }
    return progress;
}

static struct rounds tiers_rounds(const struct schedule *schedule, struct step at) {
    struct tier_progress progress = progress_at((const struct tiers *)schedule, at);
    if (!progress.leg)
        return (struct rounds){0};
    uint32_t messages = progress.leg->at_once ? progress.leg->members - 1 : 1;
    return (struct rounds){leg_rounds(progress.leg) - progress.round, messages, messages};
}

static void tiers_message(const struct schedule *schedule, struct step at, uint32_t index,
                          struct message *message) {
    const struct tiers *tiers = (const struct tiers *)schedule;
    const struct nccl_call *call = tiers->plan.call;
    struct tier_progress progress = progress_at(tiers, at);
    assert(progress.leg);
    uint64_t slice_bytes =
        even_part(call->piece_bytes, tiers->plan.base.collective.parts, progress.slice);
    struct lane_address to = {tiers_peer(tiers, progress.leg, at.chip, index + 1), at.lane};
    plan_address(&tiers->plan.base, at.chip, to, slice_bytes * progress.leg->block, message);
    if (tiers->in_switch && !progress.leg->remote)
        call_merge_in_switch(call, progress.adds, message);
}

static uint32_t tiers_own_piece(const struct collective *collective, uint32_t part, uint32_t chip) {
    (void)part;
    const struct tiers *tiers = (const struct tiers *)collective;
    return first_piece(tiers, tiers->leg_count, chip);
}

static uint32_t tiers_payload(const struct collective *collective, struct step at, uint32_t index,
                              struct payload payload[MAX_PAYLOADS]) {
    const struct tiers *tiers = (const struct tiers *)collective;
    struct tier_progress progress = progress_at(tiers, at);
    const struct tier_leg *leg = progress.leg;
    assert(leg);
    /* Of the member whose block this is: at once, the receiver's or its own; else as on a ring. */
    uint32_t offset =
        leg->at_once ? (index + 1) * progress.adds : leg->members - progress.round - progress.adds;
    uint32_t owner = tiers_peer(tiers, leg, at.chip, offset);
    payload[0] = (struct payload){progress.slice,
                                  first_piece(tiers, (uint32_t)(leg - tiers->legs) + 1, owner),
                                  leg->block, progress.adds};
    return 1;
}

static void add_leg(struct tiers *tiers, const struct digit *digits, uint32_t count, bool at_once,
                    bool remote) {
    struct tier_leg leg = {.first_digit = tiers->digits.count,
                           .digits = count,
                           .members = 1,
                           .at_once = at_once,
                           .remote = remote};
    for (uint32_t i = 0; i < count; i++) {
        digits_add(&tiers->digits, digits[i]);
        symmetry_turn(&tiers->plan.base.collective.schedule.symmetry, digits[i]);
        leg.members *= digits[i].size;
    }
    uint32_t before = tiers->leg_count ? tiers->legs[tiers->leg_count - 1].block
                                       : tiers->plan.base.collective.pieces;
    leg.block = before / leg.members;
    if (leg.members > 1)
        tiers->legs[tiers->leg_count++] = leg;
}

static void add_prime_rings(struct tiers *tiers, struct digit digit, bool remote) {
    struct digits primes = prime_digits(tiers->plan.call->input->machine->fabric, digit);
    for (uint32_t i = 0; i < primes.count; i++)
        add_leg(tiers, &primes.at[i], 1, false, remote);
}

static void add_local_legs(struct tiers *tiers) {
    const struct nccl_call *call = tiers->plan.call;
    const struct digits *local = &call->ranks.local;
    bool switched = call->system->node.wiring == NODE_SWITCH;
    if (tiers->in_switch || (!switched && !call->ring.uses_pcie)) {
        add_leg(tiers, local->at, local->count, true, false);
        return;
    }
    for (uint32_t i = 0; i < local->count; i++)
        if (call->system->node.wiring == NODE_PCIE)
            add_leg(tiers, &local->at[i], 1, false, false);
        else
            add_prime_rings(tiers, local->at[i], false);
}

static void add_stage(struct tiers *tiers, struct tier_stage stage) {
    if (stage.end > stage.first && (stage.scatters || stage.gathers))
        tiers->stages[tiers->stage_count++] = stage;
}

struct tiers *tiers_new(const struct nccl_call *call, bool in_switch) {
    static const struct schedule_ops ops = {plan_all_lanes, tiers_rounds, tiers_message,
                                            plan_involves};
    static const struct collective_data data = {NULL, tiers_own_piece, tiers_payload};
    struct tiers *tiers = call_new_plan(call, sizeof *tiers, &ops, &data);
    tiers->in_switch = tiers->plan.base.collective.reduces_in_switches = in_switch;
    tiers->plan.overhead = (struct wire_overhead){1, 1};
    add_local_legs(tiers);
    uint32_t local_legs = tiers->leg_count;
    for (uint32_t i = 0; i < call->ranks.remote.count; i++)
        add_prime_rings(tiers, call->ranks.remote.at[i], true);

    bool scatters = call->op != COLLECTIVE_ALL_GATHER;
    bool gathers = call->op != COLLECTIVE_REDUCE_SCATTER;
    add_stage(tiers, (struct tier_stage){0, local_legs, .scatters = scatters});
    add_stage(tiers, (struct tier_stage){local_legs, tiers->leg_count, scatters, gathers});
    add_stage(tiers, (struct tier_stage){0, local_legs, .gathers = gathers});
    tiers_set_slices(tiers, 1);
    return tiers;
}

void tiers_set_slices(struct tiers *tiers, uint32_t slices) {
    struct collective *collective = &tiers->plan.base.collective;
    struct schedule *schedule = &collective->schedule;
    collective->parts = slices;
    schedule->phases = slices + tiers->stage_count - 1;
    schedule->max_lanes = tiers->stage_count;
    schedule->messages_at_once =
        tiers->stage_count * (tiers->legs[0].at_once ? tiers->legs[0].members : 1);
    schedule->hops_per_chip = 0;
    for (const struct tier_leg *leg = tiers->legs; leg < tiers->legs + tiers->leg_count; leg++)
        schedule->hops_per_chip += (double)halves_of(collective->op) * slices * (leg->members - 1) *
                                   (leg->remote ? NETWORK_HOPS : LOCAL_HOPS);
}
