/* readers.h - the forms in which a model is written, and what their readers share.
 *
 * Each reader fills a zeroed model, whose lists live in `arena`. A failure names the file and,
 * where one key is at fault, its line. */
#ifndef PODSIM_WORKLOADS_MODELS_READERS_READERS_H
#define PODSIM_WORKLOADS_MODELS_READERS_READERS_H

#include "base/document/document.h"
#include "base/warnings.h"
#include "workloads/models/blocks/blocks.h"

bool read_transformer_yaml(struct arena *arena, const struct item *root, struct model *model,
                           struct error *err);
bool read_recommender_yaml(struct arena *arena, const struct item *root, struct model *model,
                           struct error *err);

bool is_hugging_face_config(const struct item *root);
bool read_hugging_face_config(struct arena *arena, const struct item *root, struct model *model,
                              struct warnings *warnings, struct error *err);

bool is_vision_config(const struct item *root);
bool read_vision_config(struct arena *arena, const struct item *root, struct model *model,
                        struct error *err);

/* Fill `model->vision` from `vision_config`, if there is one. One that cannot be read is left out
 * with a warning, since the language model stands without it. */
void read_vision_tower(struct arena *arena, const struct item *root, struct model *model,
                       struct warnings *warnings);

/* Fill `model->checkpoint` from a config.json, once the layers are set. */
bool read_checkpoint(struct arena *arena, const struct item *root, struct model *model,
                     struct error *err);

/* Reads many keys in a row. After the first failure it reads nothing more and keeps that error. */
struct key_reader {
    const struct item *map;
    const struct item *outer; /* asked for what `map` lacks; may be NULL */
    struct error *err;
    bool failed;
    const struct item *defaults; /* asked last, unless `map` says null; may be NULL */
    bool *read;                  /* for each key of `map`, whether it was asked for; may be NULL */
};

#define KEY_FAIL(reader, item, ...)                                                                \
    ((reader)->failed = (reader)->failed || !FAIL_AT(item, (reader)->err, __VA_ARGS__))

/* `keys` are the spellings of one key, parted by '|'. A dot leads into a nested map. */
const struct item *key_find(const struct key_reader *reader, const char *keys);
bool key_is_stated(const struct key_reader *reader, const char *keys); /* and not as "auto" */
uint32_t key_required(struct key_reader *reader, const char *keys, uint32_t most); /* from 1 */
uint32_t key_optional(struct key_reader *reader, const char *keys, uint32_t most,
                      uint32_t otherwise); /* from 0 */
bool key_switch(struct key_reader *reader, const char *keys, bool otherwise);

/* A whole number from `least` to `most`. */
bool item_in_range(const struct item *item, uint64_t least, uint64_t most, uint64_t *value,
                   struct error *err);

/* Required, unless the heads divide `model->hidden`. */
uint32_t key_head_dim(struct key_reader *reader, const char *keys, const struct transformer *model);

/* Whether a layer is the last in a run of `period`. A period of 0 has no last place. */
static inline bool ends_period(uint32_t layer, uint32_t period) {
    return period && (layer + 1) % period == 0;
}

/* Of the list that dense_transformer_layers() gives; `layer` counts from after the embedding. */
static inline struct model_block *block_at(struct model_layer *layers, uint32_t layer,
                                           uint32_t place) {
    return &layers[layer + 1].blocks[place];
}

/* Fails on a shape that no transformer has, or that is past the limits. */
bool transformer_check(const struct model *model, const char *file, struct error *err);

#endif
