/* listing.h - every valid layout that agrees with a given one. */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_LISTING_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_LISTING_H

#include "workloads/training/job.h"

enum {
    MAX_LAYOUTS = 2 * 1000 * 1000
};

/* Recomputation stays as given. Layouts come in runs of equal tp, cp and ep, and within those in
 * runs of equal degrees, by rising micro-batch. The list ends at MAX_LAYOUTS.
 * The caller frees the array, which is NULL if there is none. */
struct layout *valid_layouts(const struct training_job *job, uint32_t chips,
                             const struct layout *given, size_t *count);

/* Say why no layout is valid, with a batch that would suit and the nearest valid layout. */
void explain_refusal(const struct training_job *job, uint32_t chips, const struct layout *given,
                     struct error *err);

#endif
