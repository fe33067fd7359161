/* hierarchical.c - a collective as *tiers*: a pipeline of stages, each within nodes or between
 * them.
 *
 *   all-reduce      scatter in the node, all-reduce along each rail, gather in the node
 *   reduce-scatter  the first of these, and a scatter along each rail; all-gather the reverse
 *
 * The buffer is cut into slices, and in phase p stage s works on slice p - s, so that the NICs and
 * the node's links are busy together. A stage is a row of legs, each a scatter or a gather among
 * the members that differ in some coordinates: round a ring, or all at once. Between nodes there is
 * a ring for every prime factor of their number. That moves as many bytes as one long ring, in few
 * messages, and folds whatever else the program does.
 *
 * A part is a slice. A piece's number has a coordinate for each leg, the first highest.
 *
 * "hierarchical" is the pipeline as it stands. NVLS is the same within one node, with the switch
 * summing and copying.
 *
 * With SHARP the network's switches sum along each rail, and copy the sum back: every link of their
 * tree carries a slice once up and once down. A message from each node to the next, being a tour of
 * that tree, loads just those links, and a barrier after the last makes all wait for the slowest.
 */
#include "collectives/nccl/call.h"

#include <assert.h>
#include <math.h>

struct tier_leg {
    uint32_t first_coordinate, coordinates; /* in `coordinates` of the tiers */
    uint32_t members;
    uint32_t block; /* pieces in one message */
    bool at_once, remote;
    bool in_network; /* summed by SHARP: a leg that leaves the blocks as they are */
};

/* Legs `first` to `end` as a scatter, then back as a gather; either may be left out. */
struct tier_stage {
    uint32_t first, end;
    bool scatters, gathers;
};

enum {
    MAX_STAGES = 3,
    BARRIER_RADIX = 8, /* a member signals 7 others in each round */
};

struct tiers {
    struct nccl_plan plan;
    bool in_switch;
    struct coordinates coordinates;
    struct tier_leg legs[MAX_COORDINATES];
    struct tier_stage stages[MAX_STAGES];
    uint32_t leg_count, stage_count;
};

static uint32_t barrier_rounds(uint32_t members) {
    uint32_t rounds = 0;
    for (uint64_t reach = 1; reach < members; reach *= BARRIER_RADIX)
        rounds++;
    return rounds;
}

static uint32_t barrier_distance(uint32_t round) {
    uint32_t distance = 1;
    while (round--)
        distance *= BARRIER_RADIX;
    return distance;
}

static uint32_t leg_rounds(const struct tier_leg *leg) {
    return leg->at_once || leg->in_network ? 1 : leg->members - 1;
}

static struct coordinates coordinates_of_leg(const struct tiers *tiers,
                                             const struct tier_leg *leg) {
    struct coordinates coordinates = {0};
    for (uint32_t i = 0; i < leg->coordinates; i++)
        coordinates_add(&coordinates, tiers->coordinates.at[leg->first_coordinate + i]);
    return coordinates;
}

/* The member `offset` further along the leg. */
static uint32_t tiers_peer(const struct tiers *tiers, const struct tier_leg *leg, uint32_t chip,
                           uint32_t offset) {
    if (leg->in_network) {
        const struct coordinates *nodes = &tiers->plan.call->ranks->remote;
        return coordinates_with_index(nodes, chip,
                                      (coordinates_index(nodes, chip) + offset) % leg->members);
    }
    if (leg->coordinates == 1)
        return coordinate_shift(tiers->coordinates.at[leg->first_coordinate], chip, offset);
    struct coordinates coordinates = coordinates_of_leg(tiers, leg);
    return coordinates_shift(&coordinates, chip, offset);
}

static uint32_t place_on_leg(const struct tiers *tiers, const struct tier_leg *leg, uint32_t chip) {
    struct coordinates coordinates = coordinates_of_leg(tiers, leg);
    return coordinates_index(&coordinates, chip);
}

