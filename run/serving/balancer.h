/* balancer.h - finds the replica with the fewest unfinished requests; of equals, the first. */
#ifndef PODSIM_RUN_SERVING_BALANCER_H
#define PODSIM_RUN_SERVING_BALANCER_H

#include "base/memory.h"

#include <stdint.h>

/* A tournament: node i holds the lesser of nodes 2i and 2i + 1, and replica r is node `leaves` + r.
 * An entry is a replica's load above its number. */
struct balancer {
    uint64_t *nodes;
    uint32_t leaves;
};

struct balancer balancer_new(struct arena *arena, uint32_t replicas);
void balancer_set_load(struct balancer *balancer, uint32_t replica, uint32_t load);

static inline uint32_t balancer_choose(const struct balancer *balancer) {
    return (uint32_t)balancer->nodes[1];
}

#endif
