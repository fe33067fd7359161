/* train.h - the job and the layout that a scenario of `train` asks for, for studies that search. */
#ifndef PODSIM_RUN_COMMANDS_TRAIN_H
#define PODSIM_RUN_COMMANDS_TRAIN_H

#include "run/scenario/scenario.h"
#include "topology/machine.h"
#include "workloads/training/job.h"

/* The job lives in `arena`, and points into the scenario. Defaults depend on the machine. */
bool scenario_training_job(const struct scenario *scenario, const struct machine *machine,
                           struct arena *arena, struct warnings *warnings, struct training_job *job,
                           struct error *err);

/* What the user gave of the layout; the rest is zero. */
struct layout scenario_layout_wish(const struct scenario *scenario);

/* Set the options that ask for exactly this layout. */
bool scenario_set_layout(struct scenario *scenario, const struct layout *layout, struct error *err);

#endif
