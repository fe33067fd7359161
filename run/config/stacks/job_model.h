/* job_model.h - the model that a configuration names or describes. */
#ifndef PODSIM_RUN_CONFIG_STACKS_JOB_MODEL_H
#define PODSIM_RUN_CONFIG_STACKS_JOB_MODEL_H

#include "run/config/stacks/dialect.h"
#include "workloads/models/model.h"

/* Set --model from a path, or from a name as Hugging Face or a stack has it. Gives the dtype that
 * the name tells of, as in "Llama-3.1-8B-FP8", or NULL. */
const char *job_put_model_named(struct translation *job, const struct job_setting *at,
                                const char *name);

/* A model as a configuration describes it. A `vocab` of 0 is left to the tokenizer. */
struct job_shape {
    struct transformer sizes;
    uint64_t dense_layers, experts_every, full_attention_every; /* as in docs/models.md */
    const char *tokenizer;                                      /* its name or path; or NULL */
};

/* Set --model from a shape: to the preset that has it, or else to YAML on one line. */
void job_put_model_shaped(struct translation *job, struct job_shape shape);

/* Fail if one of `keys` is on: they ask for layers that a shape cannot describe. */
void job_refuse_layers(struct translation *job, const char *keys);

/* The shape of the scenario's model. All zeros if it cannot be read, which the run will report. */
struct transformer shape_of_model(struct arena *arena, const struct scenario *scenario);

#endif
