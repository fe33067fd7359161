/* ring.c - NCCL's parallel rings, one for each channel.
 *
 *   steps = n - 1, or twice that in an all-reduce;  time = steps x (latency + (S / n) / bandwidth)
 *
 * where the bandwidth is that of all channels together. A part is a channel's share of a piece, and
 * its pieces are numbered along that channel. */
#include "collectives/nccl/ring_path.h"
#include "collectives/patterns/pass.h"

#include <math.h>

struct ring {
    struct nccl_plan plan;
    uint32_t reducing_steps, steps;
    uint64_t part_bytes;
};

static struct rounds ring_rounds(const struct schedule *schedule, struct step at) {
    const struct ring *ring = (const struct ring *)schedule;
    return (struct rounds){ring->steps - at.round, 1, 1};
}

static void ring_message(const struct schedule *schedule, struct step at, uint32_t index,
                         struct message *message) {
    (void)index;
    const struct ring *ring = (const struct ring *)schedule;
    job_address(&ring->plan, at.chip, ring_next_stop(ring->plan.job, at), ring->part_bytes,
                message);
}

static uint64_t ring_part_bytes(const struct collective *collective, uint32_t part) {
    (void)part;
    return ((const struct ring *)collective)->part_bytes;
}

static uint32_t ring_own_piece(const struct collective *collective, uint32_t part, uint32_t chip) {
    return ring_place(((const struct ring *)collective)->plan.job, part, chip);
}

static uint32_t ring_cargo(const struct collective *collective, struct step at, uint32_t index,
                           struct cargo cargo[MAX_CARGOES]) {
    (void)index;
    const struct ring *ring = (const struct ring *)collective;
    uint32_t channel = ring_channel_at(ring->plan.job, at);
    struct pass pass = {PASS_ONE_WAY, collective->group.size, at.round < ring->reducing_steps};
    uint32_t round = pass.adds ? at.round : at.round - ring->reducing_steps;
    uint32_t piece = pass_block(pass, ring_own_piece(collective, channel, at.chip), 0, round);
    cargo[0] = (struct cargo){channel, piece, 1, pass.adds};
    return 1;
}

static const struct schedule_ops ring_ops = {plan_all_lanes, ring_rounds, ring_message,
                                             plan_involves};
static const struct collective_data ring_data = {ring_part_bytes, ring_own_piece, ring_cargo};

static void estimate(struct ring *ring, const struct protocol *protocol) {
    const struct job *job = ring->plan.job;
    struct stretch stretch = ring->plan.stretch;
    double step_s =
        (double)ring->part_bytes * job->channels.count *
        fmax(job->ring.local.busy_s * stretch.local, job->ring.network.busy_s * stretch.network);
    double busy_s = ring->steps * step_s, latency_s = ring_latency_s(job, ring->steps);
    /* While one channel waits for a message to cross, the others keep the NICs busy. */
    bool hides_latency = job->roster.nodes > 1 && job->channels.count > 1;
    job_finish_plan(&ring->plan, ALGORITHM_RING, protocol->name,
                    job_start_s(job, protocol, step_s) + ring_steps_s(job, protocol, ring->steps),
                    hides_latency ? fmax(busy_s, latency_s) : busy_s + latency_s);
}

struct nccl_plan *nccl_ring(const struct job *job, const struct protocol *protocol) {
    struct ring *ring = job_new_plan(job, sizeof *ring, &ring_ops, &ring_data);
    const struct channels *channels = &job->channels;
    uint32_t others = job->roster.group.size - 1;
    ring->reducing_steps = job->op == COLLECTIVE_ALL_GATHER ? 0 : others;
    ring->steps = job->op == COLLECTIVE_ALL_REDUCE ? 2 * others : others;
    ring->part_bytes = divide_up(job->piece_bytes, channels->count);
    ring->plan.stretch = job_stretch(job, protocol, job->system->nccl.network_efficiency);

    struct collective *collective = &ring->plan.base.collective;
    collective->parts = channels->count;
    double hops =
        LOCAL_HOPS + (job->roster.nodes > 1 ? (double)NETWORK_HOPS / job->roster.most : 0);
    collective->schedule.max_lanes = channels->count;
    collective->schedule.hops_per_chip = hops * ring->steps * channels->count;
    collective->schedule.messages_at_once = channels->count;
    bool locals_turn =
        channels->lanes_are_positions || (job->roster.nodes == 1 && !channels->member_at);
    roster_symmetry(&job->roster, locals_turn, true, &collective->schedule.symmetry);
    estimate(ring, protocol);
    return &ring->plan;
}
