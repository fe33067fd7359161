/* config.h - what the readers of a Hugging Face config.json share. */
#ifndef PODSIM_WORKLOADS_MODELS_READERS_CONFIG_H
#define PODSIM_WORKLOADS_MODELS_READERS_CONFIG_H

#include "workloads/models/readers/readers.h"

#define LAYERS_KEYS "num_hidden_layers|n_layer|n_layers|num_layers"
#define HIDDEN_KEYS "hidden_size|n_embd|n_embed|d_model"
#define HEADS_KEYS "num_attention_heads|n_head|n_heads|num_heads"
#define FFN_KEYS "intermediate_size|n_inner|ffn_dim|ffn_hidden_size|d_ff|ffn_config.ffn_hidden_size"
#define LAYER_TYPES_KEYS "layer_types|layers_block_type"

enum {
    PLAIN_MLP_EXPANSION = 4 /* its width over the hidden size, where a file gives none */
};

struct hugging_face_config {
    struct arena *arena;
    struct key_reader keys;
    const char *traits; /* the family's `has` in families.yaml */
    bool known, dense;  /* the family is; the file says outright that it has no experts */
    struct transformer *model;
    const struct block_kind *attention, *recurrence; /* the second may be NULL */
    struct model_layer *layers;
};

static inline bool family_has(const struct hugging_face_config *config, const char *trait) {
    return has_word(config->traits, trait);
}

/* In families.c. The entry for a `model_type`, or NULL. */
const struct item *family_find(struct arena *arena, const char *type);

/* Fails at the first key that seems to shape the model, and that nothing has read. */
bool config_check_unread(const struct hugging_face_config *config);

/* In config_layers.c: the blocks of each layer. They come in this order. */
void config_read_recurrence(struct hugging_face_config *config);
void config_place_mixers(struct hugging_face_config *config);
void config_place_experts(struct hugging_face_config *config);
void config_finish_layers(struct hugging_face_config *config); /* once the shape is complete */

#endif
