/* tables.c - the input of a DLRM (arXiv:1906.00091): embedding tables, and the bottom layers.
 *
 * The tables are sharded evenly, and the dense layers replicated. A chip looks up the rows that all
 * chips' samples need, and an all-to-all returns the pooled vectors beside the bottom layers. The
 * chips of a tensor group share out their samples. */
#include "workloads/models/blocks/blocks.h"

struct graph_op *add_dense_layers(struct layer_graph *graph, const struct dense_layer *layers,
                                  uint32_t count) {
    struct graph_op *op = add_operator(graph);
    op->label = "dense layers";
    for (const struct dense_layer *layer = layers; count-- > 0; layer++) {
        add_matmul(graph, layer->inputs, layer->outputs)->row_shards = graph->options.tp;
        graph->parameters[COMMON_WEIGHTS] += (layer->inputs + 1.0) * layer->outputs;
        op->saved_values += layer->inputs;
    }
    return op;
}

static void build(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    const struct recommender *model = &graph->model->recommender;
    double rows = rows_per_sample(model), pooled = 0, tp = graph->options.tp;
    for (uint32_t i = 0; i < model->table_groups; i++) {
        const struct embedding_tables *tables = &model->tables[i];
        pooled += (double)tables->count * tables->dim;
        graph->table_rows += tables->count * (double)tables->rows;
        graph->table_parameters += tables->count * (double)tables->rows * tables->dim;
        graph->looked_up_parameters += tables->count * tables->lookups * tables->dim;
    }
    enum dtype dtype = graph->options.training ? TRAINED_TABLE_DTYPE : graph->options.dtype;
    add_operator(graph)->saved_values = pooled;
    add_kernel(graph, KERNEL_LOOKUP)->lookup = (struct lookup){
        .rows = rows / tp,
        .row_bytes = graph->looked_up_parameters / rows * dtype_bytes(dtype),
        .pooled_bytes = pooled / tp * dtype_bytes(dtype_of_activations(dtype)),
    };
    add_dense_layers(graph, model->bottom, model->bottom_count)->transfer =
        (struct operator_transfer){GROUP_TABLES,
                                   {COLLECTIVE_ALL_TO_ALL, COLLECTIVE_ALL_TO_ALL},
                                   {pooled / tp, pooled / tp},
                                   .overlap = 1};
}

const struct block_kind tables_block = {"lookups", build};
