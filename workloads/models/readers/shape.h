/* shape.h - what both readers of transformers share: defaults, kinds of layer and limits. */
#ifndef PODSIM_WORKLOADS_MODELS_READERS_SHAPE_H
#define PODSIM_WORKLOADS_MODELS_READERS_SHAPE_H

#include "workloads/models/model.h"
#include "workloads/models/readers/keys.h"

/* Required, unless the heads divide `model->hidden`. */
uint32_t key_head_dim(struct key_reader *reader, const char *keys, const struct transformer *model);

/* Give `flag` to the layers from `first` on whose place in each run of `period` is, or is not, the
 * last. A period of 0 has no last place. */
void mark_layers(uint8_t *kinds, uint32_t layers, uint8_t flag, uint32_t first, uint32_t period,
                 bool last);

bool has_dense_layers(const struct transformer *model);

/* Fails on a shape that no transformer has, or that is past the limits. */
bool transformer_check(const struct transformer *model, const char *file, struct error *err);

#endif
