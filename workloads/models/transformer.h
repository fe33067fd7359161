/* transformer.h - what a transformer's layers hold and compute, for training and serving alike.
 *
 * `kind` is a value of `layer_kinds`. `tp` chips share a layer as in Megatron-LM: by heads and by
 * the columns of the MLP. Shares are rounded up, and key-value heads are copied where there are
 * fewer than `tp`. */
#ifndef PODSIM_WORKLOADS_MODELS_TRANSFORMER_H
#define PODSIM_WORKLOADS_MODELS_TRANSFORMER_H

#include "hardware/kernels/attention.h"
#include "hardware/kernels/matmul.h"
#include "workloads/models/model.h"

/* How many of the layers from `first` to `first + count - 1` are of each kind. */
void count_layer_kinds(const struct transformer *model, uint32_t first, uint32_t count,
                       uint32_t counts[LAYER_KINDS]);

/* How many of all the layers have LAYER_HAS_EXPERTS, or LAYER_HAS_WINDOW. */
uint32_t count_layers_with(const struct transformer *model, uint32_t flag);

struct layer_parameters {
    uint64_t common;  /* attention, norms, a dense MLP, the router, shared experts */
    uint64_t experts; /* all routed experts together */
};

/* Of the whole layer, however it is shared out. */
struct layer_parameters layer_parameters(const struct transformer *model, uint32_t kind);

/* The common ones on each of `tp` chips, which has its share of the matrices and all of the rest.
 */
uint64_t layer_common_share(const struct transformer *model, uint32_t kind, uint32_t tp);

/* Before the first layer: the tables of tokens and positions. */
uint64_t input_parameters(const struct transformer *model);

/* After the last: a norm and, unless it is tied to the input's, the table of the logits. */
uint64_t output_parameters(const struct transformer *model);

/* What the last stage of a pipeline holds besides: a copy of a tied table. */
uint64_t tied_copy_parameters(const struct transformer *model);

/* Of the whole model, with this many routed experts in each layer that has them. */
uint64_t transformer_parameters(const struct transformer *model, uint32_t experts_counted);

/* What one layer caches for one token on each of `tp` chips. */
uint32_t layer_cached_values(const struct transformer *model, uint32_t tp);

/* Over all layers, on one chip, for a token that is inside every window. */
double kv_bytes_per_token(const struct transformer *model, enum dtype dtype);

enum layer_block {
    BLOCK_ATTENTION,
    BLOCK_MLP, /* a dense MLP, the router and the shared experts: every token passes them */
    BLOCK_EXPERTS,
};

/* One chip's share of a weight matrix; in BLOCK_EXPERTS, of one expert's. */
struct projection {
    enum layer_block block;
    uint64_t inputs, outputs;
    bool from_latent; /* it widens one of the short vectors of latent attention */
};

enum {
    MAX_PROJECTIONS = 10
};

/* In the order in which they run. Returns how many. */
uint32_t layer_projections(const struct transformer *model, uint32_t kind, uint32_t tp,
                           struct projection projections[MAX_PROJECTIONS]);

struct projection logits_projection(const struct transformer *model, uint32_t tp);

/* The experts in the groups that one token may choose from. */
double experts_within_reach(const struct transformer *model);

/* The mean number of `nodes`, each with an equal run of the experts, that one token visits. */
double nodes_visited_per_token(const struct transformer *model, uint32_t nodes);

/* The forward multiply on one chip for `tokens`. In BLOCK_EXPERTS they are those of all `ep` chips
 * that share out the experts. Tokens choose experts at random, so a small batch leaves some
 * untouched. */
struct matmul projection_matmul(const struct transformer *model,
                                const struct projection *projection, uint64_t tokens, uint32_t ep,
                                enum dtype dtype);

/* One chip's causal flash attention over `sequences` whole sequences of `length` tokens. */
struct attention layer_attention(const struct transformer *model, uint32_t kind, uint32_t tp,
                                 double sequences, double length, enum dtype dtype);

/* Of the forward pass through the whole model, for one token of a sequence of `length`: every
 * multiply, with causal attention. */
double forward_flops_per_token(const struct transformer *model, double length);

#endif
