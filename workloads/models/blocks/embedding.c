/* embedding.c - a transformer's tables of tokens and positions, sharded by vocabulary. */
#include "workloads/models/blocks/blocks.h"

static void build(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    const struct transformer *shape = graph->shape;
    double rows = (double)shape->vocab + shape->minor.learned_positions;
    graph->part = PART_EMBEDDING;
    add_weights(graph, (rows * shape->hidden + shape->minor.unlisted) / graph->options.tp);
    add_tensor_parallel(graph, ROW_PARALLEL);
    add_vector(graph, COPY_TRAFFIC * shape->hidden, COPY_TRAFFIC * shape->hidden);
}

const struct block_kind embedding_block = {"embedding", build};
