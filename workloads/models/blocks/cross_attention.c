/* cross_attention.c - attention to another sequence: a prompt's text, or an encoder's output. */
#include "workloads/models/blocks/blocks.h"

static void build(struct layer_graph *graph, const struct model_block *block) {
    const struct transformer *shape = graph->shape;
    uint64_t heads = tensor_share(graph, shape->heads), queries = heads * shape->head_dim;
    uint32_t head_values = shape->head_dim + shape->value_dim, tokens = sequence_tokens(graph);
    uint32_t attended = shape->text_tokens ? shape->text_tokens : tokens;
    graph->part = PART_ATTENTION;
    add_norm(graph);
    add_column_parallel(graph, queries);
    struct graph_op *keys = add_operator(graph);
    keys->saved_values = (double)(heads * head_values);
    add_linear(graph, shape->hidden, heads * head_values);
    set_rows_per_sequence(graph, keys, (uint64_t)attended * graph->options.cp); /* all on each */

    struct graph_op *core = add_attention(graph, block, queries, 0, shape->heads * head_values);
    core->label = "cross-attention";
    core->kernels->prefill.causal = false;
    core->kernels->prefill.fixed_pairs = (double)tokens * attended;
}

const struct block_kind cross_attention_block = {"projections", build};
