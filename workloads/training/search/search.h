/* search.h - the valid layouts of a job on a machine, and the choice among them.
 *
 * If no degree is given, all are tried. If some are, the others are 1 and dp takes the
 * chips that remain. Either way an open micro-batch takes every value that could fit, and open
 * recomputation is the least that leaves room (footprint.h), since more is never faster. */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_SEARCH_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_SEARCH_H

#include "topology/machine.h"
#include "workloads/training/footprint.h"

struct candidate {
    struct layout layout; /* with nothing left open */
    struct training_footprint footprint;
    double bound_s; /* no simulated step is shorter; 0 if it does not fit */
};

/* Those that fit come first, by rising bound; then the others, by rising memory. Those that fit
 * without leaving room are listed only if none leaves any. The caller frees the array. NULL if
 * there is none: the message then gives the nearest valid layout. */
struct candidate *training_candidates(const struct training_job *job, const struct machine *machine,
                                      const struct layout *given, size_t *count, struct error *err);

struct planner;

/* About how long a candidate's step takes, by formula. One planner serves all the layouts of a
 * machine, and remembers their collectives. */
double training_estimate_s(struct planner *planner, const struct training_job *job,
                           const struct machine *machine, const struct layout *layout);

/* Told how far a search has come, from 0 to 1. It stops the search by failing. */
struct search_watcher {
    bool (*progress)(const void *context, double fraction, struct error *err);
    const void *context;
};

/* The candidate that leaves room and has the best estimate. If there is none, the smallest, which
 * is the only one for which offloading to the host is tried. `watcher` may be NULL. */
bool training_choose(const struct training_job *job, const struct machine *machine,
                     const struct layout *given, const struct search_watcher *watcher,
                     struct candidate *choice, struct error *err);

#endif
