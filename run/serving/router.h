/* router.h - sends each request of a pool to one of its KV caches: those of all groups of all
 * replicas. It takes the one with the fewest unfinished requests, unless another holds enough of
 * the prompt to be worth its longer queue. */
#ifndef PODSIM_RUN_SERVING_ROUTER_H
#define PODSIM_RUN_SERVING_ROUTER_H

#include "run/serving/requests.h"

struct request_router {
    /* A tournament: node i holds the lesser of nodes 2i and 2i + 1, and cache c is node
     * `caches` + c. An entry is a cache's load above its number. */
    uint64_t *nodes;
    uint32_t caches;

    struct prefix_caches *prefixes; /* may be NULL */
    uint32_t *matched_tokens;       /* by cache */
    uint32_t last_chosen;
};

struct request_router router_new(struct arena *arena, uint32_t caches,
                                 struct prefix_caches *prefixes);

/* The request counts as that cache's until router_note_done(). */
uint32_t router_choose(struct request_router *router, const struct request *request);
void router_note_done(struct request_router *router, uint32_t cache);

#endif
