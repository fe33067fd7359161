/* graph.h - the operator graph: what one chip computes, sends and holds for one layer.
 *
 * Each block of the layer adds its *operators*, in the order of the forward pass. An operator is
 * some kernels and at most one transfer. Its sizes are for one row, so that one graph serves every
 * batch. Training, prefill, decode, memory and the counts of parameters and FLOPs all read this,
 * and none of them knows a kind of block. */
#ifndef PODSIM_WORKLOADS_MODELS_GRAPH_H
#define PODSIM_WORKLOADS_MODELS_GRAPH_H

#include "collectives/collective.h"
#include "hardware/kernels/attention.h"
#include "hardware/kernels/embedding.h"
#include "hardware/kernels/matmul.h"
#include "workloads/models/model.h"

enum direction {
    FORWARD,
    BACKWARD,
    DIRECTIONS
};

/* The chips among which something is sent. Blocks use those before GROUP_PIPELINE. */
enum parallel_group {
    GROUP_TENSOR,
    GROUP_CONTEXT,
    GROUP_EXPERT,        /* ep, or where tokens are relayed the part of it in one node */
    GROUP_EXPERT_TENSOR, /* etp, in training */
    GROUP_TABLES,        /* those of one node or slice that shard a recommender's tables */
    GROUP_TABLE_NODES,   /* their peers in the others */
    GROUP_PIPELINE,
    GROUP_EXPERT_NODES,    /* the rest of ep, where tokens are relayed */
    GROUP_SHARDS,          /* fsdp */
    GROUP_EXPERT_SHARDS,   /* the part of that which holds the same experts */
    GROUP_REPLICAS,        /* dp and cp: the chips that hold the same shard */
    GROUP_EXPERT_REPLICAS, /* the part of those that holds the same experts */
    GROUP_COUNT,
};

/* Experts are sharded over other groups than the weights that every token meets. */
enum weight_set {
    COMMON_WEIGHTS,
    EXPERT_WEIGHTS,
    WEIGHT_SETS
};

/* No degree is 0. A share that does not divide is rounded up. */
struct graph_options {
    bool training;
    enum dtype dtype, kv_dtype; /* of weights and matmuls; of keys and values */
    uint32_t context;           /* the length of a training sequence */
    bool naive_attention;
    uint32_t tp, cp;
    uint32_t ep,
        expert_tp; /* experts are spread over `ep` chips, and each split over `expert_tp` */
    uint32_t expert_sources; /* in serving, the tensor groups that share the experts */
    double image_traffic;    /* see struct stack */
    double chip_samples;     /* of a training step, where other chips have more; or 0 */
    bool sequence_parallel, overlaps_tensor;
    const struct precision *precision; /* of each part; NULL is `dtype` throughout */
    double expert_skew;      /* the busiest expert's tokens over the mean; 0 or 1 is even */
    bool quantizes_dispatch; /* with matmuls of 8 bits or fewer, tokens go to experts in 8 */
};

/* What an operator's sizes are multiplied by. A recommender's tokens are its samples. */
enum row_kind {
    ROWS_TOKENS,
    ROWS_ROUTED,  /* the copies of all sources' tokens that come to this chip's experts */
    ROWS_SAMPLED, /* the tokens that need logits: in training, all */
    ROW_KINDS
};

enum kernel_kind {
    KERNEL_MATMUL,
    KERNEL_VECTOR,
    KERNEL_ROUTING, /* vector work that sorts tokens by expert */
    KERNEL_ATTENTION,
    KERNEL_LOOKUP,
};

struct linear {
    uint64_t inputs, outputs;
    enum dtype dtype;
    uint32_t row_shards, row_copies; /* the matmul has rows / shards * copies of them */
    bool adaptable;                  /* by LoRA */
    bool casts_input;                /* when served in 8 bits or fewer, by a kernel of its own */
    bool weightless;                 /* both operands are activations */
    double weight_bytes;             /* as in struct matmul */
};

struct kernel_call {
    enum kernel_kind kind;
    union {
        struct linear linear;
        double values[DIRECTIONS]; /* read and written */
        struct lookup lookup;
        struct {
            struct attention prefill, decode; /* without their counts of sequences and tokens */
        };
    };
    struct kernel_call *next;
};

