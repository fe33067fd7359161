#include "workloads/models/blocks/blocks.h"

#include "base/integers.h"
#include "base/text.h"

/* Assumed: the values that a kernel moves, {forward, backward}, for each of the residual stream. */
static const double RESIDUAL_TRAFFIC[] = {3, 3};
static const double NORM_TRAFFIC[] = {2, 5};

#define BLOCK_KIND_ADDRESS(name) &(name),

const struct block_kind *block_kind_named(const char *layer_type) {
    static const struct block_kind *const kinds[] = {BLOCK_KINDS(BLOCK_KIND_ADDRESS)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i]->layer_types && has_word(kinds[i]->layer_types, layer_type))
            return kinds[i];
    return NULL;
}

struct model_layer *dense_transformer_layers(struct arena *arena, const struct transformer *shape) {
    struct model_layer *layers = arena_allocate(arena, shape->layers + 2, sizeof *layers);
    layers[0].blocks[0].kind = &embedding_block;
    for (uint32_t position = 1; position <= shape->layers; position++) {
        struct model_block *blocks = layers[position].blocks;
        blocks[MIXER_BLOCK].kind =
            shape->latent.kv_rank ? &latent_attention_block : &attention_block;
        blocks[FEED_FORWARD_BLOCK].kind = &mlp_block;
    }
    layers[shape->layers + 1].blocks[0].kind = &logits_block;
    return layers;
}

uint64_t tensor_share(const struct layer_graph *graph, uint64_t total) {
    return divide_up(total, graph->options.tp);
}

double stream_values(const struct layer_graph *graph) {
    return (double)graph->shape->hidden /
           (graph->options.sequence_parallel ? graph->options.tp : 1);
}

uint32_t sequence_tokens(const struct layer_graph *graph) {
    return max_u32(graph->options.context ? graph->options.context : graph->shape->sample_tokens,
                   1);
}

static void set_matmul_rows(const struct layer_graph *graph, struct linear *linear, uint64_t rows) {
    linear->row_shards = max_u32(sequence_tokens(graph) / graph->options.cp, 1);
    linear->row_copies = (uint32_t)min_i64((int64_t)divide_up(rows, graph->options.cp), UINT32_MAX);
}

void set_rows_per_sequence(const struct layer_graph *graph, struct graph_op *op, uint64_t rows) {
    double share = (double)rows / sequence_tokens(graph);
    op->saved_values *= share;
    for (uint32_t direction = 0; direction < DIRECTIONS; direction++)
        op->transfer.values[direction] *= share;
    for (struct kernel_call *call = op->kernels; call; call = call->next) {
        if (call->kind == KERNEL_MATMUL)
            set_matmul_rows(graph, &call->linear, rows);
        for (uint32_t direction = 0; call->kind == KERNEL_VECTOR && direction < DIRECTIONS;
             direction++)
            call->values[direction] *= share;
    }
}

struct graph_op *add_operator(struct layer_graph *graph) {
    struct graph_op *op = arena_allocate(graph->arena, 1, sizeof *op);
    op->label = graph->label;
    op->rows = graph->rows;
    *(graph->last ? &graph->last->next : &graph->ops) = op;
    graph->op_count++;
    return graph->last = op;
}

/* Selective recomputation drops what is large and cheap. In naive attention that is the scores
 * alone. Flash attention saves none, so there it is all but the outputs of the projections. */
struct graph_op *add_cheap_operator(struct layer_graph *graph, double saved_values) {
    struct graph_op *op = add_operator(graph);
    op->saved_values = saved_values;
    op->selective = graph->options.naive_attention ? SELECTIVE_KEEPS : SELECTIVE_RECOMPUTES;
    return op;
}

struct kernel_call *add_kernel(struct layer_graph *graph, enum kernel_kind kind) {
    struct graph_op *op = graph->last;
    struct kernel_call *call = arena_allocate(graph->arena, 1, sizeof *call);
    call->kind = kind;
    *(op->last_kernel ? &op->last_kernel->next : &op->kernels) = call;
    return op->last_kernel = call;
}

struct kernel_call *add_vector(struct layer_graph *graph, double forward_values,
                               double backward_values) {
    struct kernel_call *call = add_kernel(graph, KERNEL_VECTOR);
    call->values[FORWARD] = forward_values;
    call->values[BACKWARD] = backward_values;
    return call;
}

