#include "workloads/training/operator_cost.h"

#include <math.h>

/* Values moved for each one that is cast to 8 bits: read, then written plain and transposed at
 * half the size. */
#define CAST_TRAFFIC 2.0

/* Values moved for each that is added to another in a kernel of its own: two read, one written. */
#define ADD_TRAFFIC 3.0

/* Values moved for each that a collective sends, which passes through a buffer at both ends: read,
 * written and read again, and as much for what comes in. */
#define TRANSFER_TRAFFIC 6.0

/* Values moved in each round of a context group's ring for each that attention yields, {forward,
 * backward}: partial results are added up, and so are the gradients of queries, keys and values. */
static const double MERGE_TRAFFIC[] = {ADD_TRAFFIC, ADD_TRAFFIC + 1};

enum {
    BACKWARD_KERNELS = 2,        /* assumed, for each forward one */
    NAIVE_ATTENTION_KERNELS = 4, /* scores, softmax, dropout, weighted sum */
};

double vector_s(const struct training_job *job, const struct chip *chip, double values) {
    double slowdown =
        chip->vector_efficiency > 0 ? chip->hbm_efficiency / chip->vector_efficiency : 1;
    return vector_kernel(chip, values * job_value_bytes(job) * job->stack.vector_traffic * slowdown)
        .time_s;
}

double interference_s(const struct training_job *job, const struct chip *chip,
                      const struct layout *layout, struct group_transfer transfer) {
    if (transfer.bytes == 0)
        return 0;
    double sent_bytes = (double)transfer.bytes *
                        collective_bus_factor(transfer.op, group_size(layout, transfer.group));
    return job->stack.interference * stream_s(chip, TRANSFER_TRAFFIC * sent_bytes);
}

/* The host then launches nothing but the whole step. A recommender's shapes never change, so its
 * step is a graph wherever the stack can make one. */
static bool runs_as_graph(const struct training_job *job) {
    double least_chips = job->stack.graph_node_chips;
    return least_chips > 0 &&
           (job->node_chips >= least_chips || job->model->kind == MODEL_RECOMMENDER);
}

/* Each of the ep * etp chips that share the experts brings its tp share of a micro-batch. */
static uint64_t tokens_of(const struct layer_pricing *pricing, enum row_kind rows) {
    const struct layout *layout = pricing->layout;
    if (rows != ROWS_ROUTED)
        return pricing->tokens;
    return divide_up(pricing->tokens * layout->ep * layout->etp, layout->tp);
}

double priced_rows(const struct layer_pricing *pricing, enum row_kind rows) {
    return graph_rows(pricing->graph, rows, tokens_of(pricing, rows));
}

static void charge(struct operator_cost *cost, double forward_s, double backward_s,
                   uint32_t kernels) {
    cost->compute_s[FORWARD] += forward_s;
    cost->compute_s[BACKWARD] += backward_s;
    cost->kernels += kernels;
}

static double matmul_s(const struct layer_pricing *pricing, struct matmul matmul) {
    return matmul_kernel(pricing->chip, matmul).time_s /
           (pricing->chip->training_efficiency * pricing->job->stack.matmul_speed);
}

static double weight_gradient_s(const struct layer_pricing *pricing, struct matmul forward) {
    /* Sums over a whole micro-batch of tokens need more range than int8 has. */
    if (forward.dtype == DTYPE_INT8)
        forward.dtype = dtype_of_activations(forward.dtype);
    double weights = (double)forward.batch * (double)forward.k * (double)forward.n;
    /* The step's sum of gradients is read and written. */
    return matmul_s(pricing, matmul_weight_gradient(forward)) +
           stream_s(pricing->chip, 2 * weights * job_gradient_bytes(pricing->job));
}

static void charge_matmul(const struct layer_pricing *pricing, struct operator_cost *cost,
                          struct matmul matmul, bool trained) {
    const struct training_job *job = pricing->job;
    double speed = cost->op->rows == ROWS_ROUTED ? job->stack.expert_speed : 1;
    double weight_s = trained ? weight_gradient_s(pricing, matmul) / speed : 0;
    cost->weight_gradient_s += weight_s;
    charge(cost, matmul_s(pricing, matmul) / speed,
           matmul_s(pricing, matmul_input_gradient(matmul)) / speed + weight_s, 1);
    double cast = CAST_TRAFFIC * job->stack.cast_traffic * (double)matmul.batch * (double)matmul.m;
    if (matmul.dtype != dtype_of_activations(matmul.dtype))
        charge(cost, vector_s(job, pricing->chip, cast * (double)matmul.k),
               vector_s(job, pricing->chip, cast * (double)matmul.n), 1);
}

/* A grouped matmul cannot add its experts' biases itself, or apply what follows them. */
static void charge_bias(const struct layer_pricing *pricing, struct operator_cost *cost,
                        struct matmul matmul) {
    const struct stack *stack = &pricing->job->stack;
    double values = (double)matmul.batch * (double)matmul.m * (double)matmul.n;
    double each_s = vector_s(pricing->job, pricing->chip,
                             stack->bias_traffic * stack->routing_traffic * values);
    charge(cost, each_s, each_s, 1);
}

