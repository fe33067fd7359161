/* simulation.h - requests through a server, step by step. */
#ifndef PODSIM_RUN_SERVING_SIMULATION_H
#define PODSIM_RUN_SERVING_SIMULATION_H

#include "run/serving/requests.h"
#include "run/serving/server.h"

enum {
    TAIL_PERCENTILE = 99 /* to which targets apply */
};

/* Each request must fit in an empty KV cache. */
struct offered_load {
    const struct request *requests;
    size_t count;
    const struct prefix_tree *prefixes; /* of the requests; NULL or empty if they share none */
    double time_scale;  /* multiplies the times of arrival; with 0 all are there at the start */
    size_t concurrency; /* if not 0, a closed loop: each request that ends sends the next */

    /* Both leave the last timings unfinished. The second ends the run once more requests have
     * missed one of these targets than its 99th percentile allows. */
    bool ends_at_last_arrival;
    struct latency_targets gives_up_past;
};

struct request_timing {
    double arrival_s, admitted_s, first_token_s, done_s;
    double weight; /* 1, but in a sample */
};

/* Sums are weighted as requests are, but for the last. */
struct pool_service {
    double compute_s, transfer_s; /* summed over every stage of every replica */
    double steps;
    struct serving_step step_sum;
    uint32_t peak_running;   /* requests that held KV cache at once, in one replica */
    double peak_cache_bytes; /* on the fullest chip */
    double cache_byte_s;     /* on one chip of each group, summed over groups and time */
};

/* In whole tokens. Empty for a pool that took no step. */
struct serving_step pool_mean_step(const struct pool_service *service);

struct service {
    struct request_timing *timings; /* by request */
    size_t count;
    double time_s;
    bool gave_up;

    struct pool_service pools[POOLS];
    double preemptions;
    double hit_tokens;          /* of prompts, found in a cache when first admitted */
    double moved_bytes, move_s; /* of the KV caches that went from pool to pool, summed */
};

/* `service` is to be freed in either case. */
bool service_simulate(struct service *service, const struct server *server,
                      const struct offered_load *load, const struct session *session,
                      struct error *err);
void service_free(struct service *service);

#endif
