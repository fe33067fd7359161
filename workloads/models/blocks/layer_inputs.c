/* layer_inputs.c - blocks that bring a token's embedding into a later layer. */
#include "workloads/models/blocks/blocks.h"

/* Multi-token prediction (arXiv:2412.19437) joins the stream to the next token's embedding. */
static void build_prediction(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    graph->part = PART_MLP;
    add_norm(graph);
    add_norm(graph);
    add_row_parallel(graph, tensor_share(graph, 2ULL * graph->shape->hidden));
    graph->parameters[COMMON_WEIGHTS] += 2 * norm_parameters(graph->shape);
}

/* Gemma's embeddings for each layer, `sizes[0]` wide, from a table of `sizes[1]` rows and from a
 * projection of the first embedding. The stream gates them. */
static void build_layer_embedding(struct layer_graph *graph, const struct model_block *block) {
    uint64_t width = tensor_share(graph, block->sizes[0]);
    graph->part = PART_MLP;
    add_norm(graph);
    add_column_parallel(graph, 2 * width);
    add_activation(graph, 3 * width, width);
    add_row_parallel(graph, width);
    graph->parameters[COMMON_WEIGHTS] += norm_parameters(graph->shape);
    graph->part = PART_EMBEDDING;
    add_weights(graph, (double)width * block->sizes[1]);
}

const struct block_kind prediction_block = {"multi-token prediction", build_prediction};
const struct block_kind layer_embedding_block = {"embedding", build_layer_embedding};
