/* experts.c - a mixture of experts: the router, the shared experts and the routed ones. */
#include "workloads/models/blocks/blocks.h"

#include "base/integers.h"

/* Of 16 bits: 8, and an fp32 scale for each 128 values (arXiv:2412.19437). */
#define QUANTIZED_DISPATCH_SHARE ((8 + 32.0 / 128) / 16)

/* Whether tokens go to other chips than their own tensor group's. */
static bool dispatches(const struct graph_options *options) {
    if (options->training)
        return options->ep > 1 || options->expert_tp != options->tp;
    return options->expert_sources > 1;
}

static uint32_t routed_width(const struct transformer *shape) {
    return shape->expert_inputs ? shape->expert_inputs : shape->hidden;
}

/* Dispatch sorts the copies of the tokens and sends them to their experts, and combine undoes
 * that. Each chip of a tensor group carries its share, and all take as long as the busiest. What
 * goes to the experts feeds a matmul, and so may be sent in that one's precision. */
static struct graph_op *add_all_to_all(struct layer_graph *graph, bool combines) {
    const struct transformer *shape = graph->shape;
    const struct graph_options *options = &graph->options;
    double back = (double)routed_width(shape) * shape->experts_per_token / options->tp *
                  graph_chip_skew(graph);
    bool quantized = options->quantizes_dispatch && dtype_is_quantized(options->dtype);
    double out = quantized ? back * QUANTIZED_DISPATCH_SHARE : back;
    struct graph_op *op = add_operator(graph);
    op->saved_values = routed_width(shape);
    add_vector(graph, COPY_TRAFFIC * routed_width(shape), COPY_TRAFFIC * routed_width(shape))
        ->kind = KERNEL_ROUTING;
    if (dispatches(options))
        op->transfer = (struct operator_transfer){GROUP_EXPERT,
                                                  {COLLECTIVE_ALL_TO_ALL, COLLECTIVE_ALL_TO_ALL},
                                                  {combines ? back : out, combines ? out : back},
                                                  .first = combines};
    return op;
}

/* The chips that an expert is split over gather the shares that they were sent, or sum them. */
static void add_expert_tensor_transfer(struct layer_graph *graph, enum tensor_split split) {
    const struct graph_options *options = &graph->options;
    if (!dispatches(options) || options->expert_tp == 1)
        return;
    struct operator_transfer *transfer = &add_operator(graph)->transfer;
    if (options->training) {
        *transfer = sharded_transfer(split, routed_width(graph->shape));
        transfer->group = GROUP_EXPERT_TENSOR;
        transfer->rows = ROWS_ROUTED;
    } else {
        *transfer = sharded_transfer(split, (double)routed_width(graph->shape) *
                                                graph->shape->experts_per_token);
    }
}

static void add_routed_experts(struct layer_graph *graph) {
    const struct transformer *shape = graph->shape;
    const struct graph_options *options = &graph->options;
    uint64_t width = divide_up(shape->expert_ffn, options->expert_tp),
             up = mlp_up_width(shape, width);
    const char *label = graph->label;
    graph->label = "experts";
    graph->rows = ROWS_ROUTED;
    graph->part = PART_EXPERTS;
    add_all_to_all(graph, false);
    add_expert_tensor_transfer(graph, COLUMN_PARALLEL);
    add_operator(graph)->saved_values = (double)up;
    add_linear(graph, routed_width(shape), up);
    add_activation(graph, up, width);
    add_operator(graph);
    add_linear(graph, width, routed_width(shape));
    add_expert_tensor_transfer(graph, ROW_PARALLEL);
    /* Only the router's gradient needs the experts' results. Selective recomputation applies the
     * router's weights with the activation instead, where it redoes that anyway. */
    add_all_to_all(graph, true)->selective =
        options->naive_attention ? SELECTIVE_KEEPS : SELECTIVE_NEEDS_NONE;
    graph->parameters[EXPERT_WEIGHTS] +=
        shape->experts * mlp_biases(shape, shape->expert_ffn) / options->expert_tp / options->ep;
    graph->label = label;
    graph->rows = ROWS_TOKENS;
    graph->part = PART_SHARED_EXPERTS;
}

static void build(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    const struct transformer *shape = graph->shape;
    uint64_t shared = tensor_share(graph, shape->shared_ffn), up = mlp_up_width(shape, shared);
    graph->part = PART_SHARED_EXPERTS;
    add_norm(graph);
    /* Without shared experts, each chip of a tensor group routes only the tokens that it holds. */
    bool stays_sharded = graph->options.sequence_parallel && dispatches(&graph->options) && !shared;
    uint32_t router_shards = stays_sharded ? graph->options.tp : 1;
    if (stays_sharded)
        add_operator(graph);
    else
        add_column_parallel(graph, up);
    add_linear(graph, shape->hidden, shape->expert_inputs);
    graph->part = PART_OTHER;
    add_linear(graph, shape->hidden, shape->experts); /* the router */
    graph->last->last_kernel->linear.row_shards = router_shards;
    graph->last->saved_values += (double)shape->experts / router_shards;
    /* Serving engines fuse the router's softmax into the sorting. */
    add_activation(graph, up + (graph->options.training ? shape->experts : 0), shared);
    add_routed_experts(graph);
    if (!stays_sharded)
        add_row_parallel(graph, shared);
    add_linear(graph, shape->expert_inputs, shape->hidden);
    graph->parameters[COMMON_WEIGHTS] += block_norm_parameters(shape) +
                                         mlp_biases(shape, shape->shared_ffn) +
                                         (shape->minor.router_bias ? shape->experts : 0) +
                                         (shape->minor.shared_expert_gate ? shape->hidden : 0);
}

const struct block_kind experts_block = {"router and shared experts", build};
