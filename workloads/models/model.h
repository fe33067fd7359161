/* model.h - a neural network: a list of layers, each a list of blocks, and the sizes that they
 * share.
 *
 * The layer at *position* 0 is the input, and the last is the output. Layers with the same blocks
 * are of one *type*, and whatever is worked out for a layer is worked out once for each type. */
#ifndef PODSIM_WORKLOADS_MODELS_MODEL_H
#define PODSIM_WORKLOADS_MODELS_MODEL_H

#include "base/memory.h"
#include "workloads/models/precision.h"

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

/* Keys and values are cached as one short vector that all heads share (DeepSeek-V2). */
struct latent_attention {
    uint32_t kv_rank;    /* 0 for ordinary attention */
    uint32_t query_rank; /* 0 when queries are projected directly */
    uint32_t rope_dim;   /* the part of `head_dim` that carries the position */
};

/* Scores every earlier token, so that attention can take the best `window` (DeepSeek-V3.2). */
struct indexer {
    uint32_t heads, dim; /* 0 in dense attention */
    bool shared;         /* this layer takes the choice of an earlier one */
};

/* Of the layers with Mamba or linear attention. Each key head serves an equal run of the heads. */
struct recurrence {
    uint32_t heads, key_heads, key_dim, value_dim;
    uint32_t taps;      /* of the convolution before the scan */
    uint32_t step_rank; /* of the first Mamba's step sizes */
    bool normed;        /* whether Mamba has norms inside */
};

/* Norms, biases and the like. They make the counts exact, and no time depends on them. */
struct minor_parameters {
    uint32_t norms; /* of a layer */
    uint32_t learned_positions;
    bool norm_bias, qk_norm, qkv_bias, output_bias, mlp_bias, router_bias, attention_sinks;
    bool shared_expert_gate;
    bool wide_qk_norm; /* with weights for every head */
    double unlisted;   /* what no block counts, such as a pooler; held with the input */
};

struct transformer {
    uint32_t layers, hidden, vocab;
    uint32_t context; /* the longest sequence; 0 if not stated */
    bool tied_embeddings;

    uint32_t heads, kv_heads;
    uint32_t head_dim, value_dim; /* of queries and keys; of values */
    uint32_t window;              /* of the layers that have one */
    bool chunked;                 /* their window does not slide */
    bool bidirectional, output_gate;
    bool values_are_keys; /* one projection makes both */
    bool borrows_cache;   /* it attends to an earlier layer's keys and values */
    struct latent_attention latent;
    struct indexer indexer;
    struct recurrence recurrence;

    bool gated_mlp;
    uint32_t ffn;                                    /* the width of a dense layer's MLP */
    uint32_t experts, experts_per_token, expert_ffn; /* 0 in a dense model */
    uint32_t expert_groups, groups_per_token; /* a token chooses among so many; 0 is among all */
    uint32_t shared_ffn;                      /* all shared experts of a layer together */
    uint32_t expert_inputs; /* the width at which routed experts work, if it is not `hidden` */

    /* In a model of images or video, a sequence is one sample. */
    uint32_t sample_tokens; /* its usual length; 0 in a language model */
    uint32_t patch_values;  /* that make a token */
    uint32_t text_tokens;   /* of the prompt */
    bool two_streams;       /* those are part of the sequence, and have weights of their own */

    struct minor_parameters minor;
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

enum {
    MAX_LAYER_BLOCKS = 4,
    MAX_LAYER_TYPES = 16,
    MAX_BLOCK_SIZES = 5
};

/* Compared byte by byte, so it has no padding. */
struct model_block {
    const struct block_kind *kind;   /* see graph.h; NULL after a layer's last block */
    uint32_t window;                 /* the keys that a query sees; 0 is all */
    uint32_t sizes[MAX_BLOCK_SIZES]; /* the values of its kind's own keys */
    const struct transformer *shape; /* where it differs from the model's; or NULL */
};

struct model_layer {
    struct model_block blocks[MAX_LAYER_BLOCKS];
};

struct layer_counts {
    uint32_t of_type[MAX_LAYER_TYPES];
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
    struct precision checkpoint; /* as it is published */
    const struct model *vision;  /* a tower that is no part of the layers (see uses.h); or NULL */

    uint32_t positions, type_count;
    const struct model_layer *types;
    const uint8_t *type_at; /* by position */
};

/* Sort `layers` into types, which live in `arena`. Fails if there are over MAX_LAYER_TYPES. */
bool model_set_layers(struct model *model, struct arena *arena, const struct model_layer *layers,
                      uint32_t count, struct error *err);

/* Add the layers from position `first` up to but not including `end` to `counts`. */
void model_count_layers(const struct model *model, uint32_t first, uint32_t end,
                        struct layer_counts *counts);

uint32_t model_count_blocks(const struct model *model, const struct block_kind *kind);
uint32_t model_count_windows(const struct model *model);

/* Whether the heads divide over `tp` chips and the experts over `ep`. `err` may be NULL. */
bool model_check_degrees(const struct model *model, uint32_t tp, uint32_t ep, struct error *err);

/* A search checks many layouts, and needs no reasons. */
#define REFUSE(err, ...) ((err) ? FAIL_INPUT(err, __VA_ARGS__) : false)

uint64_t table_count(const struct recommender *model);
double rows_per_sample(const struct recommender *model); /* looked up, over all tables */

/* The experts in the groups that one token may choose from. */
double experts_within_reach(const struct transformer *model);

/* The mean number of `nodes`, each with an equal run of the experts, that one token visits. */
double nodes_visited_per_token(const struct transformer *model, uint32_t nodes);

#endif
