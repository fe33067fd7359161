/* logits.c - the last norm, the logits, and the loss or the sampling. */
#include "workloads/models/blocks/blocks.h"

/* Assumed: the values moved for each logit. The loss, {forward, backward}, is a softmax in fp32. */
static const double LOSS_TRAFFIC[] = {6, 4};
#define SAMPLING_TRAFFIC 3.0

static void build(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    const struct transformer *shape = graph->shape;
    double table = (double)shape->vocab * shape->hidden / graph->options.tp;
    graph->parameters[COMMON_WEIGHTS] += norm_parameters(shape) / graph->options.tp;
    graph->part = PART_LOGITS;
    if (shape->tied_embeddings)
        graph->tied_parameters += table;
    else
        add_weights(graph, table);

    graph->rows = ROWS_SAMPLED;
    add_norm(graph);
    add_tensor_parallel(graph, COLUMN_PARALLEL);
    struct linear *linear = add_matmul(graph, shape->hidden, tensor_share(graph, shape->vocab));
    linear->casts_input = !graph->options.training;
    struct graph_op *last = add_operator(graph);
    if (graph->options.training) {
        double logits = (double)linear->outputs;
        linear->dtype = dtype_of_activations(linear->dtype);
        linear->weight_bytes = 0;
        add_vector(graph, logits * LOSS_TRAFFIC[FORWARD], logits * LOSS_TRAFFIC[BACKWARD]);
        last->logits = logits;
    } else {
        last->transfer = (struct operator_transfer){
            GROUP_TENSOR, {COLLECTIVE_ALL_GATHER}, {shape->vocab}, ROWS_SAMPLED, .first = true};
        add_vector(graph, SAMPLING_TRAFFIC * shape->vocab, 0);
    }
}

const struct block_kind logits_block = {"logits", build};
