/* mlp.c - a dense MLP, plain or gated. */
#include "workloads/models/blocks/blocks.h"

#define FORWARD_SHARE (1.0 / 3) /* assumed, as of matmuls */

uint64_t mlp_up_width(const struct transformer *shape, uint64_t width) {
    return shape->gated_mlp ? 2 * width : width;
}

double mlp_biases(const struct transformer *shape, uint64_t width) {
    return shape->minor.mlp_bias && width ? (double)(mlp_up_width(shape, width) + shape->hidden)
                                          : 0;
}

static void build(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    const struct transformer *shape = graph->shape;
    uint64_t width = tensor_share(graph, shape->ffn);
    graph->part = PART_MLP;
    add_norm(graph);
    if (shape->sample_tokens && graph->options.image_traffic > 0) {
        double values = graph->options.image_traffic * stream_values(graph);
        add_operator(graph)->label = "unfused kernels";
        add_vector(graph, values * FORWARD_SHARE, values * (1 - FORWARD_SHARE));
    }
    add_column_parallel(graph, mlp_up_width(shape, width));
    add_activation(graph, mlp_up_width(shape, width), width);
    add_row_parallel(graph, width);
    graph->parameters[COMMON_WEIGHTS] +=
        block_norm_parameters(shape) + (1 + shape->two_streams) * mlp_biases(shape, shape->ffn);
}

const struct block_kind mlp_block = {"mlp", build};
