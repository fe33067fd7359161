/* estimate.h - a step's time by formula, for ranking layouts without simulating each. */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_ESTIMATE_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_ESTIMATE_H

#include "workloads/training/work.h"

/* Times that no algorithm beats, on any member, for the transfers of a mesh. Groups that share
 * links slow each other only while they send at once. They can fall out of step, so that one sends
 * at the links' full rate while the other computes. So there are two bounds. */
struct transfer_bounds {
    double s_per_byte[GROUP_COUNT][COLLECTIVE_OP_COUNT]; /* while all groups send */
    double sharers[GROUP_COUNT]; /* how many times faster, at most, one is by itself */
};

void transfer_bounds_find(struct transfer_bounds *bounds, const struct mesh *mesh);

/* No simulation of the step is shorter. */
double step_bound_s(const struct step_work *work, const struct mesh *mesh,
                    const struct transfer_bounds *bounds);

/* The least time that one micro-batch keeps chips busy, over all the layers. It needs only the
 * work's layers, and of the mesh only the groups within a layer, so it serves every pp and fsdp. */
double layers_floor_s(const struct step_work *work, const struct mesh *mesh,
                      const struct transfer_bounds *bounds);

/* Blind to faults and to links that several groups share. Infinite if a transfer is too big. */
double step_estimate_s(const struct step_work *work, const struct mesh *mesh,
                       struct planner *planner);

#endif
