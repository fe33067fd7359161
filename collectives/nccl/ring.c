/* ring.c - NCCL's parallel rings, one for each channel.
 *
 *   steps = n - 1, or twice that in an all-reduce;  time = steps x (latency + (S / n) / bandwidth)
 *   a broadcast, streamed from the root:            time = (n - 1) x latency + S / bandwidth
 *
 * where the bandwidth is that of all channels together. Where several share links, a broadcast cuts
 * each channel's share into slices, so that they interleave. */
#include "collectives/patterns/ring.h"

#include "collectives/nccl/call.h"

#include <math.h>

enum {
    SHARED_SLICES = 32,       /* at most: enough for the channels to share a link fairly */
    LEAST_SLICE_BYTES = 4096, /* smaller ones are not cut again */
};

static uint32_t ring_channel(const struct collective *collective, struct step at) {
    const struct nccl_call *call = ((const struct nccl_plan *)collective)->call;
    return channel_of_lane(&call->channels, at.lane, rank_map_find(&call->ranks, at.chip));
}

static struct lane_address ring_next(const struct collective *collective, struct step at) {
    const struct nccl_call *call = ((const struct nccl_plan *)collective)->call;
    return channel_next(&call->channels, &call->ranks, at.chip, ring_channel(collective, at));
}

static uint32_t ring_position(const struct collective *collective, uint32_t channel,
                              uint32_t chip) {
    const struct nccl_call *call = ((const struct nccl_plan *)collective)->call;
    struct rank_position where = rank_map_find(&call->ranks, chip);
    return where.before + channel_position(&call->channels, channel, where);
}

/* Across nodes some channel is on the network at every step, and holds the others back. */
static double ring_steps_s(const struct nccl_call *call, const struct nccl_protocol *protocol,
                           uint32_t steps) {
    return steps * (call->ranks.nodes > 1 ? call->system->nccl.network_step_s * protocol->ring_steps
                                          : call->system->collectives.step_s * protocol->steps);
}

static double ring_latency_s(const struct nccl_call *call, uint32_t steps) {
    double crossings =
        call->ranks.nodes > 1 ? (double)call->ranks.nodes / call->ranks.group.size : 0;
    return steps * (crossings * call->ring.network.latency_s +
                    (1 - crossings) * call->ring.local.latency_s);
}

/* The time on the busiest link when the channels between them pass on `bytes`. */
static double busy_s(const struct nccl_plan *plan, double bytes) {
    const struct node_demand *ring = &plan->call->ring;
    return bytes * fmax(ring->local.busy_s * plan->overhead.local,
                        ring->network.busy_s * plan->overhead.network);
}

static void plan_broadcast(struct nccl_plan *plan, const struct nccl_protocol *protocol) {
    const struct nccl_call *call = plan->call;
    struct collective *collective = &plan->base.collective;
    uint32_t channels = call->channels.count, steps = call->ranks.group.size - 1, slices = 1;
    while (channels > 1 && slices < SHARED_SLICES &&
           divide_up(call->size_bytes, channels) / slices > LEAST_SLICE_BYTES)
        slices *= 2;
    collective->pieces = 1;
    collective->parts = channels * slices;
    collective->schedule.hops_per_chip = (LOCAL_HOPS + 1.0) * collective->parts;
    rank_map_symmetry(&call->ranks, false, false, &collective->schedule.symmetry);
    double wire_s = busy_s(plan, (double)call->size_bytes);
    call_finish_plan(plan, ALGORITHM_RING, protocol->name,
                     call_start_s(call, protocol, wire_s / steps) +
                         ring_steps_s(call, protocol, steps),
                     wire_s + ring_latency_s(call, steps));
}

static void plan_laps(struct nccl_plan *plan, const struct nccl_protocol *protocol) {
    const struct nccl_call *call = plan->call;
    const struct channels *channels = &call->channels;
    struct collective *collective = &plan->base.collective;
    bool spans_nodes = call->ranks.nodes > 1;
    uint32_t steps = halves_of(call->op) * (call->ranks.group.size - 1);
    double hops = LOCAL_HOPS + (spans_nodes ? (double)NETWORK_HOPS / call->ranks.most : 0);
    collective->parts = channels->count;
    collective->schedule.hops_per_chip = hops * steps * channels->count;
    bool locals_cycle = channels->lanes_are_positions || (!spans_nodes && !channels->member_at);
    rank_map_symmetry(&call->ranks, locals_cycle, true, &collective->schedule.symmetry);

    double step_s = busy_s(plan, (double)ring_part_bytes(collective, 0) * channels->count);
    double wire_s = steps * step_s, latency_s = ring_latency_s(call, steps);
    /* While one channel waits for a message to cross, the others keep the NICs busy. */
    bool hides_latency = spans_nodes && channels->count > 1;
    call_finish_plan(plan, ALGORITHM_RING, protocol->name,
                     call_start_s(call, protocol, step_s) + ring_steps_s(call, protocol, steps),
                     hides_latency ? fmax(wire_s, latency_s) : wire_s + latency_s);
}

struct nccl_plan *nccl_ring(const struct nccl_call *call, const struct nccl_protocol *protocol) {
    static const struct ring_order order = {
        {ring_part_bytes, ring_position, ring_payload}, ring_channel, ring_next};
    struct nccl_plan *plan = call_new_plan(call, sizeof *plan, &ring_schedule_ops, &order.data);
    plan->overhead = call_overhead(call, protocol, call->system->nccl.network_efficiency);
    plan->base.collective.schedule.max_lanes = call->channels.count;
    plan->base.collective.schedule.messages_at_once = call->channels.count;
    (call->op == COLLECTIVE_BROADCAST ? plan_broadcast : plan_laps)(plan, protocol);
    return plan;
}