struct operator_transfer {
    enum parallel_group group;
    enum collective_op op[DIRECTIONS];
    double values[DIRECTIONS]; /* of the buffer, as in nccl-tests; 0 is no transfer */
    enum row_kind rows;
    bool first;      /* it comes before the kernels going forward, and after them going back */
    double overlap;  /* the share of the kernels' time that can run beside it in training */
    uint32_t rounds; /* each beside an equal part; 0 is 1 */
};

/* What selective recomputation does with an operator's saved values. */
enum selective_policy {
    SELECTIVE_KEEPS,
    SELECTIVE_RECOMPUTES,
    SELECTIVE_NEEDS_NONE,
};

struct graph_op {
    const char *label;
    enum row_kind rows;
    struct kernel_call *kernels, *last_kernel;
    struct operator_transfer transfer;
    double saved_values; /* for the backward pass */
    double logits;       /* saved too, at a size that depends on how the loss is written */
    enum selective_policy selective;
    struct graph_op *next;
};

enum {
    FIXED_STATE = 1 /* the window of what does not grow with a request */
};

/* Values for each of a request's last `window` tokens; 0 is all. */
struct cache_entry {
    double values;
    uint32_t window;
};

/* Tables are trained in fp32, with one fp32 of row-wise Adagrad for each row. */
#define TRAINED_TABLE_DTYPE DTYPE_FP32

struct layer_graph {
    struct graph_op *ops, *last;
    uint32_t op_count;
    double parameters[WEIGHT_SETS];
    double part_parameters[MODEL_PARTS]; /* the same by part, but for PART_OTHER */
    double tied_parameters;              /* used here, but counted with the input */
    double table_parameters, table_rows, looked_up_parameters; /* a recommender's, on all chips */
    struct cache_entry kv_cache[MAX_LAYER_BLOCKS];             /* by block */

    /* For the blocks. New operators take `label`, `rows` and `part`, which a block may change. */
    struct arena *arena;
    const struct model *model;
    const struct transformer *shape;
    struct graph_options options;
    const char *label;
    enum row_kind rows;
    enum model_part part;
    struct cache_entry *block_cache;
};

struct block_kind {
    const char *label;
    void (*build)(struct layer_graph *graph, const struct model_block *block);
    const char
        *layer_types; /* its names in that list of a config.json, parted by spaces; or NULL */
    const char *keys[MAX_BLOCK_SIZES]; /* of that file, which fill `model_block.sizes` */
};

/* A graph for each type of layer, in `arena`. */
struct layer_graph *model_graphs(struct arena *arena, const struct model *model,
                                 struct graph_options options);

/* Options for the whole model on one chip, in bf16. */
struct graph_options unsharded_graph(bool training);

/* Whether --expert-skew, which is 0 if not given, suits the model. */
bool model_check_skew(const struct model *model, double skew, struct error *err);

/* The tokens that come to the busiest chip of an expert group, over the mean. */
double graph_chip_skew(const struct layer_graph *graph);

struct weight_format graph_format(const struct layer_graph *graph, enum model_part part);

/* What a chip stores for the layer in serving. The input's table comes along `with_tied`. */
double graph_weights_bytes(const struct layer_graph *graph, bool with_tied);

/* `tokens` are those that the kind of row counts; for ROWS_ROUTED, of all sources together. All
 * chips wait for the busiest, so the rows are that one's. */
double graph_rows(const struct layer_graph *graph, enum row_kind rows, uint64_t tokens);
struct matmul graph_matmul(const struct layer_graph *graph, enum row_kind rows,
                           const struct linear *linear, uint64_t tokens);

static inline struct lookup graph_lookup(const struct kernel_call *call, double rows) {
    return (struct lookup){rows * call->lookup.rows, call->lookup.row_bytes,
                           rows * call->lookup.pooled_bytes};
}

struct model_totals {
    uint64_t parameters;
    uint64_t active_parameters; /* that one token or sample uses, with both embedding tables */
    uint64_t kv_token_bytes;    /* in bf16, for a token that is inside every window */
    uint64_t state_bytes;       /* that a request holds whatever its length */
};

struct model_totals model_totals(const struct model *model);

#endif
