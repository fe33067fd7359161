/* estimate.h - a step's time by formula, for ranking layouts without simulating each. */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_ESTIMATE_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_ESTIMATE_H

#include "workloads/training/work.h"

/* Blind to faults and to links that several groups share. Infinite if a transfer is too big. */
double step_estimate_s(const struct step_work *work, const struct mesh *mesh,
                       struct planner *planner);

#endif
