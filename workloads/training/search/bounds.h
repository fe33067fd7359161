/* bounds.h - times that no algorithm beats, on any member, for the exchanges of a mesh.
 *
 * Groups that share links slow each other only while they send at once. They can fall out of step,
 * so that one sends at the links' full rate while the other computes. So there are two bounds. */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_BOUNDS_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_BOUNDS_H

#include "workloads/training/mesh.h"

struct exchange_bounds {
    double s_per_byte[GROUP_COUNT][COLLECTIVE_OP_COUNT]; /* while all groups send */
    double sharers[GROUP_COUNT]; /* how many times faster, at most, one is by itself */
};

void exchange_bounds_find(struct exchange_bounds *bounds, const struct mesh *mesh);

/* What the exchanges of all groups take of their links' time. It bounds only a whole step's sum. */
static inline double exchange_load_s(const struct exchange_bounds *bounds,
                                     struct exchange exchange) {
    return (double)exchange.bytes * bounds->s_per_byte[exchange.group][exchange.op];
}

/* From the start of one group's exchange to its end. */
static inline double exchange_bound_s(const struct exchange_bounds *bounds,
                                      struct exchange exchange) {
    return exchange_load_s(bounds, exchange) / bounds->sharers[exchange.group];
}

#endif
