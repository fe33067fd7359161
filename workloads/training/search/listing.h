/* listing.h - every valid layout that a wish allows. */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_LISTING_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_LISTING_H

#include "workloads/training/job.h"

enum {
    MAX_LAYOUTS = 2 * 1000 * 1000
};

/* Recomputation stays as wished. Layouts come in runs of equal tp, cp and ep, and within those in
 * runs of equal degrees, by rising micro-batch. The list is cut off at MAX_LAYOUTS.
 * The caller frees the array, which is NULL if there is none. */
struct layout *valid_layouts(const struct training_job *job, uint32_t chips,
                             const struct layout *wish, size_t *count);

#endif
