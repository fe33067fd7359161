/* simulation.h - requests through a deployment, step by step. */
#ifndef PODSIM_RUN_SERVING_SIMULATION_H
#define PODSIM_RUN_SERVING_SIMULATION_H

#include "hardware/chip.h"
#include "run/scenario/question.h"
#include "run/serving/requests.h"
#include "run/serving/step_times.h"

/* How the serving software forms batches, and what it costs by itself. Limits are for each group of
 * the deployment. */
struct batching_policy {
    enum batching batching;
    uint32_t max_batch;   /* requests in one batch */
    uint32_t step_tokens; /* in one continuous step, prompts and decodes together */

    /* The host's work between steps, during which the chips wait. */
    double step_overhead_s;
    double prompt_overhead_s; /* more for a step with prompts, which replays no recorded graph */
};

struct server {
    const struct deployment *deployment;
    struct batching_policy policy;
    struct step_times *times;
    uint32_t replicas; /* in use: all, or fewer, spread evenly over the deployment */
    bool is_healthy;   /* so that any replica can stand for all */
};

/* Each request must fit in an empty KV cache. */
struct offered_load {
    const struct request *requests;
    size_t count;
    double time_scale;  /* multiplies the times of arrival; with 0 all are there at the start */
    size_t concurrency; /* if not 0, a closed loop: each request that ends sends the next */
    bool ends_at_last_arrival; /* leaving the last timings unfinished */
};

struct request_timing {
    double arrival_s, admitted_s, first_token_s, done_s;
};

struct service {
    struct request_timing *timings; /* by request */
    size_t count;
    double time_s;

    double compute_s, transfer_s; /* summed over every stage of every replica */
    double steps;
    struct serving_step step_sum;
    uint32_t peak_running;   /* requests that held KV cache at once, in one replica */
    double peak_cache_share; /* of the room for it, on the fullest chip */
};

/* Serve every request. `service` is to be freed in either case. */
bool service_simulate(struct service *service, const struct server *server,
                      const struct offered_load *load, const struct session *session,
                      struct error *err);
void service_free(struct service *service);

#endif
