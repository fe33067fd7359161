#include "run/serving/balancer.h"

static void replay_match(uint64_t *nodes, size_t node) {
    uint64_t left = nodes[2 * node], right = nodes[2 * node + 1];
    nodes[node] = left < right ? left : right;
}

struct balancer balancer_new(struct arena *arena, uint32_t replicas) {
    uint64_t *nodes = arena_allocate(arena, 2 * (size_t)replicas, sizeof *nodes);
    for (uint32_t replica = 0; replica < replicas; replica++)
        nodes[replicas + replica] = replica;
    for (size_t node = replicas; --node > 0;)
        replay_match(nodes, node);
    return (struct balancer){nodes, replicas};
}

void balancer_set_load(struct balancer *balancer, uint32_t replica, uint32_t load) {
    size_t node = balancer->leaves + replica;
    balancer->nodes[node] = (uint64_t)load << 32 | replica;
    while ((node /= 2) > 0)
        replay_match(balancer->nodes, node);
}
