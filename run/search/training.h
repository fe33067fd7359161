/* training.h - the layout of a training job, chosen by a contest of its candidates. */
#ifndef PODSIM_RUN_SEARCH_TRAINING_H
#define PODSIM_RUN_SEARCH_TRAINING_H

#include "run/search/contest.h"
#include "workloads/training/search/search.h"

/* Settle what the question leaves open of its layout, and fill in `tally`. It fails as
 * training_candidates() does, and when interrupted. */
bool training_choose(const struct session *session, const struct question *question,
                     const struct training_job *job, const struct machine *machine,
                     struct candidate *choice, struct search_tally *tally, struct error *err);

#endif
