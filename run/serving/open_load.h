/* open_load.h - requests that come at a rate, and the highest rate at which they meet their
 * targets. */
#ifndef PODSIM_RUN_SERVING_OPEN_LOAD_H
#define PODSIM_RUN_SERVING_OPEN_LOAD_H

#include "run/serving/capacity.h"

/* Arrivals that can be had at any rate: a log that is sped up or slowed down, or made-up ones. */
struct open_load {
    struct request_list *requests; /* made-up ones may be made anew for each rate */
    double log_rate_per_s;         /* 0 if they are made up */
    size_t count;                  /* of made-up ones; 0 is enough for a steady state */
    double burstiness;
    uint64_t seed;
    struct latency_targets targets;
    const struct capacity *capacity;
};

/* The server that is simulated for a rate, as in server_sample(), and its part of the load. Only
 * made-up requests of the default count are sampled. The load is good until the next call, and the
 * same rate always gives the same. */
bool open_load_at(const struct open_load *open, double rate_per_s, const struct server *whole,
                  struct arena *arena, struct server *simulated, struct offered_load *load,
                  struct error *err);

/* A *round* is as many requests as are in progress at once. The start and the end of a run each
 * disturb about one, so a run of fewer than this many says little of the steady state. */
enum {
    LEAST_ROUNDS = 8
};

/* No less than a round at that rate, if the targets are met. */
double open_load_round(const struct open_load *open, double rate_per_s);

/* No lower rate is tried, as a share of the capacity. */
#define LEAST_SHARE_OF_CAPACITY 1e-4

/* What a search's runs took, in the hops of chunks that take as long. */
struct service_tally {
    double work;
    double peak_batch; /* of a group, in the last run that met the targets */
};

/* Of a run that met the targets, or had none. */
double service_peak_batch(const struct service *service, const struct server *server);

void service_count(struct service_tally *tally, const struct service *service,
                   const struct server *server, const struct offered_load *load);
double capacity_work(const struct capacity *capacity);

struct rate_hint {
    double rate_per_s; /* to try first; INFINITY if there is none */
    bool is_floor;     /* a lower rate is of no interest, and counts as 0 */
};

/* Whether its count is given, and too few for a queue to settle at that rate. */
bool open_load_is_short(const struct open_load *open, double rate_per_s);

struct rate_finding {
    double rate_per_s;      /* 0 if there is none */
    struct service service; /* at that rate; to be freed after a failure too */
    struct service_tally tally;
};

/* The highest mean rate, below the capacity and to within 1%, at which the load meets its targets.
 * A log's requests must not all arrive at once. */
bool highest_rate(const struct server *server, const struct open_load *open, struct rate_hint hint,
                  const struct session *session, struct rate_finding *found, struct error *err);

#endif
