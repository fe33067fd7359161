/* footprint.h - the memory that training takes on the fullest chip. */
#ifndef PODSIM_WORKLOADS_TRAINING_FOOTPRINT_H
#define PODSIM_WORKLOADS_TRAINING_FOOTPRINT_H

#include "workloads/training/job.h"

struct training_footprint {
    double weights_bytes, gradients_bytes, optimizer_bytes, activations_bytes; /* whole numbers */
    double total_bytes;
    double offloaded_bytes; /* more activations, in the host's memory */
    bool fits;
};

struct step_work;

struct training_footprint work_footprint(const struct step_work *work, const struct chip *chip);

/* Likewise, but under full recomputation the layers' inputs that do not fit go to the host, as
 * far as the stack allows. */
struct training_footprint work_footprint_offloaded(const struct step_work *work,
                                                   const struct chip *chip);

#endif
