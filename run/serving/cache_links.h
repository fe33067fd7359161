/* cache_links.h - the links that KV caches cross on their way from the prefill pool.
 *
 * Every piece of a cache follows the fabric's own route, with its faults. A link serves the caches
 * in the order in which they set out, and a cache has arrived when its last link has carried it.
 *
 * A sample of the replicas loads a shared link less than all do. So each of its caches keeps the
 * link for as many as it stands for there, the link's *crowding*, and waits count that much less.
 */
#ifndef PODSIM_RUN_SERVING_CACHE_LINKS_H
#define PODSIM_RUN_SERVING_CACHE_LINKS_H

#include "run/serving/server.h"

/* When the groups of both pools take turns, and each meets many of the other's. Times are for each
 * byte of a cache, and means over the caches. */
struct link_survey {
    const uint32_t *first_links;   /* by node, and one more: links are numbered node by node */
    double *busy_byte_s;           /* by link */
    double busiest_byte_s;         /* the most of those */
    double *replica_byte_s[POOLS]; /* by replica: of the slowest link of its own routes */
};

/* Of a split server, or of its sample. It lives in `arena`. */
const struct link_survey *cache_links_survey(struct arena *arena, const struct server *server);

/* The bytes of caches that can be moved in a second, beside pools that compute so many. A healthy
 * machine spreads them evenly. Faults can only lower that, but by less than on the slowest link. */
double cache_links_capacity_Bps(const struct server *server, const double computed_Bps[POOLS]);

struct cache_links;

/* All idle. They live in `arena`. */
struct cache_links *cache_links_new(struct arena *arena, const struct server *server);

/* When a cache of `bytes` that sets out at `now_s` arrives. The ends are numbered as the schedulers
 * number their caches. */
double cache_links_carry(struct cache_links *links, uint32_t from, uint32_t to, double bytes,
                         double now_s);

#endif
