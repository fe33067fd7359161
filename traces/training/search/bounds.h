/* bounds.h - times that no algorithm beats, on any member, for the exchanges of a mesh. */
#ifndef PODSIM_TRACES_TRAINING_SEARCH_BOUNDS_H
#define PODSIM_TRACES_TRAINING_SEARCH_BOUNDS_H

#include "traces/training/mesh.h"

struct exchange_bounds {
    double s_per_byte[GROUP_COUNT][COLLECTIVE_OP_COUNT];
};

void exchange_bounds_find(struct exchange_bounds *bounds, const struct mesh *mesh);

static inline double exchange_bound_s(const struct exchange_bounds *bounds,
                                      struct exchange exchange) {
    return (double)exchange.bytes * bounds->s_per_byte[exchange.group][exchange.op];
}

#endif
