/* waits.h - what the requests of a run waited, each by its weight. */
#ifndef PODSIM_RUN_SERVING_WAITS_H
#define PODSIM_RUN_SERVING_WAITS_H

#include "run/serving/simulation.h"

enum wait {
    WAIT_QUEUE,       /* from arrival to admission */
    WAIT_FIRST_TOKEN, /* from arrival */
    WAIT_PER_TOKEN,   /* a request's mean gap after the first token; none if it has only one */
    WAIT_WHOLE,
    WAITS,
};

enum {
    MEDIAN = 50,
    PERCENTILES = 101
};

/* All NAN if no request has such a wait. A percentile is the least wait that at least that share
 * of the requests do not exceed. */
struct distribution {
    double mean_s;
    double percentile_s[PERCENTILES];
};

/* These give up when interrupted, so a caller must check for that before it shows their figures. */
struct distribution wait_distribution(const struct service *service,
                                      const struct offered_load *load, enum wait wait);

double wait_mean_s(const struct service *service, const struct offered_load *load, enum wait wait);

/* Each 99th percentile over its target: 0 where there is none, and infinite if the run gave up. */
struct target_use {
    double ttft, tpot;
};

struct target_use use_of_targets(const struct service *service, const struct offered_load *load,
                                 struct latency_targets targets);

static inline bool meets_targets(struct target_use use) {
    return use.ttft <= 1 && use.tpot <= 1;
}

#endif
