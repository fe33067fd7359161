/* pricer.h - the times of passes and transfers, from which both the bound on a step and its
 * estimate are made. */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_PRICER_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_PRICER_H

#include "workloads/training/search/transfer_bounds.h"

enum dispatching {
    EXPOSED,
    HIDDEN,
    DISPATCHINGS
};

/* Of one micro-batch through a layer, a chunk or a stage. */
struct pass_times {
    double pass_s[DISPATCHINGS][DIRECTIONS], host_s[DIRECTIONS], compute_s[DIRECTIONS];
    double weight_gradient_s, dispatches_s;
    double move_s[WEIGHT_MOVES], move_loss_s[WEIGHT_MOVES];
};

/* It has either a planner, and prices by estimates, or bounds. */
struct step_pricer {
    const struct step_work *work;
    const struct mesh *mesh;
    struct planner *planner;
    const struct transfer_bounds *bounds;
    struct pass_times *of_type;
};

/* Fill `of_type`, which has room for every type of layer. Bounds leave out the moves of weights. */
void price_layers(struct step_pricer *pricer);

/* The sum over so many layers of each type. */
struct pass_times pricer_times_of(const struct step_pricer *pricer,
                                  const struct layer_counts *counts);

/* Infinite if it is too big to plan. */
double pricer_transfer_s(const struct step_pricer *pricer, struct group_transfer transfer);

/* All that follows the last backward pass, which is on the first stage. */
double pricer_ending_s(const struct step_pricer *pricer);

#endif
