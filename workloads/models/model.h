/* model.h - the shape of a neural network: a transformer, or a recommender (DLRM). */
#ifndef PODSIM_WORKLOADS_MODELS_MODEL_H
#define PODSIM_WORKLOADS_MODELS_MODEL_H

#include "base/memory.h"
#include "base/warnings.h"

#include <stdint.h>

/* Within these no count of parameters passes 2^53. */
enum {
    MAX_LAYERS = 4096,
    MAX_WIDTH = 1 << 24, /* of any vector, the vocabulary too */
    MAX_HEADS = 1 << 16,
    MAX_EXPERTS = 1 << 20,
    MAX_CONTEXT = 1 << 30,
};
#define MAX_PARAMETERS 1e15

/* Layers of one kind are alike. The two flags make the kinds 0 to LAYER_KINDS - 1. */
enum {
    LAYER_HAS_EXPERTS = 1,
    LAYER_HAS_WINDOW = 2,
    LAYER_KINDS = 4
};

/* Keys and values are cached as one short vector that all heads share (DeepSeek-V2). */
struct latent_attention {
    uint32_t kv_rank;    /* 0 for ordinary attention */
    uint32_t query_rank; /* 0 when queries are projected directly */
    uint32_t rope_dim;   /* the part of `head_dim` that carries the position */
};

/* Small parameters. They make the counts exact, and no time depends on them. */
struct trimmings {
    uint32_t norms; /* of a layer */
    uint32_t learned_positions;
    bool norm_bias, qk_norm, qkv_bias, output_bias, mlp_bias, router_bias, attention_sinks;
    bool shared_expert_gate;
};

struct transformer {
    uint32_t layers, hidden, vocab;
    uint32_t context; /* the longest sequence; 0 if not stated */
    bool tied_embeddings;

    uint32_t heads, kv_heads;
    uint32_t head_dim, value_dim; /* of queries and keys; of values */
    uint32_t window;              /* of the layers that have one */
    struct latent_attention latent;

    bool gated_mlp;
    uint32_t ffn;                                    /* the width of a dense layer's MLP */
    uint32_t experts, experts_per_token, expert_ffn; /* 0 in a dense model */
    uint32_t expert_groups, groups_per_token; /* a token chooses among so many; 0 is among all */
    uint32_t shared_ffn;                      /* all shared experts of a layer together */

    const uint8_t *layer_kinds; /* one for each layer */
    struct trimmings trimmings;
};

/* `count` tables that are alike. */
struct embedding_tables {
    uint32_t count;
    uint64_t rows;
    uint32_t dim;
    double lookups; /* rows pooled into one vector, in each table for each sample */
};

struct dense_layer {
    uint32_t inputs, outputs;
};

/* The bottom layers need no lookups. Their output and the pooled vectors meet in pairwise dot
 * products, which feed the top layers. */
struct recommender {
    const struct embedding_tables *tables;
    const struct dense_layer *bottom, *top;
    uint32_t table_groups, bottom_count, top_count;
};

enum model_kind {
    MODEL_TRANSFORMER,
    MODEL_RECOMMENDER
};

struct model {
    const char *name; /* as the user gave it */
    const char *description;
    enum model_kind kind;
    struct transformer transformer;
    struct recommender recommender;
};

/* A preset's name, a YAML file, a Hugging Face config.json or the folder that holds one. All
 * lives in `arena`. NULL on failure. */
const struct model *model_load(struct arena *arena, const char *name, struct warnings *warnings,
                               struct error *err);

/* Sorted, and followed by a NULL. */
const char *const *model_preset_names(struct arena *arena, size_t *count);

uint64_t model_parameters(const struct model *model);

/* Those that one token uses, with both embedding tables; or the dense layers and the rows that
 * one sample looks up. */
uint64_t model_active_parameters(const struct model *model);

#endif
