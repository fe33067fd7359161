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
    SHARED_SLICES = 256,      /* at most: enough for the channels to share a link fairly */
    LEAST_SLICE_BYTES = 4096, /* smaller ones are not cut again */
};

static uint32_t ring_channel(const struct collective *collective, struct step at) {
    const struct nccl_call *call = ((const struct nccl_plan *)collective)->call;
    return channel_of_lane(call->channels, at.lane, rank_map_find(call->ranks, at.chip));
}

static struct lane_address ring_next(const struct collective *collective, struct step at) {
    const struct nccl_call *call = ((const struct nccl_plan *)collective)->call;
    return channel_next(call->channels, call->ranks, at.chip, ring_channel(collective, at));
}

static uint32_t ring_position(const struct collective *collective, uint32_t channel,
                              uint32_t chip) {
    const struct nccl_call *call = ((const struct nccl_plan *)collective)->call;
    struct rank_position where = rank_map_find(call->ranks, chip);
    return where.before + channel_position(call->channels, channel, where);
}

/* Of the steps that a piece takes round a ring, the share that goes from one node to the next. */
static double crossing_share(const struct nccl_call *call) {
    return call->ranks->nodes > 1 ? (double)call->ranks->nodes / call->ranks->group.size : 0;
}

/* A piece meets the delays along its own chain of steps. But at every step some channel is on the
 * network, and a server's proxy thread must serve it. */
static double ring_steps_s(const struct nccl_call *call, const struct nccl_protocol *protocol,
                           uint32_t steps) {
    const struct system *system = call->system;
    double crossings = crossing_share(call);
    double chain_s = crossings * call_crossing_s(call, protocol) +
                     (1 - crossings) * system->collectives.step_s * protocol->steps;
    double proxy_s =
        fmin(1, crossings * BOARD_GPUS) * system->nccl.network_step_s * protocol->proxy_steps;
    return steps * fmax(chain_s, proxy_s);
}

/* A ring leaves each leaf and pod once, however many of its nodes are there. */
static double crossing_latency_s(const struct nccl_call *call) {
    const struct communicator *communicator = call->communicator;
    double latency_s = call->ring->network_path.latency_s;
    for (uint32_t i = 0; i < communicator->tier_count; i++)
        latency_s += communicator->tiers[i].added_latency_s / communicator->tiers[i].nodes;
    return latency_s;
}

static double ring_latency_s(const struct nccl_call *call, uint32_t steps) {
    double crossings = crossing_share(call);
    return steps * (crossings * crossing_latency_s(call) +
                    (1 - crossings) * call->ring->local_path.latency_s);
}

/* The time on the busiest link when the channels between them pass on `bytes`. */
static double busy_s(const struct nccl_plan *plan, double bytes) {
    const struct communicator *communicator = plan->call->communicator;
    double s_per_byte = fmax(demand_busy_s(&communicator->ring, plan->overhead),
                             communicator->ring_trunk_s_per_byte * plan->overhead.network);
    for (uint32_t i = 0; i < communicator->tier_count; i++)
        s_per_byte = fmax(s_per_byte, communicator->tiers[i].s_per_byte * plan->overhead.network);
    return bytes * s_per_byte;
}

static void plan_broadcast(struct nccl_plan *plan, const struct nccl_protocol *protocol) {
    const struct nccl_call *call = plan->call;
    struct collective *collective = &plan->base.collective;
    uint32_t channels = call->channels->count, steps = call->ranks->group.size - 1, slices = 1;
    while (channels > 1 && slices < SHARED_SLICES &&
           divide_up(call->size_bytes, channels) / slices > LEAST_SLICE_BYTES)
        slices *= 2;
    collective->pieces = 1;
    collective->parts = channels * slices;
    collective->schedule.hops_per_chip = (LOCAL_HOPS + 1.0) * collective->parts;
    rank_map_symmetry(call->ranks, false, false, &collective->schedule.symmetry);
    double wire_s = busy_s(plan, (double)call->size_bytes);
    call_finish_plan(plan, ALGORITHM_RING, protocol->name,
                     call_start_s(call, protocol, wire_s / steps) +
                         ring_steps_s(call, protocol, steps) +
                         call_stall_s(call, protocol, (double)call->size_bytes, wire_s),
                     wire_s + ring_latency_s(call, steps));
}

/* A piece takes its steps one after another, and the busiest link takes all pieces so. While one
 * channel waits for a message to cross, the others keep that link busy. */
static double laps_s(const struct nccl_plan *plan, uint32_t steps, double step_bytes) {
    const struct nccl_call *call = plan->call;
    const struct node_demand *ring = call->ring;
    double crossings = crossing_share(call);
    /* With one GPU of each in a node, the groups that share a NIC all send at the same moments. */
    double crossing_s =
        call->ranks->most > 1 ? ring->network_path.s_per_byte : ring->network.busy_s;
    double s_per_byte = crossings * crossing_s * plan->overhead.network +
                        (1 - crossings) * ring->local_path.s_per_byte * plan->overhead.local;
    double chain_s =
        ring_latency_s(call, steps) + steps * s_per_byte * step_bytes / call->channels->count;
    return fmax(steps * busy_s(plan, step_bytes) + ring_latency_s(call, 1), chain_s);
}

static void plan_laps(struct nccl_plan *plan, const struct nccl_protocol *protocol) {
    const struct nccl_call *call = plan->call;
    const struct channels *channels = call->channels;
    const struct rank_map *ranks = call->ranks;
    struct collective *collective = &plan->base.collective;
    struct schedule *schedule = &collective->schedule;
    uint32_t steps = halves_of(call->op) * (ranks->group.size - 1);
    collective->parts = channels->count;
    schedule->hops_per_chip =
        (LOCAL_HOPS + NETWORK_HOPS * crossing_share(call)) * steps * channels->count;
    bool locals_cycle =
        channels->lanes_are_positions || (ranks->nodes == 1 && !channels->member_at);
    bool nodes_cycle = !channels->alternates || ranks->remote.at[0].size % 2 == 0;
    rank_map_symmetry(ranks, locals_cycle, nodes_cycle, &schedule->symmetry);
    if (channels->alternates && nodes_cycle)
        symmetry_pin(&schedule->symmetry, (struct coordinate){ranks->remote.at[0].stride, 2});

    double step_bytes = (double)equal_part_bytes(collective, 0) * channels->count;
    double wire_s = laps_s(plan, steps, step_bytes);
    double steps_s = ring_steps_s(call, protocol, steps);
    double flowing_s = fmax(0, wire_s - ring_latency_s(call, steps));
    call_finish_plan(plan, ALGORITHM_RING, protocol->name,
                     call_start_s(call, protocol, busy_s(plan, step_bytes)) +
                         call_stall_s(call, protocol, steps * step_bytes, flowing_s) +
                         (protocol->pipelined ? call_exposed_s(call, steps_s, wire_s) : steps_s),
                     wire_s);
}

struct nccl_plan *nccl_ring(const struct nccl_call *call, const struct nccl_protocol *protocol) {
    static const struct ring_order order = {
        {equal_part_bytes, ring_position, ring_payload}, ring_channel, ring_next};
    struct nccl_plan *plan = call_new_plan(call, sizeof *plan, &ring_schedule_ops, &order.data);
    plan->overhead = call_overhead(call, protocol);
    plan->base.collective.schedule.max_lanes = call->channels->count;
    plan->base.collective.schedule.messages_at_once = call->channels->count;
    (call->op == COLLECTIVE_BROADCAST ? plan_broadcast : plan_laps)(plan, protocol);
    return plan;
}