struct linear *add_matmul(struct layer_graph *graph, uint64_t inputs, uint64_t outputs) {
    struct linear *linear = &add_kernel(graph, KERNEL_MATMUL)->linear;
    struct weight_format format = graph_format(graph, graph->part);
    *linear = (struct linear){inputs,          outputs,         format.multiplied,
                              .row_shards = 1, .row_copies = 1, .weight_bytes = format.bytes};
    return linear;
}

static struct linear *add_matrix(struct layer_graph *graph, uint64_t inputs, uint64_t outputs) {
    bool routed = graph->rows == ROWS_ROUTED;
    double matrices = routed ? (double)graph->shape->experts / graph->options.ep : 1;
    struct linear *linear = add_matmul(graph, inputs, outputs);
    linear->adaptable = !routed;
    linear->casts_input = true;
    add_weights(graph, matrices * (double)inputs * (double)outputs);
    return linear;
}

void add_linear(struct layer_graph *graph, uint64_t inputs, uint64_t outputs) {
    if (!inputs || !outputs)
        return;
    struct linear *linear = add_matrix(graph, inputs, outputs);
    if (!graph->shape->two_streams)
        return;
    uint32_t tokens = sequence_tokens(graph), text = min_u32(graph->shape->text_tokens, tokens / 2);
    set_matmul_rows(graph, linear, tokens - text);
    set_matmul_rows(graph, add_matrix(graph, inputs, outputs), text);
}

void add_weights(struct layer_graph *graph, double count) {
    graph->parameters[graph->rows == ROWS_ROUTED ? EXPERT_WEIGHTS : COMMON_WEIGHTS] += count;
    graph->part_parameters[graph->part] += count;
}

static enum direction summing_direction(enum tensor_split split) {
    return split == ROW_PARALLEL ? FORWARD : BACKWARD;
}

struct operator_transfer sharded_transfer(enum tensor_split split, double values) {
    struct operator_transfer transfer = {GROUP_TENSOR,
                                         {COLLECTIVE_ALL_GATHER, COLLECTIVE_ALL_GATHER},
                                         {values, values},
                                         .first = split == COLUMN_PARALLEL};
    transfer.op[summing_direction(split)] = COLLECTIVE_REDUCE_SCATTER;
    return transfer;
}

struct graph_op *add_tensor_parallel(struct layer_graph *graph, enum tensor_split split) {
    struct graph_op *op = add_operator(graph);
    op->transfer = sharded_transfer(split, graph->shape->hidden);
    if (!graph->options.sequence_parallel) {
        op->transfer.op[summing_direction(split)] = COLLECTIVE_ALL_REDUCE;
        op->transfer.values[!summing_direction(split)] = 0;
    } else if (graph->options.overlaps_tensor) {
        /* The matmul runs shard by shard, and only the chip's own shard needs no transfer. */
        op->transfer.overlap = 1 - 1.0 / graph->options.tp;
    }
    return op;
}

void add_norm(struct layer_graph *graph) {
    double values = stream_values(graph);
    add_operator(graph)->saved_values = values;
    if (!graph->options.training) {
        /* Serving engines fuse the two, so that the sum is not read back. */
        add_vector(graph, values * (RESIDUAL_TRAFFIC[FORWARD] + NORM_TRAFFIC[FORWARD] - 1), 0);
        return;
    }
    add_vector(graph, values * RESIDUAL_TRAFFIC[FORWARD], values * RESIDUAL_TRAFFIC[BACKWARD]);
    add_cheap_operator(graph, values);
    add_vector(graph, values * NORM_TRAFFIC[FORWARD], values * NORM_TRAFFIC[BACKWARD]);
}

void add_column_parallel(struct layer_graph *graph, uint64_t outputs) {
    add_tensor_parallel(graph, COLUMN_PARALLEL)->saved_values = (double)outputs;
    add_linear(graph, graph->shape->hidden, outputs);
}

void add_row_parallel(struct layer_graph *graph, uint64_t inputs) {
    add_tensor_parallel(graph, ROW_PARALLEL);
    add_linear(graph, inputs, graph->shape->hidden);
}

/* The backward pass reads the inputs again, and writes their gradients. */
void add_activation(struct layer_graph *graph, uint64_t inputs, uint64_t outputs) {
    add_cheap_operator(graph, (double)outputs);
    add_vector(graph, (double)(inputs + outputs), (double)(2 * inputs + outputs));
}

double norm_parameters(const struct transformer *shape) {
    return (double)shape->hidden * (shape->minor.norm_bias ? 2 : 1);
}

/* A model states the norms of a layer of two blocks. */
double block_norm_parameters(const struct transformer *shape) {
    return shape->minor.norms * norm_parameters(shape) / 2;
}
