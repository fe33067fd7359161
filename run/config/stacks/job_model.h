/* job_model.h - the model that a configuration names or describes. */
#ifndef PODSIM_RUN_CONFIG_STACKS_JOB_MODEL_H
#define PODSIM_RUN_CONFIG_STACKS_JOB_MODEL_H

#include "run/config/stacks/dialect.h"
#include "workloads/models/model.h"

/* Set --model from a path, or from a name as Hugging Face or a stack has it. Gives the dtype that
 * the name tells of, as in "Llama-3.1-8B-FP8", or NULL. */
const char *job_put_model_named(struct translation *job, const struct job_setting *at,
                                const char *name);

/* Set --model from a shape: to the preset that has it, or else to YAML on one line. A `vocab` of 0
 * is not known. */
void job_put_model_shaped(struct translation *job, struct transformer shape, uint64_t dense_layers,
                          uint64_t experts_every);

/* The shape of the scenario's model. All zeros if it cannot be read, which the run will report. */
struct transformer shape_of_model(struct arena *arena, const struct scenario *scenario);

#endif
