/* transfer_bounds.h - the least time that the transfers of a training step take. */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_TRANSFER_BOUNDS_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_TRANSFER_BOUNDS_H

#include "workloads/training/work.h"

/* Times that no algorithm beats, on any member, for the transfers of a mesh. Groups that share
 * links slow each other only while they send at once. They can fall out of step, so that one sends
 * at the links' full rate while the other computes. So there are two bounds. */
struct transfer_bounds {
    double s_per_byte[GROUP_COUNT][COLLECTIVE_OP_COUNT]; /* while all groups send */
    double sharers[GROUP_COUNT]; /* how many times faster, at most, one is by itself */
};

void transfer_bounds_find(struct transfer_bounds *bounds, const struct mesh *mesh);

/* What the transfers of all groups take of their links' time. It bounds only a whole step's sum. */
static inline double transfer_load_s(const struct transfer_bounds *bounds,
                                     struct group_transfer transfer) {
    return (double)transfer.bytes * bounds->s_per_byte[transfer.group][transfer.op];
}

/* From the start of one group's transfer to its end. */
static inline double transfer_bound_s(const struct transfer_bounds *bounds,
                                      struct group_transfer transfer) {
    return transfer_load_s(bounds, transfer) / bounds->sharers[transfer.group];
}

#endif
