/* sharing.h - shares resources max-min fairly among the flows that are under way.
 *
 * A flow moves on all its resources in step, except that a resource may *lag* behind it by its
 * slack, and catch up later. The flow ends when the last has. Each resource is fair to
 * connections, of which a flow may have more on one than on another. */
#ifndef PODSIM_SIM_FLOW_SHARING_H
#define PODSIM_SIM_FLOW_SHARING_H

#include "base/memory.h"

#include <stdint.h>

struct demand {
    double busy_ps; /* of the resource, for the whole flow; positive */
    double connections;
    uint32_t resource;
    float slack; /* a share of the flow */
};

struct flow_kind {
    double alone_ps;
    struct demand *demands; /* the first keeps it from going faster than alone, and has no slack */
    uint32_t demand_count;
};

/* The share of one flow that was moved in one interval, lags aside. */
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

/* The caller numbers flows, densely, and may use a number again once its flow has ended. */
void sharing_start(struct link_sharing *sharing, uint32_t number, uint32_t kind, int64_t now_ps);

/* When a rate may next change or a flow end; infinite if never. */
double sharing_next_ps(const struct link_sharing *sharing);

/* Go on to that time, and tell of each flow that ends then. `ended` starts no flow. */
void sharing_advance(struct link_sharing *sharing, void (*ended)(void *context, uint32_t flow),
                     void *context);

/* Find the rates, after all the starts and ends of one instant. */
void sharing_settle(struct link_sharing *sharing);

/* In no order, and an interval may recur. Past MAX_SAMPLE_ROWS in all, NULL. */
const progress_list *sharing_progress(const struct link_sharing *sharing, uint32_t kind);

#endif
