#include "collectives/nccl/call.h"

#include "base/integers.h"

#include <math.h>

/* Payloads, launches, steps within a node and the cap are those of NCCL 2.30's tuner
 * (src/graph/tuning.cc), the times relative to LL. Steps across nodes are fitted. */
const struct protocol nccl_protocols[PROTOCOL_COUNT] = {
    [PROTOCOL_LL] = {.name = "LL",
                     .payload = 0.5,
                     .steps = 1,
                     .ring_steps = 1,
                     .tree_steps = 3.5,
                     .network_cap_Bps = 20.4e9},
    [PROTOCOL_LL128] = {.name = "LL128",
                        .payload = 120.0 / 128,
                        .extra_launch_s = 7.4e-6,
                        .steps = 1.9 / 0.6,
                        .ring_steps = 3,
                        .tree_steps = 10.5,
                        .pipelined = true,
                        .needs_fast_links = true},
    [PROTOCOL_SIMPLE] = {.name = "Simple",
                         .payload = 1,
                         .extra_launch_s = 1.8e-6,
                         .steps = 3.4 / 0.6,
                         .ring_steps = 3.6,
                         .tree_steps = 13,
                         .pipelined = true},
};

enum {
    NVLS_BOARD_GPUS = 8, /* on an HGX board */
};

static struct loads probe_rings(const struct job *job) {
    const struct roster *roster = &job->roster;
    uint32_t node = 0; /* the one with the fewest members has the fewest NICs at work */
    for (uint32_t other = 1; other < roster->nodes && !roster->regular; other++)
        if (roster_locals(roster, roster->sample, other) <
            roster_locals(roster, roster->sample, node))
            node = other;
    struct probe probe = probe_begin(job->cluster);
    for (uint32_t local = 0; local < roster_locals(roster, roster->sample, node); local++) {
        uint32_t chip = roster_chip(roster, roster->sample, node, local);
        for (uint32_t channel = 0; channel < job->channels.count; channel++)
            probe_send(&probe, chip, channel_next(&job->channels, roster, chip, channel).chip,
                       1.0 / job->channels.count);
    }
    return probe_end(&probe);
}

const struct job *job_new(const struct plan_input *input) {
    const struct collective_request *request = input->request;
    struct job *job = arena_allocate(input->arena, 1, sizeof *job);
    *job = (struct job){.input = input,
                        .cluster = (const struct cluster *)input->machine->wiring,
                        .system = input->machine->system,
                        .op = request->op,
                        .size_bytes = request->size_bytes,
                        .piece_bytes = divide_up(request->size_bytes, request->group.size)};
    job->roster = roster_of(input->arena, job->cluster, &request->group);
    job->channels = channels_for(input->arena, job->cluster, &job->roster);
    job->ring = probe_rings(job);
    return job;
}

void *job_new_plan(const struct job *job, size_t bytes, const struct schedule_ops *ops,
                   const struct collective_data *data) {
    struct nccl_plan *plan = plan_new(job->input, bytes, ops, data);
    plan->job = job;
    return plan;
}

struct stretch job_stretch(const struct job *job, const struct protocol *protocol,
                           double network_efficiency) {
    struct stretch stretch = {1 / protocol->payload, 1 / (protocol->payload * network_efficiency)};
    if (protocol->network_cap_Bps > 0 && job->roster.nodes > 1)
        stretch.network =
            fmax(stretch.network, 1 / (job->ring.network.busy_s * protocol->network_cap_Bps));
    return stretch;
}

double job_nvls_stretch(const struct job *job) {
    double own_share = 1.0 / min_u32(job->roster.most, NVLS_BOARD_GPUS);
    return (1 + own_share) / job->system->nccl.nvls_efficiency;
}

/* A pipeline of k chunks loses a chunk's time, step_s / k, and a fixed time for each chunk. With
 * the best k, both grow as the square root of step_s. */
double job_start_s(const struct job *job, const struct protocol *protocol, double step_s) {
    return job->system->collectives.launch_s + protocol->extra_launch_s +
           (protocol->pipelined ? sqrt(job->system->nccl.fill_s * step_s) : 0);
}

void job_finish_plan(struct nccl_plan *plan, enum algorithm algorithm, const char *protocol,
                     double software_s, double wire_s) {
    struct collective *collective = &plan->base.collective;
    collective->algorithm = algorithm_names[algorithm];
    collective->protocol = protocol;
    collective->schedule.launch_ps = ps_from_s(software_s);
    collective->estimate_s = plan->rating_s = software_s + wire_s;
    plan->base.costs = (struct costs){.inside.wire_excess = (float)(plan->stretch.local - 1),
                                      .across.wire_excess = (float)(plan->stretch.network - 1)};
}

void job_address(const struct nccl_plan *plan, uint32_t from, struct stop to, uint64_t bytes,
                 struct message *message) {
    *message = (struct message){.to = to.chip, .lane = to.lane, .bytes = bytes};
    plan_charge(&plan->base, from, false, message);
}

void job_merge_in_switch(const struct job *job, bool adds, struct message *message) {
    message->merge_kind = adds ? MERGE_LAST_LINK : MERGE_FIRST_LINK;
    message->merge = (uint16_t)(job->roster.most - 1);
}
