/* readers.h - the forms in which a model is written.
 *
 * Each reader fills a zeroed model, whose lists live in `arena`. A failure names the file and,
 * where one key is at fault, its line. */
#ifndef PODSIM_WORKLOADS_MODELS_READERS_READERS_H
#define PODSIM_WORKLOADS_MODELS_READERS_READERS_H

#include "base/document/document.h"
#include "workloads/models/model.h"

bool read_transformer_yaml(struct arena *arena, const struct item *root, struct transformer *model,
                           struct error *err);
bool read_recommender_yaml(struct arena *arena, const struct item *root, struct recommender *model,
                           struct error *err);

bool is_hugging_face_config(const struct item *root);
bool read_hugging_face_config(struct arena *arena, const struct item *root,
                              struct transformer *model, struct warnings *warnings,
                              struct error *err);

#endif
