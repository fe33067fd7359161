/* patches.c - what transformers of images and video have beside attention and MLPs. */
#include "workloads/models/blocks/blocks.h"

/* Assumed: the values moved, {forward, backward}, for each that is scaled, shifted and gated. */
static const double MODULATION_TRAFFIC[] = {4, 7};

static void build_input(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    const struct transformer *shape = graph->shape;
    add_operator(graph)->saved_values = shape->patch_values;
    add_linear(graph, shape->patch_values, shape->hidden);
    graph->parameters[COMMON_WEIGHTS] += shape->minor.unlisted / graph->options.tp;
}

/* `sizes[0]` values for each token. A classifier has none, since it reads one token of a sample. */
static void build_output(struct layer_graph *graph, const struct model_block *block) {
    add_norm(graph);
    add_linear(graph, graph->shape->hidden, block->sizes[0]);
    graph->parameters[COMMON_WEIGHTS] += norm_parameters(graph->shape) + block->sizes[0];
}

/* The step of the diffusion scales, shifts and gates a layer's blocks (arXiv:2212.09748). A layer
 * computes `sizes[0]` such vectors for each sample, and learns `sizes[1]` outright. */
static void build_modulation(struct layer_graph *graph, const struct model_block *block) {
    uint64_t hidden = graph->shape->hidden,
             computed = tensor_share(graph, block->sizes[0] * hidden);
    struct graph_op *vectors = add_operator(graph);
    add_linear(graph, hidden, computed);
    set_rows_per_sequence(graph, vectors, 1);
    graph->parameters[COMMON_WEIGHTS] += (double)(computed + block->sizes[1] * hidden);

    double values = 2 * stream_values(graph); /* at attention, and at the MLP */
    add_cheap_operator(graph, values);
    add_vector(graph, values * MODULATION_TRAFFIC[FORWARD], values * MODULATION_TRAFFIC[BACKWARD]);
}

/* The whole vision tower, for `sizes[0]` images in each sequence. Without any it is only held. */
static void build_tower(struct layer_graph *graph, const struct model_block *block) {
    const struct model *tower = graph->model->vision;
    struct graph_op *before = graph->last;
    uint32_t op_count = graph->op_count, tokens = tower->transformer.sample_tokens;
    graph->shape = &tower->transformer;
    for (uint32_t position = 0; position < tower->positions; position++) {
        const struct model_block *blocks = tower->types[tower->type_at[position]].blocks;
        for (uint32_t i = 0; i < MAX_LAYER_BLOCKS && blocks[i].kind; i++)
            blocks[i].kind->build(graph, &blocks[i]);
    }
    if (!block->sizes[0]) {
        *(before ? &before->next : &graph->ops) = NULL;
        graph->last = before;
        graph->op_count = op_count;
        graph->part_parameters[PART_ATTENTION] = graph->part_parameters[PART_MLP] = 0; /* 16 bits */
        return;
    }
    for (struct graph_op *op = before ? before->next : graph->ops; op; op = op->next) {
        op->label = graph->label;
        set_rows_per_sequence(graph, op, (uint64_t)block->sizes[0] * tokens);
        if (op->kernels && op->kernels->kind == KERNEL_ATTENTION) {
            op->kernels->prefill.fixed_pairs = (double)block->sizes[0] * tokens * tokens;
            op->transfer = (struct operator_transfer){0}; /* a context group shares out images */
        }
    }
}

const struct block_kind patches_block = {"patches", build_input};
const struct block_kind patch_output_block = {"output", build_output};
const struct block_kind modulation_block = {"modulation", build_modulation};
const struct block_kind vision_tower_block = {"vision tower", build_tower};
