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

/* Arrivals that can be had at any rate: a log that is sped up or slowed down, or made-up ones. */
struct open_load {
    struct request_list *requests; /* made-up ones may be made anew for each rate */
    double log_rate_per_s;         /* 0 if they are made up */
    size_t count;                  /* of made-up ones; 0 is enough for a steady state */
    double burstiness;
    uint64_t seed;
    struct latency_targets targets;
    const struct capacity *capacity;
    double left_out; /* the share of every rate that goes to replicas which are not simulated */
};

/* It is good until the next call. The same rate always gives the same load. */
struct offered_load open_load_at(const struct open_load *open, double rate_per_s);

/* A *round* is as many requests as are in progress at once. The start and the end of a run each
 * disturb about one, so a run of fewer than this many says little of the steady state. */
enum {
    LEAST_ROUNDS = 8
};

/* No less than a round at that rate, if the targets are met. */
double open_load_round(const struct open_load *open, double rate_per_s);

/* The highest mean rate, below the capacity and to within 1%, at which the load meets its targets.
 * 0 if there is none. A log's requests must not all arrive at once. */
bool highest_rate(const struct server *server, const struct open_load *open,
                  const struct session *session, double *rate_per_s, struct error *err);

/* No lower rate is tried, as a share of the capacity. */
#define LEAST_SHARE_OF_CAPACITY 1e-4

/* What a search's runs took, in the hops of chunks that take as long. */
struct service_tally {
    double work;
    uint32_t peak_running; /* in a replica, in the last run that met the targets */
};

void service_count(struct service_tally *tally, const struct service *service,
                   const struct server *server, const struct offered_load *load);
double capacity_work(const struct capacity *capacity, const struct server *server);

struct rate_hint {
    double rate_per_s;
    bool is_floor; /* a lower rate is of no interest, and counts as 0 */
};

/* As highest_rate(), in fewer runs if the hint is good. */
bool highest_rate_near(const struct server *server, const struct open_load *open,
                       struct rate_hint hint, const struct session *session, double *rate_per_s,
                       struct service_tally *tally, struct error *err);

#endif
