/* tables.c - the input of a DLRM (arXiv:1906.00091): embedding tables, and the bottom layers.
 *
 * Large tables are sharded evenly, and small ones and the dense layers replicated. A chip looks up
 * the rows that all chips' samples need, and an all-to-all returns the pooled vectors beside the
 * bottom layers. The chips of a tensor group share out their samples. */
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

/* Summing a copy's gradients sends a vector for each row, and sharding it one for each sample. */
static bool is_replicated(const struct layer_graph *graph, const struct embedding_tables *tables) {
    return (double)tables->rows < graph->options.chip_samples;
}

static void build(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    const struct recommender *model = &graph->model->recommender;
    double rows = rows_per_sample(model), pooled = 0, sent = 0, tp = graph->options.tp;
    for (uint32_t i = 0; i < model->table_groups; i++) {
        const struct embedding_tables *tables = &model->tables[i];
        double width = (double)tables->count * tables->dim;
        pooled += width;
        graph->looked_up_parameters += width * tables->lookups;
        if (is_replicated(graph, tables)) {
            graph->parameters[COMMON_WEIGHTS] += width * (double)tables->rows;
            continue;
        }
        sent += width / tp;
        graph->table_rows += tables->count * (double)tables->rows;
        graph->table_parameters += width * (double)tables->rows;
    }
    enum dtype dtype = graph->options.training ? TRAINED_TABLE_DTYPE : graph->options.dtype;
    add_operator(graph)->saved_values = pooled;
    add_kernel(graph, KERNEL_LOOKUP)->lookup = (struct lookup){
        .rows = rows / tp,
        .row_bytes = graph->looked_up_parameters / rows * dtype_bytes(dtype),
        .pooled_bytes = pooled / tp * dtype_bytes(dtype_of_activations(dtype)),
    };
    struct operator_transfer exchange = {
        GROUP_TABLES, {COLLECTIVE_ALL_TO_ALL, COLLECTIVE_ALL_TO_ALL}, {sent, sent}, .overlap = 1};
    add_dense_layers(graph, model->bottom, model->bottom_count)->transfer = exchange;
    /* By tiers: within a node first, so that one message goes to each other node. */
    exchange.group = GROUP_TABLE_NODES;
    if (graph->options.training)
        add_operator(graph)->transfer = exchange;
}

const struct block_kind tables_block = {"lookups", build};
