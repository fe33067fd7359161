/* offers.h - the max-min fair rates of one instant.
 *
 * A resource offers each of its flows a rate, given what they can get elsewhere, and a flow takes
 * its least offer. Offers are revised until none changes (after Charny, Clark and Jain, 1995), so
 * work spreads only as far as a change is felt. Rates are shares of the whole flow, for each
 * picosecond. */
#ifndef PODSIM_SIM_FLOW_OFFERS_H
#define PODSIM_SIM_FLOW_OFFERS_H

#include "sim/flow/sharing.h"

#include <stdbool.h>

/* Rates and lags that differ by less than this share are the same, but for rounding. */
#define ROUNDING 1e-9

struct fluid_flow {
    const struct flow_kind *kind; /* NULL once only lags are left of it */
    LIST_OF(double) offers;       /* by demand */
    double least, next_least;     /* of those */
    uint32_t bottleneck;          /* the demand with the least */
    bool is_changed;

    uint32_t resources_left; /* that it is a user of */
    double left, rate;       /* as last settled */
    int64_t updated_ps;
    double due_ps; /* events for any other time are stale */
};

struct resource_user {
    uint32_t flow, demand;
    double busy_ps, connections;
    double wanted; /* while revising: the share of the resource that it could use */
    double slack, lag;
    double gain; /* the rate at which the lag falls */
};

struct resource {
    LIST_OF(struct resource_user) users;
    double share; /* for each connection that wants more; infinite if all are satisfied */
    int64_t updated_ps;
    double due_ps;
    uint32_t revisions;
    bool is_due, is_touched;
};

struct offer_board {
    LIST_OF(struct fluid_flow) flows;
    struct resource *resources;
    int64_t now_ps;
    LIST_OF(uint32_t) due;     /* resources to revise */
    LIST_OF(uint32_t) touched; /* those that were due in this instant; their lags are up to date */
    LIST_OF(uint32_t) changed; /* flows whose least offer moved */
};

void offers_make_due(struct offer_board *board, uint32_t number);    /* of a resource */
void offers_note_change(struct offer_board *board, uint32_t number); /* of a flow */

/* Until no resource is due. The caller empties `touched` and `changed`. */
void offers_revise(struct offer_board *board);

static inline bool rates_differ(double a, double b) {
    return a > b * (1 + ROUNDING) || b > a * (1 + ROUNDING);
}

static inline double user_fair_rate(const struct resource *resource,
                                    const struct resource_user *user) {
    return resource->share * user->connections / user->busy_ps;
}

#endif
