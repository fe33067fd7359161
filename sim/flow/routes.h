/* routes.h - follows each distinct message of a coflow along its route once, and counts it as often
 * as it is sent. */
#ifndef PODSIM_SIM_FLOW_ROUTES_H
#define PODSIM_SIM_FLOW_ROUTES_H

#include "sim/flow/coflows.h"

/* What a walk needs of a link, and what it has given the link, in one cache line. */
struct link_tally {
    _Alignas(CACHE_LINE_BYTES) double ps_per_byte;
    float latency_ps;

    /* Of the phase in hand. */
    uint64_t bytes;
    double wire_bytes; /* with the protocol's framing */
    float connections; /* 0 while the link is not listed */

    uint32_t place; /* among the loads of the stage in hand, if it is one of them */
    uint64_t all_bytes;
    double all_busy_ps;
};

enum {
    KNOWN_CONNECTIONS = 1024 /* so many that those of one sender seldom collide */
};

struct route_walker {
    struct coflows *coflows;
    struct engine *engine;
    struct link_tally *tallies;   /* by walker_tally() */
    uint32_t *far_ends;           /* likewise; apart, so that a walk need not wait for each tally */
    LIST_OF(uint32_t) listed;     /* the links that have a tally; whoever reads one clears it */
    const struct op **op_of_role; /* in the pattern in hand */
    int64_t *unread;              /* by chip: the messages sent to it, less those that it awaits */
    int64_t all_unread;
    uint64_t sender_serial, connections[KNOWN_CONNECTIONS];
    uint64_t work; /* messages since the caller was last told of progress */
    double progress,
        progress_of_coflow; /* shares of the run: before the coflow in hand, and its own */
    bool is_interrupted;
};

/* Of a phase, over its chips and lanes. */
struct phase_time {
    double latency_ps; /* the least of any message; infinite if there is none */
    double chains_ps;  /* the sum over lanes of their rounds, end to end */
    uint32_t lanes;    /* that send */
    uint32_t rounds;   /* the most of any lane */
};

struct route_walker walker_new(struct coflows *coflows);
void walker_free(struct route_walker *walker);

/* Make this the pattern in hand. */
void walker_take_up(struct route_walker *walker, const struct transfer_pattern *pattern);

/* Tally one message, and count it nowhere else. */
void walker_follow_message(struct route_walker *walker, struct step at,
                           const struct message *message);

/* Tally one phase, and list the receivers of a send. `uses` multiplies the labels' bytes. */
struct phase_time walker_follow_phase(struct route_walker *walker, struct coflow *coflow,
                                      uint32_t uses, uint32_t phase);

/* A group's links lie at powers of two from each other, and without gaps would share cache sets. */
static inline size_t tally_index(size_t link) {
    return link + link / 64 + link / 4096;
}

static inline struct link_tally *walker_tally(const struct route_walker *walker, size_t link) {
    return &walker->tallies[tally_index(link)];
}

static inline const struct op *walker_op_of(const struct route_walker *walker, uint32_t chip) {
    return walker->op_of_role[program_role_of(walker->engine->program, chip)];
}

#endif
