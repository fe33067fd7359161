/* footprint.h - the memory that training takes on the fullest chip. */
#ifndef PODSIM_WORKLOADS_TRAINING_FOOTPRINT_H
#define PODSIM_WORKLOADS_TRAINING_FOOTPRINT_H

#include "workloads/training/job.h"

/* All are whole numbers. */
struct training_footprint {
    double weights_bytes, gradients_bytes, optimizer_bytes, activations_bytes;
    double runtime_bytes;   /* the libraries' buffers, and what the allocator keeps in hand */
    double total_bytes;     /* of those five */
    double offloaded_bytes; /* more activations, in the host's memory */
    double room_bytes;      /* that it could need more and still leave room; may be negative */
    bool fits;
    bool leaves_room;      /* it fits with enough to spare for podsim to pick it */
    bool state_fills_room; /* it would not even without its activations */
};

struct step_work;

struct training_footprint work_footprint(const struct step_work *work);

/* Likewise, but under full recomputation the layers' inputs that do not fit go to the host, as
 * far as the stack allows. */
struct training_footprint work_footprint_offloaded(const struct step_work *work);

#endif
