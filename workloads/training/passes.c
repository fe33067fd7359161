#include "workloads/training/passes.h"

#include <math.h>
#include <stdlib.h>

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
    PIECES_PER_OPERATOR = 2,
};

struct layer_pricing {
    const struct training_job *job;
    const struct chip *chip;
    const struct layout *layout;
    const struct layer_graph *graph;
    uint64_t tokens; /* of a micro-batch, on one chip of the context group */
    double adapter_parameters;
};

struct operator_cost {
    const struct graph_op *op;
    double compute_s[DIRECTIONS], weight_gradient_s; /* which is part of the backward time */
    uint32_t kernels;                                /* going forward */
    double routing_launch_s;                         /* likewise */
};

const struct layer_graph *training_graphs(struct arena *arena, const struct training_job *job,
                                          const struct layout *layout) {
    struct graph_options options = {
        .training = true,
        .dtype = job->dtype,
        .kv_dtype = dtype_of_activations(job->dtype),
        .context = job->seq_len,
        .naive_attention = job->naive_attention,
        .image_traffic = job->stack.image_traffic,
        .chip_samples = layout->dp > 1 ? (double)job->batch / layout->dp : 0,
        .tp = layout->tp,
        .cp = layout->cp,
        .ep = layout->ep,
        .expert_tp = layout->etp,
        .sequence_parallel = layout->sequence_parallel == SWITCH_ON,
        .quantizes_dispatch = job->stack.quantizes_dispatch,
        .expert_skew = job->expert_skew,
        .overlaps_tensor = job->stack.overlaps_tensor,
    };
    return model_graphs(arena, job->model, options);
}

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

