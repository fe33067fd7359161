/* capacity.h - what the requests of a run waited, and so how much a deployment can carry: at all,
 * and within targets. */
#ifndef PODSIM_RUN_SERVING_CAPACITY_H
#define PODSIM_RUN_SERVING_CAPACITY_H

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

struct distribution wait_distribution(const struct service *service,
                                      const struct offered_load *load, enum wait wait);

bool meets_targets(const struct service *service, const struct offered_load *load,
                   struct latency_targets targets);

/* What a request passes through where prompts have a pool of their own. */
enum service_part {
    PART_DECODE_POOL = POOL_MAIN,
    PART_PREFILL_POOL = POOL_PREFILL,
    PART_CACHE_LINKS,
    SERVICE_PARTS
};

struct capacity {
    double rate_per_s; /* at which a queue that never empties is served */
    double running;    /* the most requests that are then in progress, over all replicas */

    /* Of a split server: each part's rate by itself, and the part with the least. */
    double part_per_s[SERVICE_PARTS];
    enum service_part binding;
};

/* For `requests` repeated without end. Of many replicas, a few stand for all. */
bool capacity_measure(const struct server *server, const struct request_list *requests,
                      const struct session *session, struct capacity *capacity, struct error *err);

/* The highest mean rate, below `capacity_per_s` and to within 1%, at which `requests` meet the
 * targets when they are sped up or slowed down to it. 0 if there is none. They must not all
 * arrive at once. */
bool highest_rate(const struct server *server, const struct request_list *requests,
                  double mean_rate_per_s, double capacity_per_s, struct latency_targets targets,
                  const struct session *session, double *rate_per_s, struct error *err);

#endif
