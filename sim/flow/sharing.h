/* sharing.h - shares resources max-min fairly among the flows that are under way.
 *
 * A flow moves on all its resources in step. Each resource is fair to connections, of which a flow
 * may have more on one than on another. A resource offers each of its flows a rate, given what
 * they can get elsewhere, and a flow takes its least offer. Offers are revised until none changes
 * (after Charny, Clark and Jain, 1995), so work spreads only as far as a change is felt. */
#ifndef PODSIM_SIM_FLOW_SHARING_H
#define PODSIM_SIM_FLOW_SHARING_H

#include "base/memory.h"

#include <stdint.h>

struct demand {
    double busy_ps; /* of the resource, for the whole flow; positive */
    double connections;
    uint32_t resource;
};

struct flow_kind {
    double alone_ps;
    struct demand *demands; /* the first keeps it from going faster than alone */
    uint32_t demand_count;
};

/* The share of one flow that was moved in one interval. */
struct flow_progress {
    int64_t interval;
    double share;
};

typedef LIST_OF(struct flow_progress) progress_list;

struct link_sharing;

/* With a positive `sample_ps`, it keeps what the flows of each kind move in each such interval. */
struct link_sharing *sharing_new(const struct flow_kind *kinds, size_t kind_count,
                                 uint32_t resource_count, int64_t sample_ps);
void sharing_free(struct link_sharing *sharing);

/* The caller numbers flows, densely, and may use a number again once its flow has stopped. */
void sharing_start(struct link_sharing *sharing, uint32_t number, uint32_t kind, int64_t now_ps);
void sharing_stop(struct link_sharing *sharing, uint32_t number, int64_t now_ps);

/* After the starts and stops of one instant: tell of each flow whose end has moved. */
void sharing_settle(struct link_sharing *sharing, int64_t now_ps,
                    void (*ends_at)(void *context, uint32_t flow, double end_ps), void *context);

/* In no order, and an interval may recur. Past MAX_SAMPLE_ROWS in all, NULL. */
const progress_list *sharing_progress(const struct link_sharing *sharing, uint32_t kind);

#endif
