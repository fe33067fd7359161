/* latency.h - what the requests of a run waited. */
#ifndef PODSIM_RUN_SERVING_LATENCY_H
#define PODSIM_RUN_SERVING_LATENCY_H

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
    TAIL_PERCENTILE = 99,
    PERCENTILES = 101
};

/* All NAN if no request has such a wait. A percentile is the least wait that at least that share
 * of the requests do not exceed. */
struct distribution {
    double mean_s;
    double percentile_s[PERCENTILES];
};

struct distribution wait_distribution(const struct service *service, const struct load *load,
                                      enum wait wait);

bool meets_targets(const struct service *service, const struct load *load,
                   struct latency_targets targets);

#endif
