/* all_to_all.c - a send to every peer in one call. The library takes them in turn; PXN is in the
 * routes.
 *
 *   time = a delay for each peer + what leaves a GPU / (its NIC's rate x efficiency)
 *
 * Many senders meet at each receiver, and congestion control leaves the NICs idle for part of the
 * time: the more so, the more switches the flows cross. */
#include "collectives/generic/generic.h"
#include "collectives/nccl/call.h"

#include <math.h>

/* Of a link's payload rate, what a GPU reaches while it serves all its peers at once. Fitted. */
#define LOCAL_EFFICIENCY 0.955

static double network_overhead(const struct nccl_call *call) {
    const struct system *system = call->system;
    double doublings = log2(fmax(1, call->ranks->nodes / (system->network.switch_ports / 2.0)));
    return (1 + system->network.congestion * doublings) / system->nccl.all_to_all_efficiency;
}

static double wire_s(const struct nccl_call *call, struct wire_overhead overhead) {
    const struct communicator *communicator = call->communicator;
    const struct node_demand *node = communicator_all_to_all(call->communicator);
    double busy_s = demand_busy_s(node, overhead);
    double latency_s = fmax(node->local.latency_s, node->network.latency_s);
    double members = call->ranks->group.size, locals = members / call->ranks->nodes;
    /* Without PXN, what changes rails goes up to the spines even between neighbours. */
    if (call->ranks->nodes > 1 && !channels_hand_over(call->host)) {
        double rails = fmin(locals, call->host->plan.rails);
        double changing = (members - locals) * (1 - 1 / rails);
        double uplink_Bps = payload_Bps(&call->system->nic) * call->host->plan.nics_per_adapter /
                            call->host->plan.chips_per_adapter /
                            call->system->network.oversubscription;
        busy_s = fmax(busy_s, changing / uplink_Bps * overhead.network);
    }
    for (uint32_t i = 0; i < communicator->tier_count; i++) {
        const struct network_tier *tier = &communicator->tiers[i];
        double inside = tier->nodes * locals;
        busy_s = fmax(busy_s, inside * (members - inside) * tier->s_per_byte * overhead.network);
        latency_s += tier->added_latency_s;
    }
    return latency_s + busy_s * (double)call->piece_bytes;
}

struct collective *nccl_all_to_all(const struct nccl_call *call, struct error *err) {
    const struct system *system = call->system;
    const struct nccl_protocol *simple = &nccl_protocols[PROTOCOL_SIMPLE];
    uint32_t local_peers = call->ranks->most - 1;
    uint32_t remote_peers = call->ranks->group.size - call->ranks->most;
    double piece_s = 2 * call_piece_s(call); /* into the receiver's staging buffer, and out */
    double software_s = call_start_s(call, simple, piece_s) +
                        local_peers * system->collectives.step_s +
                        remote_peers * system->nccl.network_step_s +
                        (remote_peers ? call_crossing_s(call, simple) : 0);
    struct wire_overhead overhead = {1 / LOCAL_EFFICIENCY, network_overhead(call)};
    struct plan_input input = *call->input;
    input.costs = costs_of_overhead(overhead);
    input.costs.launch_ps = ps_from_s(software_s);
    struct collective *plan = plan_direct(&input, err);
    plan->protocol = simple->name;
    plan->estimate_s = software_s + wire_s(call, overhead);
    return plan;
}
