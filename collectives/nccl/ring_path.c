#include "collectives/nccl/ring_path.h"

uint32_t ring_channel_at(const struct job *job, struct step at) {
    return channel_of_lane(&job->channels, at.lane, roster_seat(&job->roster, at.chip));
}

struct stop ring_next_stop(const struct job *job, struct step at) {
    return channel_next(&job->channels, &job->roster, at.chip, ring_channel_at(job, at));
}

uint32_t ring_place(const struct job *job, uint32_t channel, uint32_t chip) {
    struct seat seat = roster_seat(&job->roster, chip);
    return seat.before + channel_position(&job->channels, channel, seat);
}

/* Across nodes some channel is on the network at every step, and holds the others back. */
double ring_steps_s(const struct job *job, const struct protocol *protocol, uint32_t steps) {
    return steps * (job->roster.nodes > 1 ? job->system->nccl.network_step_s * protocol->ring_steps
                                          : job->system->collectives.step_s * protocol->steps);
}

double ring_latency_s(const struct job *job, uint32_t steps) {
    double crossings =
        job->roster.nodes > 1 ? (double)job->roster.nodes / job->roster.group.size : 0;
    return steps *
           (crossings * job->ring.network.latency_s + (1 - crossings) * job->ring.local.latency_s);
}
