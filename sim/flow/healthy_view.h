/* healthy_view.h - a damaged fabric as it would be without its faults and jitter, so that it folds.
 */
#ifndef PODSIM_SIM_FLOW_HEALTHY_VIEW_H
#define PODSIM_SIM_FLOW_HEALTHY_VIEW_H

#include "sim/fabric.h"

struct healthy_view {
    struct fabric fabric;
    const struct fabric *damaged;
};

/* `damaged` must have `healthy_ops`, and outlive the view. */
struct healthy_view healthy_view_of(const struct fabric *damaged);

#endif
