/* recurrent.c - Mamba and linear attention: each head keeps a matrix of fixed size, its *state*, in
 * place of keys and values. In Mamba's terms the keys are B, the queries C and the values x. */
#include "workloads/models/blocks/blocks.h"

#include "base/integers.h"

enum {
    SCAN_CHANNELS = 64 /* assumed: those of the first Mamba that a kernel takes together */
};

/* One chip's share of the widths. */
struct recurrent_widths {
    uint64_t heads, keys, values;
};

static struct recurrent_widths begin(struct layer_graph *graph) {
    const struct recurrence *shape = &graph->shape->recurrence;
    uint64_t heads = tensor_share(graph, shape->heads);
    graph->part = PART_ATTENTION;
    graph->parameters[COMMON_WEIGHTS] += block_norm_parameters(graph->shape);
    add_norm(graph);
    return (struct recurrent_widths){heads, tensor_share(graph, shape->key_heads) * shape->key_dim,
                                     heads * shape->value_dim};
}

/* A cache is counted in values of its own dtype, which a state does not follow. */
static void hold_state(struct layer_graph *graph, double values, enum dtype dtype) {
    graph->block_cache->values +=
        values * dtype_bytes(dtype) / dtype_bytes(graph->options.kv_dtype);
    graph->block_cache->window = FIXED_STATE;
}

static void add_convolution(struct layer_graph *graph, uint64_t channels, bool biased) {
    uint32_t taps = graph->shape->recurrence.taps;
    add_activation(graph, channels, channels);
    graph->parameters[COMMON_WEIGHTS] += (double)channels * (taps + biased);
    hold_state(graph, (double)channels * (taps - 1), DTYPE_BF16);
}

/* The scan, its gated norm and the projection out. */
static void finish(struct layer_graph *graph, uint64_t heads, uint32_t value_dim,
                   uint64_t small_parameters) {
    uint32_t key_dim = graph->shape->recurrence.key_dim;
    uint64_t values = heads * value_dim;
    struct graph_op *scan = add_cheap_operator(graph, (double)values);
    scan->label = "recurrence";
    struct kernel_call *call = add_kernel(graph, KERNEL_ATTENTION);
    call->decode = call->prefill = (struct attention){.heads = (uint32_t)heads,
                                                      .kv_heads = (uint32_t)heads,
                                                      .key_dim = key_dim,
                                                      .value_dim = value_dim,
                                                      .window = FIXED_STATE,
                                                      .recurrent = true,
                                                      .dtype = graph->options.dtype,
                                                      .kv_dtype = DTYPE_BF16};
    hold_state(graph, (double)values * key_dim, STATE_DTYPE);
    add_activation(graph, 2 * values, values);
    add_row_parallel(graph, values);
    graph->parameters[COMMON_WEIGHTS] += (double)small_parameters;
}

/* arXiv:2312.00752. Every channel is a head, and has a step size of its own. */
static void build_mamba(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    const struct recurrence *shape = &graph->shape->recurrence;
    uint64_t values = begin(graph).values, selection = shape->step_rank + 2ULL * shape->key_dim;
    add_column_parallel(graph, 2 * values);
    add_convolution(graph, values, true);
    add_operator(graph)->saved_values = (double)(selection + values);
    add_linear(graph, values, selection);
    add_linear(graph, shape->step_rank, values);
    finish(graph, divide_up(values, SCAN_CHANNELS), SCAN_CHANNELS,
           values * (shape->key_dim + 2) + (shape->normed ? selection : 0));
}

/* arXiv:2405.21060. */
static void build_mamba2(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    const struct recurrence *shape = &graph->shape->recurrence;
    struct recurrent_widths own = begin(graph);
    add_column_parallel(graph, 2 * own.values + 2 * own.keys + own.heads);
    add_convolution(graph, own.values + 2 * own.keys, true);
    finish(graph, own.heads, shape->value_dim, 3 * own.heads + (shape->normed ? own.values : 0));
}

/* Gated DeltaNet, arXiv:2412.06464. */
static void build_delta(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    uint32_t value_dim = graph->shape->recurrence.value_dim;
    struct recurrent_widths own = begin(graph);
    add_column_parallel(graph, 2 * own.values + 2 * own.keys + 2 * own.heads);
    add_convolution(graph, own.values + 2 * own.keys, false);
    finish(graph, own.heads, value_dim, 2 * own.heads + value_dim);
}

/* Kimi Delta Attention, arXiv:2510.26692. Its two gates pass a bottleneck of one head's width. */
static void build_kimi_delta(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    uint32_t value_dim = graph->shape->recurrence.value_dim;
    struct recurrent_widths own = begin(graph);
    add_column_parallel(graph, own.values + 2 * own.keys + own.heads + 2ULL * value_dim);
    add_convolution(graph, own.values + 2 * own.keys, false);
    add_cheap_operator(graph, 2 * (double)own.values);
    add_linear(graph, value_dim, 2 * own.values);
    finish(graph, own.heads, value_dim, own.heads + own.values + value_dim);
}

/* Lightning attention, arXiv:2501.08313. */
static void build_lightning(struct layer_graph *graph, const struct model_block *block) {
    (void)block;
    struct recurrent_widths own = begin(graph);
    add_column_parallel(graph, 2 * own.values + 2 * own.keys);
    finish(graph, own.heads, graph->shape->recurrence.value_dim, own.values);
}

const struct block_kind mamba_block = {"projections", build_mamba};
const struct block_kind mamba2_block = {"projections", build_mamba2};
const struct block_kind delta_block = {"projections", build_delta};
const struct block_kind kimi_delta_block = {"projections", build_kimi_delta};
const struct block_kind lightning_block = {"projections", build_lightning};
