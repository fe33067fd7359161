/* hierarchical.c - the algorithms that run as tiers (tiers.h), and how long they take.
 *
 * "hierarchical" is the pipeline as it stands. NVLS is the same within one node, with the switch
 * summing and copying. A *stand-in* replaces a flat ring or a tree, whose messages are too many for
 * a training step: it puts the same bytes through each NIC, and is paced to take the same time. */
#include "collectives/nccl/tiers.h"

#include <math.h>

/* More slices fill the pipeline sooner, but each takes its own hops. */
enum {
    MAX_SLICES = 32,
    MAX_FRUGAL_SLICES = 8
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
    for (uint32_t local = 0; local < call->ranks.most; local++) {
        uint32_t chip = rank_map_chip(&call->ranks, call->ranks.sample, 0, local);
        for (uint32_t offset = 1; offset < (leg->at_once ? leg->members : 2); offset++)
            probe_send(&probe, chip, tiers_peer(tiers, leg, chip, offset), bytes);
    }
    return probe_end(&probe);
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
    double total_s = 0;
    for (uint32_t phase = 0; phase < tiers->plan.base.collective.schedule.phases; phase++)
        total_s += phase_s(tiers, half, phase);
    return total_s;
}

/* Take the fewest slices that need no more than `enough_s`, or else the quickest number. */
static double choose_slices(struct tiers *tiers, const struct half *half, double enough_s) {
    uint32_t most = tiers->plan.call->input->request->frugal ? MAX_FRUGAL_SLICES : MAX_SLICES;
    uint32_t best = 1;
    double best_s = wire_s(tiers, half);
    for (uint32_t slices = 2; slices <= most && best_s > enough_s && tiers->stage_count > 1;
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
static void pace(struct tiers *tiers, enum algorithm algorithm, const char *protocol,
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

struct nccl_plan *nccl_stand_in(const struct nccl_plan *model) {
    const struct collective *collective = &model->base.collective;
    struct tiers *tiers = tiers_new(model->call, collective->reduces_in_switches);
    pace(tiers, ALGORITHM_HIERARCHICAL, collective->protocol, model->overhead,
         collective->estimate_s);
    tiers->plan.base.collective.paced_as = collective->algorithm;
    tiers->plan.base.collective.schedule.is_estimate = true;
    return &tiers->plan;
}

struct nccl_plan *nccl_nvls(const struct nccl_call *call, const struct nccl_protocol *protocol) {
    struct tiers *tiers = tiers_new(call, true);
    struct wire_overhead overhead = {call_nvls_overhead(call), 1};
    double piece_s = call_piece_s(call);
    double busy_s = piece_s * call->ranks.most *
                    (call->op == COLLECTIVE_ALL_REDUCE ? overhead.local
                                                       : 1 / call->system->nccl.nvls_efficiency);
    pace(tiers, ALGORITHM_NVLS, protocol->name, overhead,
         call_start_s(call, protocol, piece_s) + call->system->nccl.nvls_latency_s + busy_s);
    return &tiers->plan;
}

struct nccl_plan *nccl_hierarchical(const struct nccl_call *call,
                                    const struct nccl_protocol *protocol) {
    struct tiers *tiers = tiers_new(call, false);
    tiers->plan.overhead = call_overhead(call, protocol, 1);
    struct half half = measure_half(tiers);
    double steps_s = half.local_rounds * call->system->collectives.step_s * protocol->steps +
                     half.network_rounds * call->system->nccl.network_step_s * protocol->tree_steps;
    double start_s = call_start_s(call, protocol, call_piece_s(call));
    call_finish_plan(&tiers->plan, ALGORITHM_HIERARCHICAL, protocol->name,
                     start_s + halves_of(call->op) * steps_s, choose_slices(tiers, &half, 0));
    return &tiers->plan;
}
