/* failures.h - what failures and checkpoints do to one job, in closed form.
 *
 * The job works for an interval t, saves for c, and repeats. Failures come at random, one every M
 * on average; each loses all since the last save and costs a restart R, which can itself fail.
 * An interval then takes M e^(R/M) (e^((t+c)/M) - 1) on average (Daly, 2006). */
#ifndef PODSIM_RUN_COST_FAILURES_H
#define PODSIM_RUN_COST_FAILURES_H

#include "hardware/system.h"
#include "run/scenario/scenario.h"

struct reliability {
    double chip_mtbf_s; /* INFINITY if chips never fail */
    double repair_s, checkpoint_s, restart_s;
    double interval_s; /* of work between checkpoints; 0 for the best */
};

/* By --mtbf, --repair and their like, or else the system's own. */
struct reliability reliability_of(const struct system *system, const struct scenario *scenario);

/* The one asked for, or the one of most goodput: INFINITY if chips never fail. */
double checkpoint_interval_s(const struct reliability *reliability, uint32_t chips);

/* Work and the checkpoints within it, if nothing fails. None follows the last interval. */
double time_with_checkpoints_s(double work_s, double interval_s, double checkpoint_s);

struct finish {
    double mean_s, median_s, p95_s; /* INFINITY if the job can make no headway */
    double failures;                /* expected */
    double interval_s;
};

/* When `work_s` on `chips` is done, with a spare always at hand. The mean is exact; the
 * percentiles come from the chance of no failure and a gamma curve with the delay's exact mean
 * and variance. */
struct finish finish_with_failures(const struct reliability *reliability, uint32_t chips,
                                   double work_s);

#endif
