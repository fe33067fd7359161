/* cables.h - a link's statistics, shared out among the real cables that it stands for. */
#ifndef PODSIM_RUN_RESULT_CABLES_H
#define PODSIM_RUN_RESULT_CABLES_H

#include "sim/run.h"
#include "topology/machine.h"

struct cable_stats {
    const struct cable *cable;
    uint64_t bytes; /* over the cables of a link, they add up to exactly the link's */
    double busy_s, utilization, wait_s;
    uint64_t max_queue_bytes;
};

/* `time_ps` is the length of the run. */
void each_cable_stats(const struct machine *machine, const struct link_stats *link, int64_t time_ps,
                      void (*visit)(void *, const struct cable_stats *), void *context);

/* The same for one interval, with only `bytes` set. A cable's intervals add up to exactly its
 * bytes in the run. */
void each_cable_sample(const struct machine *machine, const struct link_sample *sample,
                       void (*visit)(void *, const struct cable_stats *), void *context);

#endif
