/* blocks.h - the kinds of block, and the operators that they are built from.
 *
 * Tensor parallelism is that of Megatron-LM (arXiv:1909.08053). Sequence parallelism, and what is
 * saved for the backward pass, follow arXiv:2205.05198. */
#ifndef PODSIM_WORKLOADS_MODELS_BLOCKS_BLOCKS_H
#define PODSIM_WORKLOADS_MODELS_BLOCKS_BLOCKS_H

#include "workloads/models/graph.h"

/* A row for each kind that this folder defines. */
#define BLOCK_KINDS(ROW)                                                                           \
    ROW(embedding_block)                                                                           \
    ROW(attention_block)                                                                           \
    ROW(latent_attention_block)                                                                    \
    ROW(cross_attention_block)                                                                     \
    ROW(mamba_block)                                                                               \
    ROW(mamba2_block)                                                                              \
    ROW(delta_block)                                                                               \
    ROW(kimi_delta_block)                                                                          \
    ROW(lightning_block)                                                                           \
    ROW(prediction_block)                                                                          \
    ROW(layer_embedding_block)                                                                     \
    ROW(patches_block)                                                                             \
    ROW(patch_output_block)                                                                        \
    ROW(modulation_block)                                                                          \
    ROW(vision_tower_block)                                                                        \
    ROW(mlp_block)                                                                                 \
    ROW(experts_block)                                                                             \
    ROW(logits_block)                                                                              \
    ROW(tables_block)                                                                              \
    ROW(interaction_block)

#define DECLARE_BLOCK_KIND(name) extern const struct block_kind name;
BLOCK_KINDS(DECLARE_BLOCK_KIND)

/* The kind that has this among its `layer_types`, or NULL. */
const struct block_kind *block_kind_named(const char *layer_type);

enum {
    MIXER_BLOCK, /* attention, or whatever else mixes tokens */
    FEED_FORWARD_BLOCK
};

/* The embedding, `shape->layers` of full attention and a dense MLP, and the logits. */
struct model_layer *dense_transformer_layers(struct arena *arena, const struct transformer *shape);

/* Assumed: rotary positions, transposes and sorting read and write each value once. */
#define COPY_TRAFFIC 2.0

/* One chip's share of `total`, in the tensor group. */
uint64_t tensor_share(const struct layer_graph *graph, uint64_t total);

/* Of the residual stream, on one chip for one token. */
double stream_values(const struct layer_graph *graph);

uint32_t sequence_tokens(const struct layer_graph *graph);

/* Make a finished operator work on `rows` for each sequence, not on its tokens. */
void set_rows_per_sequence(const struct layer_graph *graph, struct graph_op *op, uint64_t rows);

/* Start an operator. The next functions add kernels to it; add_linear() counts its weights too. */
struct graph_op *add_operator(struct layer_graph *graph);
struct kernel_call *add_kernel(struct layer_graph *graph, enum kernel_kind kind);
struct kernel_call *add_vector(struct layer_graph *graph, double forward_values,
                               double backward_values);
struct linear *add_matmul(struct layer_graph *graph, uint64_t inputs, uint64_t outputs);
void add_linear(struct layer_graph *graph, uint64_t inputs, uint64_t outputs);

/* Count weights that are stored as `graph->part` is. */
void add_weights(struct layer_graph *graph, double count);

/* Start an operator that is cheap for what it saves, so that selective recomputation redoes it. */
struct graph_op *add_cheap_operator(struct layer_graph *graph, double saved_values);

/* A column-parallel operator fans the residual stream out to the tensor group, and a row-parallel
 * one sums it back in. */
enum tensor_split {
    COLUMN_PARALLEL,
    ROW_PARALLEL
};

/* Start such an operator, with its transfer. */
struct graph_op *add_tensor_parallel(struct layer_graph *graph, enum tensor_split split);

/* Its transfer where each chip of the group holds a share of the tokens. */
struct operator_transfer sharded_transfer(enum tensor_split split, double values);

/* Whole operators. A norm comes with the residual sum that closed the block before. */
void add_norm(struct layer_graph *graph);
void add_column_parallel(struct layer_graph *graph, uint64_t outputs);
void add_row_parallel(struct layer_graph *graph, uint64_t inputs);
void add_activation(struct layer_graph *graph, uint64_t inputs, uint64_t outputs);

double norm_parameters(const struct transformer *shape);
double block_norm_parameters(const struct transformer *shape);

/* Of an MLP of this width, in mlp.c: what its first matmul writes, and its biases. */
uint64_t mlp_up_width(const struct transformer *shape, uint64_t width);
double mlp_biases(const struct transformer *shape, uint64_t width);

/* In attention.c: all of attention that follows the projections, which wrote `projected` values for
 * a token. Of those a chip caches `cached`, and the unsharded model `all_cached`. Gives the
 * operator whose one kernel is attention itself. */
struct graph_op *add_attention(struct layer_graph *graph, const struct model_block *block,
                               uint64_t projected, uint32_t cached, uint32_t all_cached);

/* In tables.c: a recommender's dense layers, as one operator. */
struct graph_op *add_dense_layers(struct layer_graph *graph, const struct dense_layer *layers,
                                  uint32_t count);

#endif
