/* broadcast.c - NCCL's broadcast: each channel's share streams from the root along its ring.
 *
 *   time = (n - 1) x latency + S / bandwidth
 *
 * Where several channels share links, each is cut into slices so that they take turns. The member
 * d stops from the root passes on slice k in round d + k. */
#include "collectives/nccl/ring_path.h"
#include "collectives/patterns/spans.h"

#include <math.h>

enum {
    SHARED_SLICES = 32,       /* at most: enough for the channels to share a link fairly */
    LEAST_SLICE_BYTES = 4096, /* smaller ones are not cut again */
};

struct broadcast {
    struct nccl_plan plan;
    uint32_t slices;
    uint64_t slice_bytes;
};

static uint32_t stops_from_root(const struct job *job, struct step at) {
    const struct group *group = &job->roster.group;
    uint32_t channel = ring_channel_at(job, at), root = group_chip_at(group, at.chip, 0);
    return (ring_place(job, channel, at.chip) + group->size - ring_place(job, channel, root)) %
           group->size;
}

static struct rounds broadcast_rounds(const struct schedule *schedule, struct step at) {
    const struct broadcast *broadcast = (const struct broadcast *)schedule;
    return chain_rounds(stops_from_root(broadcast->plan.job, at),
                        broadcast->plan.base.collective.group.size, broadcast->slices, at.round);
}

static void broadcast_message(const struct schedule *schedule, struct step at, uint32_t index,
                              struct message *message) {
    (void)index;
    const struct broadcast *broadcast = (const struct broadcast *)schedule;
    job_address(&broadcast->plan, at.chip, ring_next_stop(broadcast->plan.job, at),
                broadcast->slice_bytes, message);
    message->streamed = true;
}

static uint64_t broadcast_part_bytes(const struct collective *collective, uint32_t part) {
    (void)part;
    return ((const struct broadcast *)collective)->slice_bytes;
}

static uint32_t broadcast_cargo(const struct collective *collective, struct step at, uint32_t index,
                                struct cargo cargo[MAX_CARGOES]) {
    (void)index;
    const struct broadcast *broadcast = (const struct broadcast *)collective;
    const struct job *job = broadcast->plan.job;
    uint32_t slice = at.round - stops_from_root(job, at);
    cargo[0] = (struct cargo){ring_channel_at(job, at) * broadcast->slices + slice, 0, 1, false};
    return 1;
}

static const struct schedule_ops broadcast_ops = {plan_all_lanes, broadcast_rounds,
                                                  broadcast_message, plan_involves};
static const struct collective_data broadcast_data = {broadcast_part_bytes, NULL, broadcast_cargo};

struct nccl_plan *nccl_broadcast(const struct job *job, const struct protocol *protocol) {
    struct broadcast *broadcast =
        job_new_plan(job, sizeof *broadcast, &broadcast_ops, &broadcast_data);
    uint32_t channels = job->channels.count, steps = job->roster.group.size - 1;
    uint64_t channel_bytes = divide_up(job->size_bytes, channels);
    broadcast->slices = 1;
    while (channels > 1 && broadcast->slices < SHARED_SLICES &&
           channel_bytes / broadcast->slices > LEAST_SLICE_BYTES)
        broadcast->slices *= 2;
    broadcast->slice_bytes = divide_up(channel_bytes, broadcast->slices);
    struct stretch stretch = broadcast->plan.stretch =
        job_stretch(job, protocol, job->system->nccl.network_efficiency);

    struct collective *collective = &broadcast->plan.base.collective;
    collective->pieces = 1;
    collective->parts = channels * broadcast->slices;
    collective->schedule.max_lanes = channels;
    collective->schedule.hops_per_chip = (LOCAL_HOPS + 1.0) * collective->parts;
    collective->schedule.messages_at_once = channels;
    roster_symmetry(&job->roster, false, false, &collective->schedule.symmetry);
    double busy_s = (double)job->size_bytes * fmax(job->ring.local.busy_s * stretch.local,
                                                   job->ring.network.busy_s * stretch.network);
    job_finish_plan(&broadcast->plan, ALGORITHM_RING, protocol->name,
                    job_start_s(job, protocol, busy_s / steps) + ring_steps_s(job, protocol, steps),
                    busy_s + ring_latency_s(job, steps));
    return &broadcast->plan;
}
