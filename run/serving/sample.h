/* sample.h - a few replicas that stand for many, under a load that the router shares out.
 *
 * (1) The router keeps as many requests in each replica, so one serves in inverse proportion to its
 *     *pace*: the time of the same step. A sample gets its share of the load by that measure.
 * (2) Replicas are sorted by pace, and cut into strata that are finest where the slowest hundredth
 *     of the requests is served. Each stratum has a replica or more in the sample, whose requests
 *     are weighted to stand for all of its own. So a replica that a fault strikes stands for
 * itself. (3) In a pool that only decodes, some groups of a replica may stand for all. (4) No
 * whole number of prefill replicas has just the decode pool's share. The nearest has its clock
 * stretched until it does, and its waits are counted as on the true clock. */
#ifndef PODSIM_RUN_SERVING_SAMPLE_H
#define PODSIM_RUN_SERVING_SAMPLE_H

#include "run/serving/capacity.h"

/* Make `sample` a copy of `whole`, or if that halves the work a part of it, for a load that keeps
 * `in_progress` requests in the whole. It needs `arena` and `whole` to last. */
bool server_sample(struct server *sample, struct arena *arena, const struct server *whole,
                   const struct capacity *capacity, double in_progress, struct error *err);

#endif
