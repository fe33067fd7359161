#include "collectives/nccl/call.h"

#include "base/integers.h"

#include <math.h>
#include <stdlib.h>

/* Payloads, launches, steps within a node and the cap are those of NCCL 2.30's tuner
 * (src/graph/tuning.cc), the times relative to LL. Steps across nodes are fitted. */
const struct nccl_protocol nccl_protocols[PROTOCOL_COUNT] = {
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

struct node_probe probe_begin(const struct host *host) {
    return (struct node_probe){host, allocate(host->link_count, sizeof(double))};
}

/* Returns the latency. Fast links count as local, even on the way out. */
static double walk(struct node_probe *probe, uint32_t from, uint32_t chip, bool leaving,
                   bool remote, double bytes) {
    const struct host *host = probe->host;
    double latency_s = 0;
    while (from != (leaving ? NO_VERTEX : chip)) {
        const struct host_link *link = host_step(host, from, chip, leaving);
        struct link_demand *load =
            remote && !link->fast ? &probe->loads.network : &probe->loads.local;
        double link_bytes = probe->link_bytes[link - host->links] += bytes;
        load->busy_s = fmax(load->busy_s, link_bytes / link->rate_Bps);
        probe->loads.uses_pcie |= !remote && !link->fast;
        latency_s += link->cable.latency_s;
        from = link->to;
    }
    return latency_s;
}

void probe_send(struct node_probe *probe, uint32_t src, uint32_t dst, double bytes) {
    const struct host *host = probe->host;
    uint32_t chip = dst % host->plan.chips;
    bool remote = src / host->plan.chips != dst / host->plan.chips;
    double latency_s = walk(probe, src % host->plan.chips, chip, remote, remote, bytes);
    if (remote) {
        uint32_t adapter = host_vertex_serving(host, PART_NIC, chip);
        latency_s +=
            host->plan.system->nic.latency_s + walk(probe, adapter, chip, false, true, bytes);
    }
    struct link_demand *load = remote ? &probe->loads.network : &probe->loads.local;
    load->latency_s = fmax(load->latency_s, latency_s);
}

struct node_demand probe_end(struct node_probe *probe) {
    free(probe->link_bytes);
    return probe->loads;
}

static struct node_demand probe_rings(const struct nccl_call *call) {
    const struct rank_map *ranks = &call->ranks;
    uint32_t node = 0; /* the one with the fewest members has the fewest NICs at work */
    for (uint32_t other = 1; other < ranks->nodes && !ranks->regular; other++)
        if (rank_map_locals(ranks, ranks->sample, other) <
            rank_map_locals(ranks, ranks->sample, node))
            node = other;
    struct node_probe probe = probe_begin(call->host);
    for (uint32_t local = 0; local < rank_map_locals(ranks, ranks->sample, node); local++) {
        uint32_t chip = rank_map_chip(ranks, ranks->sample, node, local);
        for (uint32_t channel = 0; channel < call->channels.count; channel++)
            probe_send(&probe, chip, channel_next(&call->channels, ranks, chip, channel).chip,
                       1.0 / call->channels.count);
    }
    return probe_end(&probe);
}

const struct nccl_call *call_new(const struct plan_input *input) {
    const struct collective_request *request = input->request;
    struct nccl_call *call = arena_allocate(input->arena, 1, sizeof *call);
    *call = (struct nccl_call){.input = input,
                               .host = input->machine->host,
                               .system = input->machine->system,
                               .op = request->op,
                               .size_bytes = request->size_bytes,
                               .piece_bytes = divide_up(request->size_bytes, request->group.size)};
    call->ranks = rank_map_of(input->arena, input->machine, &request->group);
    call->channels = channels_for(input->arena, call->host, &call->ranks);
    call->ring = probe_rings(call);
    return call;
}

void *call_new_plan(const struct nccl_call *call, size_t bytes, const struct schedule_ops *ops,
                    const struct collective_data *data) {
    struct nccl_plan *plan = plan_new(call->input, bytes, ops, data);
    plan->call = call;
    return plan;
}

struct wire_overhead call_overhead(const struct nccl_call *call,
                                   const struct nccl_protocol *protocol,
                                   double network_efficiency) {
    struct wire_overhead overhead = {1 / protocol->payload,
                                     1 / (protocol->payload * network_efficiency)};
    if (protocol->network_cap_Bps > 0 && call->ranks.nodes > 1)
        overhead.network =
            fmax(overhead.network, 1 / (call->ring.network.busy_s * protocol->network_cap_Bps));
    return overhead;
}

double call_nvls_overhead(const struct nccl_call *call) {
    double own_share = 1.0 / min_u32(call->ranks.most, NVLS_BOARD_GPUS);
    return (1 + own_share) / call->system->nccl.nvls_efficiency;
}

/* A pipeline of k chunks loses a chunk's time, step_s / k, and a fixed time for each chunk. With
 * the best k, both grow as the square root of step_s. */
double call_start_s(const struct nccl_call *call, const struct nccl_protocol *protocol,
                    double step_s) {
    return call->system->collectives.launch_s + protocol->extra_launch_s +
           (protocol->pipelined ? sqrt(call->system->nccl.fill_s * step_s) : 0);
}

void call_finish_plan(struct nccl_plan *plan, enum algorithm algorithm, const char *protocol,
                      double software_s, double wire_s) {
    struct collective *collective = &plan->base.collective;
    collective->algorithm = algorithm_names[algorithm];
    collective->protocol = protocol;
    collective->schedule.launch_ps = ps_from_s(software_s);
    collective->estimate_s = plan->rating_s = software_s + wire_s;
    plan->base.costs =
        (struct library_costs){.inside.wire_excess = (float)(plan->overhead.local - 1),
                               .across.wire_excess = (float)(plan->overhead.network - 1)};
}

void call_merge_in_switch(const struct nccl_call *call, bool adds, struct message *message) {
    message->merge_kind = adds ? MERGE_LAST_LINK : MERGE_FIRST_LINK;
    message->merge = (uint16_t)(call->ranks.most - 1);
}
