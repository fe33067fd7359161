/* algorithm.h - what an algorithm is given, and the helpers that all of them share.
 *
 * An algorithm is never asked about a group of one, or about a send and receive. */
#ifndef PODSIM_COLLECTIVES_PLAN_ALGORITHM_H
#define PODSIM_COLLECTIVES_PLAN_ALGORITHM_H

#include "collectives/plan/plan.h"
#include "collectives/plan/shape.h"
#include "sim/time.h"

struct message_costs {
    uint32_t delay_ps;
    float wire_excess;
};

/* What the collective library adds to the time on the wire. */
struct library_costs {
    int64_t launch_ps;
    struct message_costs inside, across; /* the slice or node, and the network between them */
    float adding_excess;                 /* more, for data that its receiver must add */
};

struct plan_input {
    const struct machine *machine;
    struct arena *arena;
    const struct collective_request *request;
    enum algorithm asked;
    struct shape shape;
    struct library_costs costs;
    void **group_memo; /* where the library may keep what serves all requests for this group */
};

/* The first member of each algorithm's own struct. */
struct plan {
    struct collective collective;
    struct shape shape;
    struct library_costs costs;
    uint32_t domain_chips; /* in one slice or node */
};

/* A zeroed struct of `bytes` that begins with a struct plan, filled in for one piece a member, one
 * part, one phase and one lane. */
void *plan_new(const struct plan_input *input, size_t bytes, const struct schedule_ops *ops,
               const struct collective_data *data);

/* For schedule_ops. */
uint32_t plan_all_lanes(const struct schedule *schedule, uint32_t chip, uint32_t phase);
bool plan_involves(const struct schedule *schedule, uint32_t chip, uint32_t other);

/* For collective_data: parts of one size, so that their rounds are alike. */
uint64_t equal_part_bytes(const struct collective *collective, uint32_t part);

/* Add the library's costs to a message whose receiver is set. */
void plan_charge(const struct plan *plan, uint32_t from, bool adds, struct message *message);

/* Where a message goes: a member, and its lane that awaits the message. */
struct lane_address {
    uint32_t chip, lane;
};

/* Start a message afresh, with the library's costs but none for adding. */
static inline void plan_address(const struct plan *plan, uint32_t from, struct lane_address to,
                                uint64_t bytes, struct message *message) {
    *message = (struct message){.to = to.chip, .lane = to.lane, .bytes = bytes};
    plan_charge(plan, from, false, message);
}

/* The estimated time of one step in which `bytes` go that far. */
double plan_step_s(const struct plan *plan, struct path_estimate path, double bytes);

/* An all-reduce is a reduce-scatter and then an all-gather; the others are one such half. */
static inline uint32_t halves_of(enum collective_op op) {
    return op == COLLECTIVE_ALL_REDUCE ? 2 : 1;
}

static inline bool half_adds(enum collective_op op, uint32_t half) {
    return op == COLLECTIVE_REDUCE_SCATTER || (op == COLLECTIVE_ALL_REDUCE && half == 0);
}

/* Whether the choice is left to the library. */
static inline bool is_automatic(enum algorithm algorithm) {
    return algorithm == ALGORITHM_AUTO || algorithm == ALGORITHM_NO_NVLS;
}

/* Fails, for `return refuse(...)`, with "--algorithm NAME cannot do this OP: <reason>". */
struct collective *refuse(const struct plan_input *input, const char *reason, struct error *err);

/* The time that an all-to-all of the whole buffer needs on the group's most loaded cut. */
double all_to_all_bound_s(const struct shape *shape, uint64_t size_bytes);

#endif
