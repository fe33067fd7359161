/* scheduler.h - which requests a replica admits, and what each step does for them.
 *
 * A replica has a *lane* for each pipeline stage, so that all stages can be busy. A lane passes
 * its own batch through the stages again and again.
 *
 * (1) Requests are admitted in order of arrival.
 * (2) An admitted request holds KV cache for its whole input and output, so none is evicted.
 * (3) The step that ends a prompt gives the first token; each later one gives one more. */
#ifndef PODSIM_RUN_SERVING_SCHEDULER_H
#define PODSIM_RUN_SERVING_SCHEDULER_H

#include "run/serving/simulation.h"

/* A request in a lane. */
struct running_request {
    uint32_t request;
    uint32_t group;   /* of the deployment, whose chips hold its KV cache */
    uint32_t cached;  /* tokens that the model has passed over */
    uint32_t prompt;  /* at this many, the first token is out */
    uint32_t last;    /* and at this many, the last */
    uint32_t advance; /* tokens in each step of the present run */
};

/* Decoding steps that differ only in their contexts are taken together, as a *run*. */
struct step_run {
    struct serving_step first, growth; /* step i is first + i * growth */
    uint32_t steps;                    /* 0 when there is nothing to do */
};

struct batch_lane {
    struct running_request *members; /* in order of admission */
    size_t count, capacity;
};

struct replica {
    uint32_t waiting, running;
    uint32_t queue_head, queue_tail; /* meaningless while none is waiting */
    double *cache_bytes;             /* by group, then by stage */
};

/* What all replicas share. */
struct scheduler {
    const struct server *server;
    const struct request *requests;
    struct service *service;
    uint32_t *next_in_queue; /* by request */
    struct group_plan *plans;
};

struct scheduler scheduler_new(struct arena *arena, const struct server *server,
                               const struct request *requests, struct service *service);
struct replica replica_new(struct arena *arena, const struct deployment *deployment);

void replica_enqueue(struct scheduler *scheduler, struct replica *replica, uint32_t request);

/* Admit what can be admitted at `now_s`, and plan the lane's next run. */
struct step_run lane_plan(struct scheduler *scheduler, struct replica *replica,
                          struct batch_lane *lane, double now_s);

/* The first `steps` of that run have ended at `now_s`. Returns how many requests are done. */
uint32_t lane_advance(struct scheduler *scheduler, struct replica *replica, struct batch_lane *lane,
                      uint32_t steps, double now_s);

#endif
