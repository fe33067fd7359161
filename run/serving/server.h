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

/* The stack's, but for what the question gives. */
struct batching_policy batching_policy_of(const struct serving_stack *stack,
                                          const struct serving_question *asked);

/* The chips wait for the host's part that is not hidden, and the longer of the two sets the pace of
 * the rest. Only the first stage plans, but each launches its own kernels. */
static inline double with_host_s(const struct host_costs *host, const struct deployment *deployment,
                                 const struct serving_step *step, uint32_t stage,
                                 struct stage_time time) {
    double plan_s = stage == 0 ? host->step_s + host->request_s * step->answered : 0;
    double beside_s = host->hidden * plan_s, chips_s = time.compute_s + time.transfer_s;
    if (step->tokens > host->graph_tokens && serving_step_has_prompts(step, deployment))
        beside_s += host->launch_s * deployment->stages[stage].kernels +
                    host->expert_launch_s * deployment->stages[stage].expert_layers;
    return (1 - host->hidden) * plan_s + (chips_s > beside_s ? chips_s : beside_s);
}

enum pool_role {
    POOL_MAIN,    /* decodes, and takes the prompts too unless there is a prefill pool */
    POOL_PREFILL, /* takes only prompts */
    POOLS
};

struct replica_pick {
    uint32_t replica;
    double weight; /* of each of its requests; over all the requests of a sample, about 1 */
};

/* The last four make it a sample: see sample.h. */
struct serving_pool {
    const struct deployment *deployment;
    struct step_times *times;
    uint32_t replicas;                /* in use; 0 if there is no such pool */
    uint32_t groups;                  /* in use in each */
    const struct replica_pick *picks; /* by replica in use; NULL if they are the first */
    double stretch;                   /* of its clock */
};

struct server {
    struct serving_pool pools[POOLS];
    const struct link_survey *links; /* of the whole, if it is split */
    double share;                    /* of the whole's requests, that it serves */
    struct batching_policy policy;
    enum fidelity fidelity; /* of all its simulations; never FIDELITY_AUTO */
    bool has_jitter;
};

static inline struct replica_pick pool_pick(const struct serving_pool *pool, uint32_t replica) {
    return pool->picks ? pool->picks[replica] : (struct replica_pick){replica, 1};
}

static inline double pool_group_share(const struct serving_pool *pool) {
    return (double)pool->groups / pool->deployment->groups;
}

/* Those in use. Cache c is group c / replicas of replica c % replicas. */
static inline uint32_t pool_caches(const struct serving_pool *pool) {
    return pool->replicas * pool->groups;
}

/* Its number in the whole deployment. */
static inline uint32_t pool_real_cache(const struct serving_pool *pool, uint32_t cache) {
    uint32_t group = cache / pool->replicas * pool->deployment->groups / pool->groups;
    return group * pool->deployment->replicas + pool_pick(pool, cache % pool->replicas).replica;
}

static inline bool server_is_sample(const struct server *server) {
    return server->share < 1;
}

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

/* By replica of the pool's whole deployment: the time of its slowest stage in that step. */
bool server_paces(const struct server *server, enum pool_role role, const struct serving_step *step,
                  double *paces_s, struct error *err);

/* Whether an empty KV cache of every pool holds such a request. */
bool server_holds(const struct server *server, uint32_t input_tokens, uint32_t output_tokens);

#endif
