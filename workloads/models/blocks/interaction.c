/* interaction.c - the output of a DLRM: dot products of a sample's vectors, and the top layers. */
#include "workloads/models/blocks/blocks.h"

static void build(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    const struct recommender *model = &graph->model->recommender;
    double tables = (double)table_count(model), pooled = 0;
    for (uint32_t i = 0; i < model->table_groups; i++)
        pooled += (double)model->tables[i].count * model->tables[i].dim;
    uint32_t vectors = (uint32_t)tables + (model->bottom_count > 0);
    /* As one tall matmul: libraries pack many samples into one tile or array. */
    add_operator(graph);
    add_kernel(graph, KERNEL_MATMUL)->linear =
        (struct linear){(uint64_t)(pooled / tables),
                        vectors,
                        dtype_of_activations(graph->options.dtype),
                        .row_shards = graph->options.tp,
                        .row_copies = vectors,
                        .weightless = true};
    add_dense_layers(graph, model->top, model->top_count);
}

const struct block_kind interaction_block = {"dense layers", build};
