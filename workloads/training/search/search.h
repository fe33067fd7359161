/* search.h - the layouts of a job on a machine that are worth simulating.
 *
 * If no degree is given, all are tried, with the schedules and the partial recomputation that the
 * stack has, and the best in other placements too. If some are, the others are 1 and dp takes the
 * chips that remain. Either way an open micro-batch takes every value that could fit, and open
 * recomputation is the least that leaves room (footprint.h). */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_SEARCH_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_SEARCH_H

#include "topology/machine.h"
#include "workloads/training/footprint.h"

struct candidate {
    struct layout layout; /* with nothing left open */
    struct training_footprint footprint;
    double bound_s;    /* no simulated step is shorter */
    double estimate_s; /* see estimate.h; 0 if it does not fit */
    double compute_s;  /* the mean over stages */
    double transfers;  /* and passes, of all stages */
    double handicap;   /* a little above 1, and more the harder the layout is to run */
};

typedef LIST_OF(struct candidate) candidate_list;

/* A layout is left out if its bound reaches both the best estimate times `slack`, which is at least
 * 1, and `ceiling_s`; or `cutoff_s`, unless that is 0. A cutoff can leave the list empty. */
struct search_reach {
    double slack, ceiling_s, cutoff_s;

    /* Optional. Told how far the search has come, from 0 to 1. It stops the search by failing. */
    bool (*progress)(const void *context, double fraction, struct error *err);
    const void *context;
};

/* Fill `list` with layouts that leave room, by rising estimate. If none does, it gets the smallest
 * alone, which is the only one for which offloading to the host is tried. Fails if no layout is
 * valid, with the nearest that is. The caller frees the list in either case. */
bool training_candidates(const struct training_job *job, const struct machine *machine,
                         const struct layout *given, struct search_reach reach,
                         candidate_list *list, struct error *err);

/* The first of those. */
bool training_best_estimate(const struct training_job *job, const struct machine *machine,
                            const struct layout *given, struct candidate *best, struct error *err);

#endif
