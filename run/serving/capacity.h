/* capacity.h - what a deployment carries from a queue that never empties. */
#ifndef PODSIM_RUN_SERVING_CAPACITY_H
#define PODSIM_RUN_SERVING_CAPACITY_H

#include "run/serving/simulation.h"

/* What a request passes through where prompts have a pool of their own. */
enum service_part {
    PART_DECODE_POOL = POOL_MAIN,
    PART_PREFILL_POOL = POOL_PREFILL,
    PART_CACHE_LINKS,
    SERVICE_PARTS
};

struct capacity {
    double rate_per_s; /* at which a queue that never empties is served */
    double running;    /* the most requests that are then in progress, over all replicas */

    double stage_requests; /* that were simulated to find it: requests times stages */
    struct serving_step full_steps[POOLS]; /* the mean step of each pool by itself */

    /* Of a split server: each part's rate by itself, and the part with the least. */
    double part_per_s[SERVICE_PARTS];
    enum service_part binding;
    double sender_Bps; /* of KV cache, that a group of the prefill pool makes by itself */
};

/* For `requests` repeated without end. The quickest replica is measured, and the others follow
 * from their paces. */
bool capacity_measure(const struct server *server, const struct request_list *requests,
                      const struct session *session, struct capacity *capacity, struct error *err);

#endif
