/* cache_links.h - the links that KV caches cross on their way from the prefill pool.
 *
 * Every piece of a cache follows the fabric's own route, with its faults. A link serves the caches
 * in the order in which they set out, and a cache has arrived when its last link has carried it. */
#ifndef PODSIM_RUN_SERVING_CACHE_LINKS_H
#define PODSIM_RUN_SERVING_CACHE_LINKS_H

#include "workloads/inference/deployment.h"

struct cache_links;

/* All idle. They live in `arena`. */
struct cache_links *cache_links_new(struct arena *arena);

/* When a cache of `tokens` that sets out at `now_s` arrives. All moves are between the same two
 * deployments. */
double cache_links_carry(struct cache_links *links, struct cache_move move, uint64_t tokens,
                         double now_s);

/* When the last link will have carried all that it has been given. */
double cache_links_free_s(const struct cache_links *links);

#endif
