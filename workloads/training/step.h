/* step.h - one training step as a program: a role for each pipeline stage.
 *
 * Compute is labelled by its pass, and transfers by their collective and parallel axis. */
#ifndef PODSIM_WORKLOADS_TRAINING_STEP_H
#define PODSIM_WORKLOADS_TRAINING_STEP_H

#include "sim/program.h"
#include "topology/machine.h"
#include "workloads/training/job.h"

/* `layout` is a candidate's (search.h). The program is finished; NULL if it passes a limit. */
struct program *training_program(const struct training_job *job, const struct machine *machine,
                                 const struct layout *layout, struct error *err);

#endif
