/* refusal.h - why a wish allows no layout, and what would mend it. */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_REFUSAL_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_REFUSAL_H

#include "workloads/training/job.h"

/* Set `err` to the reason, with a batch that suits the wish and the nearest valid layout. */
void explain_refusal(const struct training_job *job, uint32_t chips, const struct layout *wish,
                     struct error *err);

#endif
