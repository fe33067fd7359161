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

/* One half of the collective, a scatter or a gather, of the whole buffer and without stretch. */
struct half {
    struct load local, network;
    uint32_t local_rounds, network_rounds;
};

static struct loads probe_leg(const struct tiers *tiers, const struct leg *leg) {
    const struct job *job = tiers->plan.job;
    struct probe probe = probe_begin(job->cluster);
    double bytes = (double)job->piece_bytes * leg->block;
    for (uint32_t local = 0; local < job->roster.most; local++) {
        uint32_t chip = roster_chip(&job->roster, job->roster.sample, 0, local);
        for (uint32_t offset = 1; offset < (leg->at_once ? leg->members : 2); offset++)
            probe_send(&probe, chip, tiers_peer(tiers, leg, chip, offset), bytes);
    }
    return probe_end(&probe);
}

static struct half measure_half(const struct tiers *tiers) {
    struct half half = {0};
    for (const struct leg *leg = tiers->legs; leg < tiers->legs + tiers->leg_count; leg++) {
        struct loads loads = probe_leg(tiers, leg);
        struct load round = leg->remote ? loads.network : loads.local;
        struct load *sum = leg->remote ? &half.network : &half.local;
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
        const struct stage *stage = &tiers->stages[i];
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
    struct stretch stretch = tiers->plan.stretch;
    return fmax(local_halves * half->local.busy_s * stretch.local / slices +
                    (local ? half->local.latency_s : 0),
                network *
                    (half->network.busy_s * stretch.network / slices + half->network.latency_s));
}

static double wire_s(const struct tiers *tiers, const struct half *half) {
    double total_s = 0;
    for (uint32_t phase = 0; phase < tiers->plan.base.collective.schedule.phases; phase++)
        total_s += phase_s(tiers, half, phase);
    return total_s;
}

/* Take the fewest slices that need no more than `enough_s`, or else the quickest number. */
static double choose_slices(struct tiers *tiers, const struct half *half, double enough_s) {
    uint32_t most = tiers->plan.job->input->request->frugal ? MAX_FRUGAL_SLICES : MAX_SLICES;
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
 * `stretch` of their messages. No link ever runs faster than its rate. */
static void pace(struct tiers *tiers, enum algorithm algorithm, const char *protocol,
                 struct stretch stretch, double total_s) {
    struct half half = measure_half(tiers);
    double launch_s = tiers->plan.job->system->collectives.launch_s, allowed_s = total_s - launch_s;
    double bare_s = choose_slices(tiers, &half, allowed_s);
    tiers->plan.stretch = stretch;
    double stretched_s = wire_s(tiers, &half);
    if (stretched_s > allowed_s) {
        double share = allowed_s > bare_s ? (allowed_s - bare_s) / (stretched_s - bare_s) : 0;
        tiers->plan.stretch =
            (struct stretch){1 + share * (stretch.local - 1), 1 + share * (stretch.network - 1)};
    }
    double time_s = wire_s(tiers, &half);
    job_finish_plan(&tiers->plan, algorithm, protocol, fmax(launch_s, total_s - time_s), time_s);
}

struct nccl_plan *nccl_stand_in(const struct nccl_plan *model) {
    const struct collective *collective = &model->base.collective;
    struct tiers *tiers = tiers_new(model->job, collective->reduces_in_switches);
    pace(tiers, ALGORITHM_HIERARCHICAL, collective->protocol, model->stretch,
         collective->estimate_s);
    tiers->plan.base.collective.paced_as = collective->algorithm;
    tiers->plan.base.collective.schedule.is_estimate = true;
    return &tiers->plan;
}

struct nccl_plan *nccl_nvls(const struct job *job, const struct protocol *protocol) {
    struct tiers *tiers = tiers_new(job, true);
    struct stretch stretch = {job_nvls_stretch(job), 1};
    double piece_s = job_piece_s(job);
    double busy_s =
        piece_s * job->roster.most *
        (job->op == COLLECTIVE_ALL_REDUCE ? stretch.local : 1 / job->system->nccl.nvls_efficiency);
    pace(tiers, ALGORITHM_NVLS, protocol->name, stretch,
         job_start_s(job, protocol, piece_s) + job->system->nccl.nvls_latency_s + busy_s);
    return &tiers->plan;
}

struct nccl_plan *nccl_hierarchical(const struct job *job, const struct protocol *protocol) {
    struct tiers *tiers = tiers_new(job, false);
    tiers->plan.stretch = job_stretch(job, protocol, 1);
    struct half half = measure_half(tiers);
    double steps_s = half.local_rounds * job->system->collectives.step_s * protocol->steps +
                     half.network_rounds * job->system->nccl.network_step_s * protocol->tree_steps;
    double start_s = job_start_s(job, protocol, job_piece_s(job));
    job_finish_plan(&tiers->plan, ALGORITHM_HIERARCHICAL, protocol->name,
                    start_s + halves_of(job->op) * steps_s, choose_slices(tiers, &half, 0));
    return &tiers->plan;
}
