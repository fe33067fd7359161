/* pat.c - PAT (generic/pat.c) as NCCL runs it, with the figures of its tuner. */
#include "collectives/generic/generic.h"
#include "collectives/nccl/call.h"

#include <math.h>

#define PAT_EFFICIENCY 0.75 /* of the links' payload rate */
#define PAT_RANK_S 2.8e-6   /* its kernel still takes the pieces one at a time */

/* When every member sends one byte to the one `distance` ranks on. */
static struct link_demand shift_demand(const struct nccl_plan *plan, uint32_t distance) {
    const struct communicator *communicator = plan->call->communicator;
    const struct machine *machine = communicator->machine;
    const struct rank_map *ranks = &communicator->ranks;
    uint32_t node_chips = machine->host->plan.chips;
    uint32_t first = ranks->sample - ranks->sample % node_chips;
    struct node_probe probe = probe_begin(machine->host);
    for (uint32_t chip = first; chip < first + node_chips; chip++)
        if (rank_map_has(ranks, chip, machine->chips))
            probe_send(&probe, chip, group_next(&ranks->group, chip, distance), 1);
    struct node_demand node = probe_end(&probe);

    double locals = (double)ranks->group.size / ranks->nodes;
    double nodes_away = min_u32(distance, ranks->group.size - distance) / locals;
    struct link_demand demand = {demand_busy_s(&node, plan->overhead),
                                 fmax(node.local.latency_s, node.network.latency_s)};
    for (uint32_t i = 0; i < communicator->tier_count; i++) {
        const struct network_tier *tier = &communicator->tiers[i];
        double leaving = fmin(nodes_away, tier->nodes) * locals;
        demand.busy_s = fmax(demand.busy_s, leaving * tier->s_per_byte * plan->overhead.network);
        demand.latency_s += fmin(1, 2 * nodes_away / tier->nodes) * tier->added_latency_s;
    }
    return demand;
}

struct nccl_plan *nccl_pat(const struct nccl_call *call, const struct nccl_protocol *protocol) {
    struct nccl_plan *plan = (struct nccl_plan *)pat_new(call->input, sizeof *plan);
    plan->call = call;
    plan->overhead = (struct wire_overhead){1 / PAT_EFFICIENCY, 1 / PAT_EFFICIENCY};
    uint32_t members = call->ranks->group.size;
    double wire_s = 0, steps_s = members * PAT_RANK_S;
    for (uint32_t distance = 1; distance < members; distance *= 2) {
        struct link_demand demand = shift_demand(plan, distance);
        wire_s += demand.latency_s +
                  demand.busy_s * pat_pieces(members, distance) * (double)call->piece_bytes;
        /* The steps overlap, and each adds only about what one of LL would. */
        steps_s += call->ranks->nodes > 1 ? call_crossing_s(call, &nccl_protocols[PROTOCOL_LL])
                                          : call->system->collectives.step_s * protocol->steps;
    }
    call_finish_plan(plan, ALGORITHM_PAT, protocol->name,
                     call_start_s(call, protocol, call_piece_s(call)) +
                         call_exposed_s(call, steps_s, wire_s),
                     wire_s);
    return plan;
}
