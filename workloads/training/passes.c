#include "workloads/training/passes.h"

#include <math.h>
#include <stdlib.h>

enum {
    PIECES_PER_OPERATOR = 2,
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
        /* Stacks fuse this traffic into the layers of language models alone. */
        .overlaps_tensor = job->stack.overlaps_tensor && job->model->transformer.sample_tokens == 0,
    };
    return model_graphs(arena, job->model, options);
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
    double bytes = share * priced_rows(pricing, sent->rows) * sent->values[direction] *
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

    pass->host_s += share * cost->host_s[direction];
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
    double rows = priced_rows(pricing, op->rows),
           logit_bytes = rows * op->logits * job->stack.logit_bytes;
    bool feeds_matmul = !starts_with_matmul(op) && starts_with_matmul(op->next) &&
                        dtype_is_quantized(op->next->kernels->linear.dtype);
    if (job->stack.logit_tile_bytes > 0)
        logit_bytes = fmin(logit_bytes, job->stack.logit_tile_bytes);
    return rows * op->saved_values * (feeds_matmul ? job_matmul_bytes(job) : job_value_bytes(job)) +
           logit_bytes;
}

/* Whether an operator's values are saved though it is redone. The first one's are the layer's
 * input, and those of the one before attention are attention's result. */
static bool is_checkpoint(const struct layer_pricing *pricing, const struct graph_op *op,
                          enum recompute recompute) {
    if (recompute == RECOMPUTE_FULL)
        return op == pricing->graph->ops;
    return pricing->job->stack.keeps_attention && is_fused_attention(op->next);
}

static void write_passes(struct arena *arena, struct layer_pricing *pricing,
                         enum recompute recompute, double recomputed_share,
                         struct layer_work *work) {
    const struct layer_graph *graph = pricing->graph;
    size_t most = (size_t)PIECES_PER_OPERATOR * graph->op_count;
    work->passes[FORWARD].pieces = arena_allocate(arena, most, sizeof(struct pass_piece));
    work->passes[BACKWARD].pieces = arena_allocate(arena, 2 * most, sizeof(struct pass_piece));
    struct operator_cost *costs = allocate(graph->op_count, sizeof *costs), *cost = costs;
    for (const struct graph_op *op = graph->ops; op; op = op->next, cost++) {
        *cost = price_operator(pricing, op);
        if (cost > costs && pricing->chip->sparse_cores > 0)
            hide_behind_lookup(cost - 1, cost);
        run_operator(pricing, cost, FORWARD, 1, &work->passes[FORWARD]);
        double redone = redone_share(&pricing->job->stack, op, recompute);
        if (redone > 0)
            run_operator(pricing, cost, FORWARD, redone * recomputed_share,
                         &work->passes[BACKWARD]);
        double bytes = saved_bytes(pricing, op),
               dropped = is_checkpoint(pricing, op, recompute) ? 0 : redone;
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
