/* coflows.h - a program's transfers, as the flow fidelity sees them.
 *
 * Transfers that run the same schedules on the same roles are one *pattern*, however often they
 * recur. A pattern falls into coflows. One begins when all its senders have entered it, waits out
 * its lead, and moves through its *stages*, each of which loads one set of links. Its senders are
 * then done, and its other receivers after its lag. */
#ifndef PODSIM_SIM_FLOW_COFLOWS_H
#define PODSIM_SIM_FLOW_COFLOWS_H

#include "sim/flow/flow.h"

#include <math.h>

/* Items `first` to `end` of some list. */
struct index_range {
    uint32_t first, end;
};

struct pattern_role {
    uint32_t role;
    const struct op *op;
};

struct transfer_pattern {
    uint32_t uses; /* tags */
    uint32_t stage_count;
    bool is_one_round; /* so that none of its messages waits for another */
    struct index_range roles, coflows;
};

enum coflow_shape {
    COFLOW_SEND,
    COFLOW_GROUP,
    COFLOW_PAIR, /* of a group that was taken apart */
};

struct coflow {
    enum coflow_shape shape;
    struct index_range senders, receivers; /* in `members`; a whole group has only senders */
    uint32_t first_stage;
    const struct schedule *schedule;
    double lead_ps, lag_ps;
    double wire_ps; /* from the first message to the last arrival, going by the routes alone */
};

struct link_load {
    uint32_t link;
    float busy_ps;
    float connections; /* each is one sender's use of one route, with a fair share of its own */
    uint64_t bytes;
};

struct coflow_stage {
    size_t first_load, load_count;
    double busy_ps; /* of the busiest link in each of its phases, added up */
};

struct coflows {
    struct engine *engine;
    struct index_range *chips_of_role; /* in `chips` */
    uint32_t *chips;                   /* those that do anything, role by role */
    uint32_t chip_count;
    uint32_t tag_count, *pattern_of_tag;
    LIST_OF(struct transfer_pattern) patterns;
    struct pattern_role *roles;
    LIST_OF(struct coflow) all;
    LIST_OF(uint32_t) members;
    LIST_OF(struct coflow_stage) stages;
    LIST_OF(struct link_load) loads;
    struct arena arena;
};

/* List the patterns and their coflows, with senders but without receivers or stages. */
void coflows_find(struct coflows *coflows, struct engine *engine);
void coflows_free(struct coflows *coflows);

/* Add receivers and stages, and count bytes and busy times into the engine (loads.c). */
enum flow_outcome coflows_load(struct coflows *coflows, struct error *err);

/* Set the leads of collectives (timing.c). */
enum flow_outcome coflows_time(struct coflows *coflows, struct error *err);

/* Tell the caller of progress; false, with the error, if it wants the run to end. */
bool flow_keeps_going(const struct engine *engine, double fraction, struct error *err);

/* Of the whole run's time, roughly, the share that goes to following routes. */
#define LOADING_SHARE 0.7

static inline const struct coflow_stage *coflow_stages(const struct coflows *coflows,
                                                       const struct coflow *coflow) {
    return coflows->stages.at + coflow->first_stage;
}

#endif
