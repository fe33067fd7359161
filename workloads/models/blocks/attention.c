/* attention.c - multi-head and grouped-query attention, full or within a window. Key-value heads
 * are copied where there are fewer than the chips of a tensor group. */
#include "workloads/models/blocks/blocks.h"

/* For each score of naive attention: the softmax, the dropout's mask and its output. */
#define SAVED_SCORE_VALUES 2.5

static double minor_parameters(const struct transformer *shape, uint32_t all_cached) {
    const struct minor_parameters *has = &shape->minor;
    double queries = (double)shape->heads * shape->head_dim;
    double each = block_norm_parameters(shape) + (has->qkv_bias ? queries + all_cached : 0) +
                  (has->output_bias ? shape->hidden : 0) +
                  (has->qk_norm ? (2.0 - shape->borrows_cache) * shape->head_dim : 0) +
                  (has->wide_qk_norm ? queries + (double)shape->kv_heads * shape->head_dim : 0) +
                  (has->attention_sinks ? shape->heads : 0);
    return shape->two_streams ? 2 * each : each;
}

/* Each chip works through the keys and values of the others as they come round, and their
 * gradients travel with them in the backward pass. */
static struct operator_transfer ring_attention(uint32_t cp, double cached) {
    return (struct operator_transfer){
        GROUP_CONTEXT,           {COLLECTIVE_SEND_RECV, COLLECTIVE_SEND_RECV},
        {cached, 2 * cached},    .first = true,
        .overlap = 1 - 1.0 / cp, .rounds = cp - 1};
}

struct graph_op *add_attention(struct layer_graph *graph, const struct model_block *block,
                               uint64_t projected, uint32_t cached, uint32_t all_cached) {
    const struct transformer *shape = graph->shape;
    const struct graph_options *options = &graph->options;
    uint64_t heads = tensor_share(graph, shape->heads), results = heads * shape->value_dim;
    /* Serving rotates the queries and writes the KV cache. Training also puts the heads first, and
     * back again afterwards. */
    double copied =
        (double)(options->training ? projected + results : heads * shape->head_dim + cached);
    add_cheap_operator(graph, (double)results);
    add_vector(graph, COPY_TRAFFIC * copied, COPY_TRAFFIC * copied);

    struct graph_op *core = add_operator(graph);
    core->label = block->window ? "windowed attention" : "attention";
    core->selective = SELECTIVE_RECOMPUTES;
    core->transfer = ring_attention(options->cp, cached);
    if (options->naive_attention)
        core->saved_values = SAVED_SCORE_VALUES * (double)heads * options->context;
    struct kernel_call *call = add_kernel(graph, KERNEL_ATTENTION);
    call->decode = call->prefill = (struct attention){
        .heads = (uint32_t)heads,
        .kv_heads = (uint32_t)tensor_share(graph, shape->kv_heads),
        .key_dim = shape->head_dim,
        .value_dim = shape->value_dim,
        .window = block->window,
        .causal = !shape->bidirectional,
        .chunked = shape->chunked,
        .naive = options->naive_attention,
        .dtype = options->dtype,
        .kv_dtype = options->kv_dtype,
    };
    call->decode.cached_values = cached;

    if (shape->output_gate)
        add_activation(graph, 2 * results, results);
    add_row_parallel(graph, results);
    graph->parameters[COMMON_WEIGHTS] += minor_parameters(shape, all_cached);
    if (!shape->bidirectional && !shape->borrows_cache)
        *graph->block_cache = (struct cache_entry){cached, block->window};
    return core;
}

static void build(struct layer_graph *graph, const struct model_block *block) {
    const struct transformer *shape = graph->shape;
    uint32_t head_values = shape->head_dim + shape->value_dim;
    uint32_t cached = (uint32_t)tensor_share(graph, shape->kv_heads) * head_values;
    uint64_t heads = tensor_share(graph, shape->heads);
    uint64_t projected = heads * (shape->head_dim + (shape->output_gate ? shape->value_dim : 0));
    if (!shape->borrows_cache)
        projected += shape->values_are_keys ? cached / 2 : cached;
    graph->part = PART_ATTENTION;
    add_norm(graph);
    add_column_parallel(graph, projected);
    add_attention(graph, block, projected, cached, shape->kv_heads * head_values);
}

const struct block_kind attention_block = {
    "projections", build, "full_attention sliding_attention chunked_attention attention"};
