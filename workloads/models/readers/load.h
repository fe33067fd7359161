/* load.h - finding a model's file and reading it. */
#ifndef PODSIM_WORKLOADS_MODELS_READERS_LOAD_H
#define PODSIM_WORKLOADS_MODELS_READERS_LOAD_H

#include "base/warnings.h"
#include "workloads/models/model.h"

/* A preset's name, a YAML file, a Hugging Face config.json or the folder that holds one. All
 * lives in `arena`. NULL on failure. */
const struct model *model_load(struct arena *arena, const char *name, struct warnings *warnings,
                               struct error *err);

/* Sorted, and followed by a NULL. */
const char *const *model_preset_names(struct arena *arena, size_t *count);

#endif
