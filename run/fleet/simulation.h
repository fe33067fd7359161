/* simulation.h - months in the life of a pool of chips: an event loop over jobs and failures.
 *
 * (1) Chips fail independently, taken or not, unless they are down. A failure takes the chip's
 *     host down for the repair time and stops every job on that host.
 * (2) A stopped job loses its slice and all work since its last checkpoint, and waits ahead of
 *     the jobs that have never run. On its next slice it first spends the restart time.
 * (3) Jobs start in order of arrival. With backfill, a later one may start if that does not put
 *     off the first in the queue; the scheduler knows how long each job runs.
 * (4) Spare chips are kept free of new jobs, for stopped ones.
 *
 * Time is in seconds, as a double: these spans overflow the engine's picoseconds. */
#ifndef PODSIM_RUN_FLEET_SIMULATION_H
#define PODSIM_RUN_FLEET_SIMULATION_H

#include "run/cost/failures.h"
#include "run/fleet/jobs.h"
#include "run/fleet/occupancy.h"
#include "run/fleet/pool_allocator.h"
#include "run/session/session.h"

struct fleet_setup {
    struct pool_shape shape;
    struct reliability reliability;
    const struct job_list *jobs; /* each must fit in the pool beside the spares */
    uint32_t spare_chips;
    bool backfill;
    double duration_s;
    bool stop_when_done; /* with the last job, if that is sooner */
    uint64_t seed;
};

struct fleet_outcome {
    double time_s;
    uint64_t digest; /* of every start and stop */
    uint64_t failures, interruptions;
    size_t submitted, started, finished;
    double goodput;            /* kept work over the time since first starts, weighted by chips */
    double stalled;            /* the share of that time in which stopped jobs waited for a slice */
    double wait_s, wait_p95_s; /* for a first start; jobs still waiting count up to the end */
    struct occupancy occupancy;
};

/* The duration in which as many failures are to be expected as one run may have. */
double fleet_longest_s(const struct fleet_setup *setup);

/* Fails if the duration is longer than that, or when interrupted. */
bool fleet_simulate(const struct fleet_setup *setup, const struct session *session,
                    struct fleet_outcome *outcome, struct error *err);

#endif