static void charge_linear(struct layer_pricing *pricing, struct operator_cost *cost,
                          const struct linear *linear) {
    enum row_kind rows = cost->op->rows;
    struct matmul matmul = graph_matmul(pricing->graph, rows, linear, tokens_of(pricing, rows));
    uint32_t rank = pricing->job->lora_rank;
    charge_matmul(pricing, cost, matmul, rank == 0 && !linear->weightless);
    if (linear->weightless) /* the other operand's gradient */
        charge(cost, 0, matmul_s(pricing, matmul_input_gradient(matmul)), 0);
    if (rows == ROWS_ROUTED && pricing->graph->shape->minor.mlp_bias)
        charge_bias(pricing, cost, matmul);
    if (rank == 0 || !linear->adaptable)
        return;
    enum dtype dtype = dtype_of_activations(matmul.dtype);
    charge_matmul(pricing, cost, (struct matmul){1, matmul.m, matmul.k, rank, dtype}, true);
    charge_matmul(pricing, cost, (struct matmul){1, matmul.m, rank, matmul.n, dtype}, true);
    /* The adapter's results are added to the outputs, and to the inputs' gradients. */
    double added = ADD_TRAFFIC * (double)matmul.m;
    charge(cost, vector_s(pricing->job, pricing->chip, added * (double)matmul.n),
           vector_s(pricing->job, pricing->chip, added * (double)matmul.k), 0);
    pricing->adapter_parameters += (double)rank * (double)(matmul.k + matmul.n);
}

static double attention_speed(const struct training_job *job, const struct chip *chip, bool naive) {
    const struct stack *stack = &job->stack;
    bool of_images = job->model->transformer.sample_tokens > 0 && stack->image_attention_speed > 0;
    double speed = chip->training_efficiency *
                   (of_images ? stack->image_attention_speed : stack->attention_speed);
    if (naive || stack->attention_limit_flops_per_s == 0)
        return speed;
    return fmin(speed, stack->attention_limit_flops_per_s /
                           (chip_peak_flops_per_s(chip, DTYPE_BF16) * chip->attention_efficiency));
}

/* Each round of a context group's ring is a kernel of its own, with an equal share of the work. */
static void charge_attention(const struct layer_pricing *pricing, struct operator_cost *cost,
                             struct attention attention) {
    const struct chip *chip = pricing->chip;
    uint32_t cp = pricing->layout->cp;
    attention.sequences = (double)pricing->layout->micro_batch / cp / cp;
    attention.queries = attention.keys = pricing->job->seq_len;
    double scale = cp / attention_speed(pricing->job, chip, attention.naive);
    charge(cost, attention_forward(chip, &attention).time_s * scale,
           attention_backward(chip, &attention).time_s * scale,
           cp * (attention.naive ? NAIVE_ATTENTION_KERNELS : 1));
    double results = (double)pricing->tokens * attention.heads * attention.value_dim;
    if (cp > 1 && pricing->job->stack.overlaps_context)
        charge(cost, (cp - 1) * vector_s(pricing->job, chip, MERGE_TRAFFIC[FORWARD] * results),
               (cp - 1) * vector_s(pricing->job, chip, MERGE_TRAFFIC[BACKWARD] * results), cp - 1);
}

struct operator_cost price_operator(struct layer_pricing *pricing, const struct graph_op *op) {
    const struct training_job *job = pricing->job;
    const struct chip *chip = pricing->chip;
    struct operator_cost cost = {op};
    double rows = priced_rows(pricing, op->rows), routing_s = 0;
    for (const struct kernel_call *call = op->kernels; call; call = call->next) {
        double traffic = rows * (call->kind == KERNEL_ROUTING ? job->stack.routing_traffic : 1);
        switch (call->kind) {
        case KERNEL_MATMUL:
            charge_linear(pricing, &cost, &call->linear);
            break;
        case KERNEL_VECTOR:
        case KERNEL_ROUTING:
            charge(&cost, vector_s(job, chip, traffic * call->values[FORWARD]),
                   vector_s(job, chip, traffic * call->values[BACKWARD]), 1);
            if (call->kind == KERNEL_ROUTING) /* a pass has two: to dispatch and to combine */
                routing_s += job->stack.routing_launch_s * job->model->transformer.experts / 2;
            break;
        case KERNEL_ATTENTION:
            charge_attention(pricing, &cost, call->prefill);
            break;
        case KERNEL_LOOKUP:
            charge(&cost, embedding_lookup(chip, graph_lookup(call, rows)).time_s,
                   embedding_update(chip, graph_lookup(call, rows)).time_s, 1);
            break;
        }
    }
    cost.host_s[FORWARD] = runs_as_graph(job) ? 0 : cost.kernels * job->stack.launch_s + routing_s;
    cost.host_s[BACKWARD] = BACKWARD_KERNELS * cost.host_s[FORWARD];
    return cost;
}
