/* server.h - a model deployed behind an engine, ready to be offered any load.
 *
 * Step times are kept as they come to be needed, so a search should open a server once for a
 * layout, and then try its loads and batch limits on it: see capacity.h. */
#ifndef PODSIM_RUN_SERVING_SERVER_H
#define PODSIM_RUN_SERVING_SERVER_H

#include "run/scenario/question.h"
#include "run/serving/step_times.h"

/* How the engine forms batches, and what it costs by itself. Limits are for each group. */
struct batching_policy {
    enum batching batching;
    uint32_t max_batch;     /* requests in one batch */
    uint32_t step_tokens;   /* in one continuous step, prompts and decodes together */
    double reserved_output; /* as in struct serving_stack */
    double accepted_tokens; /* that a decode gains in a step: 1 without speculation */
    double prefix_hit;      /* the share of each prompt that needs no computing */
    struct host_costs host;
};

enum pool_role {
    POOL_MAIN,    /* decodes, and takes the prompts too unless there is a prefill pool */
    POOL_PREFILL, /* takes only prompts */
    POOLS
};

struct serving_pool {
    const struct deployment *deployment;
    struct step_times *times;
    uint32_t replicas; /* in use: all, or fewer, spread evenly over the deployment; 0 if no pool */
};

struct server {
    struct serving_pool pools[POOLS];
    struct batching_policy policy;
    enum fidelity fidelity; /* of all its simulations; never FIDELITY_AUTO */
    bool is_healthy;        /* so that any replica can stand for all */
};

static inline bool server_is_split(const struct server *server) {
    return server->pools[POOL_PREFILL].replicas > 0;
}

static inline uint32_t server_pool_count(const struct server *server) {
    return server_is_split(server) ? POOLS : 1;
}

/* Deploy `job` on its whole machine, in the layout and the pools of the question. All but the step
 * times lives in `arena`. server_close() follows, after a failure too, if `server` was zeroed. */
bool server_open(struct server *server, struct arena *arena, const struct serving_job *job,
                 const struct question *question, const struct session *session, struct error *err);
void server_close(struct server *server);

/* Whether an empty KV cache of every pool holds such a request. */
bool server_holds(const struct server *server, uint32_t input_tokens, uint32_t output_tokens);

#endif
