/* ring_path.h - the channels closed into rings through all nodes, as ring.c and broadcast.c
 * follow them. */
#ifndef PODSIM_COLLECTIVES_NCCL_RING_PATH_H
#define PODSIM_COLLECTIVES_NCCL_RING_PATH_H

#include "collectives/nccl/call.h"

/* The channel that a lane runs, where it sends, and a chip's place along a channel. */
uint32_t ring_channel_at(const struct job *job, struct step at);
struct stop ring_next_stop(const struct job *job, struct step at);
uint32_t ring_place(const struct job *job, uint32_t channel, uint32_t chip);

/* What software spends on that many steps, and their latency on the wire. */
double ring_steps_s(const struct job *job, const struct protocol *protocol, uint32_t steps);
double ring_latency_s(const struct job *job, uint32_t steps);

#endif