static double rows_of(const struct layer_pricing *pricing, enum row_kind rows) {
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
    double added =
        ADD_TRAFFIC * (double)matmul.m; /* to the outputs, and to the inputs' gradients */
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

static struct operator_cost cost_of(struct layer_pricing *pricing, const struct graph_op *op) {
    const struct training_job *job = pricing->job;
    const struct chip *chip = pricing->chip;
    struct operator_cost cost = {op};
    double rows = rows_of(pricing, op->rows);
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
                cost.routing_launch_s =
                    job->stack.routing_launch_s * job->model->transformer.experts / 2;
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
    return cost;
}

/* SparseCores leave the matrix units free, which meanwhile work on the next operator. */
static void hide_behind_lookup(const struct operator_cost *lookup, struct operator_cost *next) {
    if (!lookup->op->kernels || lookup->op->kernels->kind != KERNEL_LOOKUP)
        return;
    for (uint32_t direction = 0; direction < DIRECTIONS; direction++)
        next->compute_s[direction] =
            fmax(next->compute_s[direction] - lookup->compute_s[direction], 0);
    next->weight_gradient_s = fmin(next->weight_gradient_s, next->compute_s[BACKWARD]);
}

static void pass_add(struct layer_pass *pass, struct pass_piece piece) {
    bool sends = piece.transfer.bytes > 0;
    pass->compute_s += piece.compute_s * piece.repeats;
    pass->weight_gradient_s += piece.weight_gradient_s * piece.repeats;
    pass->transfers += sends ? piece.repeats : 0;
    if (!sends && pass->count > 0 && pass->pieces[pass->count - 1].transfer.bytes == 0) {
        struct pass_piece *last = &pass->pieces[pass->count - 1];
        last->compute_s += piece.compute_s;
        last->weight_gradient_s += piece.weight_gradient_s;
    } else if (sends || piece.compute_s > 0) {
        pass->pieces[pass->count++] = piece;
    }
}

/* Adds `share` of the operator to the pass. */
static void run_operator(const struct layer_pricing *pricing, const struct operator_cost *cost,
                         enum direction direction, double share, struct layer_pass *pass) {
    const struct stack *stack = &pricing->job->stack;
    const struct operator_transfer *sent = &cost->op->transfer;
    double bytes = share * rows_of(pricing, sent->rows) * sent->values[direction] *
                   job_value_bytes(pricing->job);
    struct group_transfer transfer =
        transfer_in(pricing->layout, sent->group, sent->op[direction], bytes);
    uint32_t rounds = transfer.bytes > 0 && sent->rounds > 0 ? sent->rounds : 1;
    bool overlaps = transfer.bytes > 0 && (sent->group != GROUP_CONTEXT || stack->overlaps_context);
    double overlap = overlaps ? sent->overlap : 0, compute_s = share * cost->compute_s[direction];
    double weight_s = direction == BACKWARD ? cost->weight_gradient_s : 0;
    double lost_s = interference_s(pricing->job, pricing->chip, pricing->layout, transfer);
    double beside_s = compute_s * overlap / rounds;
    struct pass_piece alone = {compute_s * (1 - overlap), weight_s * (1 - overlap), .repeats = 1};
    struct pass_piece together = {beside_s + fmin(lost_s, beside_s), weight_s * overlap / rounds,
                                  transfer, transfer.group == GROUP_EXPERT ? lost_s : 0, rounds};
    bool transfer_first = sent->first == (direction == FORWARD);
    pass_add(pass, transfer_first ? together : alone);
    pass_add(pass, transfer_first ? alone : together);

    double host_s =
        runs_as_graph(pricing->job) ? 0 : cost->kernels * stack->launch_s + cost->routing_launch_s;
    pass->host_s += share * host_s * (direction == BACKWARD ? BACKWARD_KERNELS : 1);
}

static bool starts_with_matmul(const struct graph_op *op) {
    return op && op->kernels && op->kernels->kind == KERNEL_MATMUL;
}

static bool is_fused_attention(const struct graph_op *op) {
    return op && op->kernels && op->kernels->kind == KERNEL_ATTENTION &&
           !op->kernels->prefill.naive;
}

/* The share of an operator that runs again before the backward pass. */
static double redone_share(const struct stack *stack, const struct graph_op *op,
                           enum recompute recompute) {
    if (recompute == RECOMPUTE_FULL)
        return op->next || !stack->prunes_recomputation;
    if (recompute != RECOMPUTE_SELECTIVE)
        return 0;
    if (op->selective == SELECTIVE_RECOMPUTES)
        return !(stack->keeps_attention && is_fused_attention(op));
    return starts_with_matmul(op) && op->saved_values > 0 ? stack->selective_matmuls : 0;
}

static double saved_bytes(const struct layer_pricing *pricing, const struct graph_op *op) {
    const struct training_job *job = pricing->job;
    if (op->selective == SELECTIVE_NEEDS_NONE && job->stack.drops_expert_results)
        return 0;
    double rows = rows_of(pricing, op->rows),
           logit_bytes = rows * op->logits * job->stack.logit_bytes;
    bool feeds_matmul = !starts_with_matmul(op) && starts_with_matmul(op->next) &&
                        dtype_is_quantized(op->next->kernels->linear.dtype);
    if (job->stack.logit_tile_bytes > 0)
        logit_bytes = fmin(logit_bytes, job->stack.logit_tile_bytes);
    return rows * op->saved_values * (feeds_matmul ? job_matmul_bytes(job) : job_value_bytes(job)) +
           logit_bytes;
}

/* Full recomputation saves only the layer's input, which is what its first operator saves. */
static void write_passes(struct arena *arena, struct layer_pricing *pricing,
                         enum recompute recompute, double recomputed_share,
                         struct layer_work *work) {
    const struct layer_graph *graph = pricing->graph;
    size_t most = (size_t)PIECES_PER_OPERATOR * graph->op_count;
    work->passes[FORWARD].pieces = arena_allocate(arena, most, sizeof(struct pass_piece));
    work->passes[BACKWARD].pieces = arena_allocate(arena, 2 * most, sizeof(struct pass_piece));
    struct operator_cost *costs = allocate(graph->op_count, sizeof *costs), *cost = costs;
    for (const struct graph_op *op = graph->ops; op; op = op->next, cost++) {
        *cost = cost_of(pricing, op);
        if (cost > costs && pricing->chip->sparse_cores > 0)
            hide_behind_lookup(cost - 1, cost);
        run_operator(pricing, cost, FORWARD, 1, &work->passes[FORWARD]);
        double redone = redone_share(&pricing->job->stack, op, recompute);
        if (redone > 0)
            run_operator(pricing, cost, FORWARD, redone * recomputed_share,
                         &work->passes[BACKWARD]);
        double bytes = saved_bytes(pricing, op), dropped = redone;
        if (recompute == RECOMPUTE_FULL && op == graph->ops)
            dropped = 0;
        /* The operator before attention stands for its result. */
        if (recompute == RECOMPUTE_SELECTIVE && pricing->job->stack.keeps_attention &&
            is_fused_attention(op->next))
            dropped = 0;
        work->working_bytes += dropped * bytes;
        if (recompute == RECOMPUTE_SELECTIVE && op->selective == SELECTIVE_NEEDS_NONE)
            dropped = 1;
        work->saved_bytes += (1 - dropped * recomputed_share) * bytes;
    }
    while (cost > costs)
        run_operator(pricing, --cost, BACKWARD, 1, &work->passes[BACKWARD]);
    free(costs);
}

static void hold_weights(const struct layer_pricing *pricing, struct layer_work *work) {
    const struct layer_graph *graph = pricing->graph;
    for (uint32_t set = 0; set < WEIGHT_SETS; set++) {
        double adapters = set == COMMON_WEIGHTS ? pricing->adapter_parameters : 0;
        work->parameters[set] = graph->parameters[set] + adapters;
        work->trained[set] = pricing->job->lora_rank > 0 ? adapters : graph->parameters[set];
    }
    double each_bytes = dtype_bytes(TRAINED_TABLE_DTYPE),
           shards = group_size(pricing->layout, GROUP_TABLES);
    work->tied_parameters = graph->tied_parameters;
    work->table_bytes = graph->table_parameters * each_bytes / shards;
    work->table_state_bytes = graph->table_rows * each_bytes / shards;
}

const struct layer_work *layers_work(struct arena *arena, const struct layer_graph *graphs,
                                     const struct training_job *job, const struct chip *chip,
                                     const struct layout *layout, double recomputed_share) {
    const struct model *model = job->model;
    uint32_t input = model->type_at[0], output = model->type_at[model->positions - 1];
    uint64_t tokens = (uint64_t)layout->micro_batch * (job->seq_len / layout->cp);
    struct layer_work *works = arena_allocate(arena, model->type_count, sizeof *works);
    for (uint32_t type = 0; type < model->type_count; type++) {
        struct layer_pricing pricing = {job, chip, layout, &graphs[type], tokens};
        struct layer_work *work = &works[type];
        write_passes(arena, &pricing,
                     type == input || type == output ? RECOMPUTE_NONE : layout->recompute,
                     recomputed_share, work);
        hold_weights(&pricing, work);
    }
    /* The output's backward pass mostly follows its forward pass at once. */
    works[output].working_bytes = works[output].saved_bytes;
    works[output].waiting_bytes = works[output].saved_bytes;
    works[output].saved_bytes = 0;
    return works;
}
