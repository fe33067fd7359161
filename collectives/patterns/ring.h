/* ring.h - the schedule of one-way rings, given the order of their members.
 *
 * There is a ring for each of the schedule's lanes, called a channel, and pieces are numbered along
 * it. A part is a channel's share of a piece. An all-reduce may take one phase or two.
 *
 * A broadcast has one piece, and streams each channel's parts from rank 0: the member d steps from
 * there passes on its channel's part k in round d + k. */
#ifndef PODSIM_COLLECTIVES_PATTERNS_RING_H
#define PODSIM_COLLECTIVES_PATTERNS_RING_H

#include "collectives/plan/algorithm.h"

/* A plan with ring_schedule_ops has this as its data. */
struct ring_order {
    struct collective_data data; /* its own_piece is a chip's position on that channel */
    uint32_t (*channel)(const struct collective *collective, struct step at); /* NULL for one */
    struct lane_address (*next)(const struct collective *collective, struct step at);
};

extern const struct schedule_ops ring_schedule_ops;

/* For the order's data. */
uint32_t ring_payload(const struct collective *collective, struct step at, uint32_t index,
                      struct payload payload[MAX_PAYLOADS]);

#endif