/* The first of the pieces that are left to `chip` after scattering along so many legs. */
static uint32_t first_piece(const struct tiers *tiers, uint32_t legs, uint32_t chip) {
    uint32_t piece = 0;
    for (const struct tier_leg *leg = tiers->legs; leg < tiers->legs + legs; leg++)
        piece += leg->in_network ? 0 : place_on_leg(tiers, leg, chip) * leg->block;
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
        bool ends_sum = leg->in_network && progress.slice + 1 == tiers->plan.base.collective.parts;
        if (progress.round < leg_rounds(leg) + (ends_sum ? barrier_rounds(leg->members) : 0)) {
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
    if (progress.leg->in_network && progress.round) {
        uint32_t signals = min_u32(BARRIER_RADIX - 1, (progress.leg->members - 1) /
                                                          barrier_distance(progress.round - 1));
        return (struct rounds){1, signals, signals};
    }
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
    uint32_t offset = index + 1;
    if (progress.leg->in_network && progress.round) {
        offset *= barrier_distance(progress.round - 1);
        slice_bytes = 0;
    }
    struct lane_address to = {tiers_peer(tiers, progress.leg, at.chip, offset), at.lane};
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
    if (leg->in_network) {
        payload[0] = (struct payload){progress.slice, first_piece(tiers, tiers->leg_count, at.chip),
                                      leg->block, .summed_in_network = true};
        return !progress.round;
    }
    /* Of the member whose block this is: at once, the receiver's or its own; else as on a ring. */
    uint32_t offset =
        leg->at_once ? (index + 1) * progress.adds : leg->members - progress.round - progress.adds;
    uint32_t owner = tiers_peer(tiers, leg, at.chip, offset);
    payload[0] = (struct payload){progress.slice,
                                  first_piece(tiers, (uint32_t)(leg - tiers->legs) + 1, owner),
                                  leg->block, progress.adds};
    return 1;
}

static void add_leg(struct tiers *tiers, const struct coordinate *coordinates, uint32_t count,
                    bool at_once, bool remote) {
    struct tier_leg leg = {.first_coordinate = tiers->coordinates.count,
                           .coordinates = count,
                           .members = 1,
                           .at_once = at_once,
                           .remote = remote};
    for (uint32_t i = 0; i < count; i++) {
        coordinates_add(&tiers->coordinates, coordinates[i]);
        symmetry_cycle(&tiers->plan.base.collective.schedule.symmetry, coordinates[i]);
        leg.members *= coordinates[i].size;
    }
    uint32_t before = tiers->leg_count ? tiers->legs[tiers->leg_count - 1].block
                                       : tiers->plan.base.collective.pieces;
    leg.block = before / leg.members;
    if (leg.members > 1)
        tiers->legs[tiers->leg_count++] = leg;
}

static void add_network_leg(struct tiers *tiers) {
    const struct rank_map *ranks = tiers->plan.call->ranks;
    struct group nodes = group_of_coordinates(&ranks->remote);
    group_cycle_ranks(&nodes, &tiers->plan.base.collective.schedule.symmetry);
    tiers->legs[tiers->leg_count++] = (struct tier_leg){
        .members = ranks->nodes, .block = ranks->nodes, .remote = true, .in_network = true};
    tiers->plan.base.collective.reduces_in_switches = true;
}

static void add_prime_rings(struct tiers *tiers, struct coordinate coordinate, bool remote) {
    struct coordinates primes =
        prime_coordinates(tiers->plan.call->input->machine->fabric, coordinate);
    for (uint32_t i = 0; i < primes.count; i++)
        add_leg(tiers, &primes.at[i], 1, false, remote);
}

static void add_local_legs(struct tiers *tiers) {
    const struct nccl_call *call = tiers->plan.call;
    const struct coordinates *local = &call->ranks->local;
    bool switched = call->system->node.wiring == NODE_SWITCH;
    if (tiers->in_switch || (!switched && !call->ring->uses_pcie)) {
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

static void tiers_set_slices(struct tiers *tiers, uint32_t slices) {
    struct collective *collective = &tiers->plan.base.collective;
    struct schedule *schedule = &collective->schedule;
    collective->parts = slices;
    schedule->phases = slices + tiers->stage_count - 1;
    schedule->max_lanes = tiers->stage_count;
    schedule->messages_at_once =
        tiers->stage_count * (tiers->legs[0].at_once ? tiers->legs[0].members : 1);
    schedule->hops_per_chip = 0;
    for (const struct tier_leg *leg = tiers->legs; leg < tiers->legs + tiers->leg_count; leg++)
        schedule->hops_per_chip +=
            slices * (leg->in_network ? 1.0 : halves_of(collective->op) * (leg->members - 1.0)) *
            (leg->remote ? NETWORK_HOPS : LOCAL_HOPS);
}

/* With one slice, no overhead and no name. The rank map must be regular. */
static struct tiers *tiers_new(const struct nccl_call *call, bool in_switch, bool in_network) {
    static const struct schedule_ops ops = {plan_all_lanes, tiers_rounds, tiers_message,
                                            plan_involves};
    static const struct collective_data data = {NULL, tiers_own_piece, tiers_payload};
    struct tiers *tiers = call_new_plan(call, sizeof *tiers, &ops, &data);
    tiers->in_switch = tiers->plan.base.collective.reduces_in_switches = in_switch;
    tiers->plan.overhead = (struct wire_overhead){1, 1};
    add_local_legs(tiers);
    uint32_t local_legs = tiers->leg_count;
    if (in_network)
        add_network_leg(tiers);
    for (uint32_t i = 0; !in_network && i < call->ranks->remote.count; i++)
        add_prime_rings(tiers, call->ranks->remote.at[i], true);

    bool scatters = call->op != COLLECTIVE_ALL_GATHER;
    bool gathers = call->op != COLLECTIVE_REDUCE_SCATTER;
    add_stage(tiers, (struct tier_stage){0, local_legs, .scatters = scatters});
    add_stage(tiers,
              (struct tier_stage){local_legs, tiers->leg_count, scatters, gathers && !in_network});
    add_stage(tiers, (struct tier_stage){0, local_legs, .gathers = gathers});
    tiers_set_slices(tiers, 1);
    return tiers;
}

/* More slices fill the pipeline sooner, but each takes its own hops. */
enum {
    MAX_SLICES = 32
};

/* One half of the collective, a scatter or a gather, of the whole buffer and without overhead. */
struct half {
    struct link_demand local, network;
    uint32_t local_rounds, network_rounds;
};

static struct node_demand probe_leg(const struct tiers *tiers, const struct tier_leg *leg) {
    const struct nccl_call *call = tiers->plan.call;
    struct node_probe probe = probe_begin(call->host);
    double bytes = (double)call->piece_bytes * leg->block;
    /* Through a switch, it is all one to which peers a member sends. */
    uint32_t peers = leg->at_once ? leg->members - 1 : 1;
    uint32_t chips = call->communicator->machine->chips;
    uint32_t probed = call->system->node.wiring == NODE_SWITCH ? 1 : peers;
    for (uint32_t chip = 0; chip < call->host->plan.chips; chip++)
        for (uint32_t offset = 1; offset <= probed && rank_map_has(call->ranks, chip, chips);
             offset++)
            probe_send(&probe, chip, tiers_peer(tiers, leg, chip, offset), bytes * peers / probed);
    struct node_demand demand = probe_end(&probe);
    for (uint32_t i = 0; leg->remote && i < call->communicator->tier_count; i++) {
        const struct network_tier *tier = &call->communicator->tiers[i];
        double leaving =
            leg->in_network ? 1 / tier->nodes : tiers_peer(tiers, leg, 0, 1) >= tier->block_chips;
        demand.network.busy_s = fmax(demand.network.busy_s, leaving * bytes / tier->rate_Bps);
        demand.network.latency_s += leaving * tier->added_latency_s;
    }
    return demand;
}

static struct half measure_half(const struct tiers *tiers) {
    struct half half = {0};
    for (const struct tier_leg *leg = tiers->legs; leg < tiers->legs + tiers->leg_count; leg++) {
        struct node_demand loads = probe_leg(tiers, leg);
        struct link_demand round = leg->remote ? loads.network : loads.local;
        struct link_demand *sum = leg->remote ? &half.network : &half.local;
        sum->busy_s += leg_rounds(leg) * round.busy_s;
        sum->latency_s += leg_rounds(leg) * round.latency_s;
        if (leg->remote)
            half.network_rounds += leg_rounds(leg);
        else
            half.local_rounds += leg_rounds(leg);
    }
    return half;
}

static double phase_s(const struct tiers *tiers, const struct half *half, uint32_t phase) {
    uint32_t slices = tiers->plan.base.collective.parts;
    uint32_t local = 0, network = 0; /* halves at work */
    for (uint32_t i = 0; i < tiers->stage_count; i++) {
        const struct tier_stage *stage = &tiers->stages[i];
        if (phase < i || phase - i >= slices)
            continue;
        if (tiers->legs[stage->first].remote)
            network += stage->scatters + stage->gathers;
        else
            local += stage->scatters + stage->gathers;
    }
    /* Through a switch that sums and copies, a scatter goes mostly up and a gather mostly down. */
    double local_halves =
        tiers->in_switch && local == 2 ? 1 + 1.0 / (tiers->legs[0].members - 1) : local;
    struct wire_overhead overhead = tiers->plan.overhead;
    return fmax(local_halves * half->local.busy_s * overhead.local / slices +
                    (local ? half->local.latency_s : 0),
                network *
                    (half->network.busy_s * overhead.network / slices + half->network.latency_s));
}

static double wire_s(const struct tiers *tiers, const struct half *half) {
    const struct tier_leg *last = &tiers->legs[tiers->leg_count - 1];
    double total_s = last->in_network ? barrier_rounds(last->members) * half->network.latency_s : 0;
    for (uint32_t phase = 0; phase < tiers->plan.base.collective.schedule.phases; phase++)
        total_s += phase_s(tiers, half, phase);
    return total_s;
}

/* Take the fewest slices that need no more than `enough_s`, or else the quickest number. */
static double choose_slices(struct tiers *tiers, const struct half *half, double enough_s) {
    uint32_t best = 1;
    double best_s = wire_s(tiers, half);
    for (uint32_t slices = 2; slices <= MAX_SLICES && best_s > enough_s && tiers->stage_count > 1;
         slices++) {
        tiers_set_slices(tiers, slices);
        double time_s = wire_s(tiers, half);
        if (time_s < best_s) {
            best_s = time_s;
            best = slices;
        }
    }
    tiers_set_slices(tiers, best);
    return best_s;
}

/* Make the tiers take `total_s`, of which at least `launch_s` is software's. The real library cuts
 * far finer slices than these, and what these lose to filling their pipeline is taken off the
 * `overhead` of their messages. No link ever runs faster than its rate. */
static void fit_slices(struct tiers *tiers, enum algorithm algorithm, const char *protocol,
                       struct wire_overhead overhead, double total_s) {
    struct half half = measure_half(tiers);
    double launch_s = tiers->plan.call->system->collectives.launch_s,
           allowed_s = total_s - launch_s;
    double bare_s = choose_slices(tiers, &half, allowed_s);
    tiers->plan.overhead = overhead;
    double framed_s = wire_s(tiers, &half);
    if (framed_s > allowed_s) {
        double share = allowed_s > bare_s ? (allowed_s - bare_s) / (framed_s - bare_s) : 0;
        tiers->plan.overhead = (struct wire_overhead){1 + share * (overhead.local - 1),
                                                      1 + share * (overhead.network - 1)};
    }
    double time_s = wire_s(tiers, &half);
    call_finish_plan(&tiers->plan, algorithm, protocol, fmax(launch_s, total_s - time_s), time_s);
}

struct nccl_plan *nccl_nvls(const struct nccl_call *call, const struct nccl_protocol *protocol) {
    struct tiers *tiers = tiers_new(call, true, false);
    struct wire_overhead overhead = {call_nvls_overhead(call), 1};
    double piece_s = call_piece_s(call);
    double busy_s = piece_s * call->ranks->most *
                    (call->op == COLLECTIVE_ALL_REDUCE ? overhead.local
                                                       : 1 / call->system->nccl.nvls_efficiency);
    fit_slices(tiers, ALGORITHM_NVLS, protocol->name, overhead,
               call_start_s(call, protocol, piece_s) + call->system->nccl.nvls_latency_s + busy_s);
    return &tiers->plan;
}

/* Of a NIC's payload rate, what SHARP reaches: 95% of the link on HDR InfiniBand
 * (doi:10.1007/978-3-030-50743-5_3), whose payload is 97.5%. */
#define SHARP_EFFICIENCY (0.95 / 0.975)

struct nccl_plan *nccl_sharp(const struct nccl_call *call, const struct nccl_protocol *protocol) {
    bool in_switch =
        call_has_nvls(call) && call->ranks->most > 1 && call->input->asked != ALGORITHM_NO_NVLS;
    struct tiers *tiers = tiers_new(call, in_switch, true);
    struct wire_overhead overhead = {in_switch ? call_nvls_overhead(call) : 1,
                                     1 / SHARP_EFFICIENCY};
    struct half half = measure_half(tiers);
    double locals = call->ranks->most;
    double local_s = half.local.busy_s * (in_switch ? locals / (locals - 1) : 2) * overhead.local;
    double steps_s =
        in_switch ? call->system->nccl.nvls_latency_s
                  : 2 * half.local_rounds * call->system->collectives.step_s * protocol->steps;
    fit_slices(tiers, ALGORITHM_SHARP, protocol->name, overhead,
               call_start_s(call, protocol, call_piece_s(call)) + steps_s +
                   call_crossing_s(call, protocol) +
                   fmax(local_s, half.network.busy_s * overhead.network));
    return &tiers->plan;
}

struct nccl_plan *nccl_hierarchical(const struct nccl_call *call,
                                    const struct nccl_protocol *protocol) {
    struct tiers *tiers = tiers_new(call, false, false);
    tiers->plan.overhead = (struct wire_overhead){1 / protocol->payload, 1 / protocol->payload};
    struct half half = measure_half(tiers);
    double steps_s = half.local_rounds * call->system->collectives.step_s * protocol->steps +
                     half.network_rounds * call_crossing_s(call, protocol);
    double start_s = call_start_s(call, protocol, call_piece_s(call));
    double time_s = choose_slices(tiers, &half, 0);
    double stall_s =
        call_stall_s(call, protocol, halves_of(call->op) * (double)call->size_bytes, time_s);
    call_finish_plan(&tiers->plan, ALGORITHM_HIERARCHICAL, protocol->name,
                     start_s + halves_of(call->op) * steps_s + stall_s, time_s);
    return &tiers->plan;
}
