/* trials.h - what better hardware or mending a fault would buy, each found by a run of its own. */
#ifndef PODSIM_ANALYSIS_EXPLAIN_TRIALS_H
#define PODSIM_ANALYSIS_EXPLAIN_TRIALS_H

#include "run/session/session.h"

/* The key by which such a run is judged: "time_s", but "latency_s" where the length of the run is
 * set by its load, and "goodput" for a fleet. */
const char *judging_key(const struct result *result);

/* Collective. `repeat` is a fresh result with its machine. Returns an array, the best trial first:
 *
 *   change    such as "double link bandwidth"
 *   options   those that make the change, as a command line has them
 *   KEY       the new value of the judging key
 *   speedup   above 1 where the change helps
 *
 * A change to hardware that the system lacks is listed without being run. The findings of faults
 * get what mending each buys, and are put in that order. A trial that fails is a warning. NULL if
 * interrupted. */
json_t *run_trials(struct session *session, const struct result *repeat, json_t *findings,
                   struct error *err);

#endif
