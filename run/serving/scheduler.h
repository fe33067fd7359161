/* scheduler.h - which requests the replicas of one pool admit, and what each step does for them.
 *
 * Each group of a replica has its own queue and KV cache. A replica has a *lane* for each pipeline
 * stage, so that all stages can be busy. A lane passes its own batch, which has a part in each
 * group, through the stages again and again.
 *
 * (1) A group admits in order of arrival, while its cache has room for the prompt, for the next
 *     step of all that decode, and for the policy's share of the tokens to come.
 * (2) A request's cache grows with its output. When the room runs out, the request that began
 *     decoding last is *preempted*: it loses its cache, goes to the head of the queue, and takes
 *     all that it has so far as its prompt.
 * (3) The step that ends a prompt gives one token, and each later one `accepted_tokens`.
 * (4) No work is done for each decoding request in a step: a batch keeps sums, and knows at which
 *     step the next of them ends or outgrows a window. */
#ifndef PODSIM_RUN_SERVING_SCHEDULER_H
#define PODSIM_RUN_SERVING_SCHEDULER_H

#include "run/serving/simulation.h"

/* A request from its arrival to its end. They are numbered from 1, and numbers are used again. */
struct serving_sequence {
    uint32_t request;
    uint32_t cache, lane;   /* of the pool that has it */
    uint32_t prefill_cache; /* that holds its prompt until the decode pool has fetched it */
    uint32_t prompt_tokens, left_tokens;
    bool was_preempted;

    /* Private. */
    uint32_t previous, next;    /* in the one list that it is in */
    uint32_t computed, advance; /* tokens of the prompt: so far, and in the present step */
    uint32_t span;              /* the first that its context has not outgrown */
    uint32_t version;           /* of its entry among the batch's milestones */
    uint64_t first_step;        /* of decoding, by the batch's count */
};

struct sequence_table {
    struct serving_sequence *at;
    size_t count, capacity;
};

/* Decoding steps that differ only in their contexts are taken together, as a *run*. */
struct step_run {
    struct serving_step first;
    double key_growth[MAX_SPANS]; /* from each step to the next */
    uint32_t steps;               /* 0 when there is nothing to do */
};

/* Cache c is group c / replicas of replica c % replicas, and lane l is of replica l / pp. */
struct scheduler {
    const struct deployment *deployment;
    struct prefix_caches *prefixes; /* NULL if this pool keeps none */
    uint32_t replicas, groups;
    uint32_t *pending; /* by replica: requests that would change a batch at its next step */

    /* For the caller to empty. After lane_plan(), the sequences whose caches the decode pool would
     * now fetch. After lane_advance(), those for which the pool has done its part. */
    LIST_OF(uint32_t) outbox;

    /* Private. */
    const struct serving_pool *pool;
    const struct batching_policy *policy;
    const struct offered_load *load;
    struct service *service;
    struct pool_service *stats;
    struct sequence_table *sequences;
    double group_weight; /* the groups that each stands for */
    bool only_prefills, fetches_caches;
    uint32_t *running; /* by replica */
    struct group_cache *caches;
    struct group_batch *batches; /* by lane, then by group */
};

/* It lives in `arena`. */
struct scheduler *scheduler_new(struct arena *arena, const struct server *server,
                                enum pool_role role, const struct offered_load *load,
                                struct sequence_table *sequences, struct service *service);

/* At the cache that the sequence names. */
void scheduler_enqueue(struct scheduler *scheduler, uint32_t sequence);

/* Admit what can be admitted at `now_s`, and plan the lane's next run. */
void lane_plan(struct scheduler *scheduler, uint32_t lane, double now_s, struct step_run *run);

/* The first `steps` of that run, which began at `start_s`, have ended at `now_s`. */
void lane_advance(struct scheduler *scheduler, uint32_t lane, uint32_t steps, double start_s,
                  double now_s);

/* The sequence's cache has left the prefill pool and is in the decode pool, which gives out its
 * first token. Returns whether that was its last. */
bool schedulers_hand_over(struct scheduler *prefill, struct scheduler *decode, uint32_t sequence,
                          double now_s);

#endif
