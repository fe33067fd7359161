/* modules.h - a model's modules, one of each kind: the kinds of layer, the input and the output. */
#ifndef PODSIM_WORKLOADS_TRAINING_MODULES_MODULES_H
#define PODSIM_WORKLOADS_TRAINING_MODULES_MODULES_H

#include "workloads/training/modules/module.h"

enum {
    MODULE_INPUT = LAYER_KINDS,
    MODULE_OUTPUT,
    MODULE_KINDS
};

/* They depend on tp, cp, ep, the micro-batch, sequence parallelism and recomputation, and for a
 * recommender on dp. Kinds of layer that the model lacks are empty. */
struct modules {
    struct module of_kind[MODULE_KINDS];
};

/* Both fill zeroed modules. */
void transformer_modules(const struct training_job *job, const struct chip *chip,
                         const struct layout *layout, struct modules *modules);
void recommender_modules(const struct training_job *job, const struct chip *chip,
                         const struct layout *layout, struct modules *modules);

#endif
