/* cables.h - a link's statistics, shared out among the real cables that it stands for. */
#ifndef PODSIM_RUN_RESULT_CABLES_H
#define PODSIM_RUN_RESULT_CABLES_H

#include "base/memory.h"
#include "sim/run.h"
#include "topology/machine.h"
#include "topology/wiring/wiring.h"

struct bundled_cable {
    struct wire wire;
    double faulted_Bps, bandwidth_Bps; /* before jitter, and after */
    uint64_t bytes;
};

/* The cables of one link. Start it zeroed, use it for any number of links, and free `cables.at`. */
struct bundle {
    LIST_OF(struct bundled_cable) cables;
    double faulted_Bps, bandwidth_Bps; /* of all */
    bool is_even;                      /* they are alike */
};

void bundle_load(struct bundle *bundle, const struct machine *machine, struct link_name link);

/* Give each cable its `bytes`, in proportion to bandwidth and adding up exactly. A larger total
 * gives no cable less. Like cables get the same, and the first of them one more.
 *
 * For unlike cables, returns the time such that each has its bandwidth times that, rounded down;
 * otherwise, or if there is no such time, NaN. */
double bundle_share(struct bundle *bundle, uint64_t bytes);

struct cable_stats {
    const struct cable *cable;
    uint64_t bytes;
    double utilization;
};

/* `time_ps` is the length of the run. */
void each_cable_stats(const struct machine *machine, const struct link_stats *link, int64_t time_ps,
                      void (*visit)(void *, const struct cable_stats *), void *context);

#endif
