/* bound.h - times that no simulation of a step beats, for ruling layouts out. */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_BOUND_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_BOUND_H

#include "workloads/training/search/transfer_bounds.h"

/* No simulation of the step is shorter. */
double step_bound_s(const struct step_work *work, const struct mesh *mesh,
                    const struct transfer_bounds *bounds);

/* The least time that one micro-batch keeps chips busy, over all the layers. It needs only the
 * work's layers, and of the mesh only the groups within a layer, so it serves every pp and fsdp. */
double layers_floor_s(const struct step_work *work, const struct mesh *mesh,
                      const struct transfer_bounds *bounds);

#endif
