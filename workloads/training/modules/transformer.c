/* transformer.c - a transformer's embedding, layers and logits as operations.
 *
 * A layer is two blocks, attention and MLP. Each is a norm, projections that widen, a core, and a
 * projection that narrows. Tensor parallelism is that of Megatron-LM (arXiv:1909.08053); sequence
 * parallelism and what is kept for the backward pass follow arXiv:2205.05198. */
#include "workloads/training/modules/modules.h"

#include "workloads/models/transformer.h"

/* Assumed: the values that vector work moves, {forward, backward}, for each value that it is about.
 */
static const double NORM_VALUES[] = {2, 5};
static const double RESIDUAL_VALUES[] = {3, 3};
static const double REORDER_VALUES[] = {2, 2}; /* rotary positions, heads first, routing */
static const double LOSS_VALUES[] = {6, 4};    /* a softmax in fp32 */

/* Kept for each score of naive attention: the softmax, the dropout's mask and its output. */
#define KEPT_SCORE_VALUES 2.5

/* Kept for each logit: itself, and its gradient. */
#define KEPT_LOGIT_VALUES 2.0

enum {
    NAIVE_ATTENTION_KERNELS = 4 /* scores, softmax, dropout, weighted sum */
};

struct writer {
    struct draft draft;
    const struct layout *layout;
    const struct transformer *model;
    uint64_t tokens; /* of a micro-batch, on one chip of the context group */
    double value_bytes;
    double stream_values; /* of the residual stream, on this chip */
};

/* A block's projections, all but the last of which widen. */
struct block {
    struct operation widen, narrow;
    struct operation expand; /* those that widen latent vectors; no kernels if there are none */
    double wide_values, core_values; /* what the first write, and what the last reads */
};

static bool is_sequence_parallel(const struct layout *layout) {
    return layout->sequence_parallel == SEQUENCE_PARALLEL_ON;
}

static struct writer writer_for(const struct training_job *job, const struct chip *chip,
                                const struct layout *layout) {
    const struct transformer *model = &job->model->transformer;
    uint64_t tokens = (uint64_t)layout->micro_batch * (job->seq_len / layout->cp);
    uint32_t sharers = is_sequence_parallel(layout) ? layout->tp : 1;
    return (struct writer){
        .draft = {.job = job, .chip = chip},
        .layout = layout,
        .model = model,
        .tokens = tokens,
        .value_bytes = job_value_bytes(job),
        .stream_values = (double)tokens * model->hidden / sharers,
    };
}

static void add_vector(const struct writer *writer, struct operation *operation, double values,
                       const double moved[DIRECTIONS]) {
    draft_vector(&writer->draft, operation, values * moved[FORWARD], values * moved[BACKWARD]);
}

static double stream_bytes(const struct writer *writer) {
    return (double)writer->tokens * writer->model->hidden * writer->value_bytes;
}

/* An operation either fans the residual stream out to the tensor group or sums it back in. */
enum fan {
    FAN_OUT,
    FAN_IN
};

static enum direction summing_pass(enum fan fan) {
    return fan == FAN_IN ? FORWARD : BACKWARD;
}

/* Where each chip of the tensor group holds a share of the tokens. */
static enum collective_op sharded_op(enum fan fan, enum direction direction) {
    return direction == summing_pass(fan) ? COLLECTIVE_REDUCE_SCATTER : COLLECTIVE_ALL_GATHER;
}

static void share_stream(const struct writer *writer, struct operation *operation, enum fan fan) {
    const struct layout *layout = writer->layout;
    operation->exchange_first = fan == FAN_OUT;
    if (!is_sequence_parallel(layout)) {
        operation->exchange[summing_pass(fan)] =
            exchange_in(layout, GROUP_TENSOR, COLLECTIVE_ALL_REDUCE, stream_bytes(writer));
        return;
    }
    for (uint32_t direction = 0; direction < DIRECTIONS; direction++)
        operation->exchange[direction] =
            exchange_in(layout, GROUP_TENSOR, sharded_op(fan, direction), stream_bytes(writer));
    /* The multiply runs shard by shard, and only the chip's own shard needs no transfer. */
    if (writer->draft.job->stack.overlaps_tensor)
        operation->beside = 1 - 1.0 / layout->tp;
}

static void add_projection(const struct writer *writer, struct operation *operation,
                           const struct projection *projection, struct matmul matmul) {
    const struct draft *draft = &writer->draft;
    uint32_t rank = draft->job->lora_rank;
    draft_matmul(draft, operation, matmul, rank == 0);
    operation->kernels += (uint32_t)matmul.batch - 1; /* one for each expert */
    if (rank == 0 || projection->block == BLOCK_EXPERTS)
        return;
    enum dtype dtype = dtype_of_activations(matmul.dtype);
    draft_matmul(draft, operation, (struct matmul){1, matmul.m, matmul.k, rank, dtype}, true);
    draft_matmul(draft, operation, (struct matmul){1, matmul.m, rank, matmul.n, dtype}, true);
}

static struct block block_of(const struct writer *writer, uint32_t kind, enum layer_block which) {
    struct projection projections[MAX_PROJECTIONS];
    uint32_t count = layer_projections(writer->model, kind, writer->layout->tp, projections);
    struct block block = {0};
    bool narrowed = false;
    uint32_t sources = which == BLOCK_EXPERTS ? writer->layout->ep : 1; /* chips, of its tokens */
    for (uint32_t i = count; i-- > 0;) {
        if (projections[i].block != which)
            continue;
        struct matmul matmul =
            projection_matmul(writer->model, &projections[i], writer->tokens * sources, sources,
                              writer->draft.job->dtype);
        double rows = (double)matmul.batch * (double)matmul.m;
        if (!narrowed && matmul.n == writer->model->hidden) {
            narrowed = true;
            add_projection(writer, &block.narrow, &projections[i], matmul);
            block.core_values = rows * (double)matmul.k;
            continue;
        }
        struct operation *operation = projections[i].from_latent ? &block.expand : &block.widen;
        add_projection(writer, operation, &projections[i], matmul);
        operation->kept_bytes += rows * (double)matmul.n * writer->value_bytes;
        block.wide_values += rows * (double)matmul.n;
    }
    return block;
}

/* Selective recomputation drops what is large and cheap. In naive attention that is the scores.
 * Flash attention keeps none, so there it is all but the outputs of the projections; and of
 * latent attention's, only the short vectors are kept (arXiv:2412.19437). */
static bool keeps_only_projections(const struct writer *writer) {
    return !writer->draft.job->naive_attention;
}

/* The norm that opens a block, with the residual sum that closed the one before. */
static void write_norm(struct writer *writer) {
    struct operation *sum = draft_next(&writer->draft);
    add_vector(writer, sum, writer->stream_values, RESIDUAL_VALUES);
    sum->kept_bytes = writer->stream_values * writer->value_bytes;

    struct operation *norm = draft_next(&writer->draft);
    add_vector(writer, norm, writer->stream_values, NORM_VALUES);
    norm->kept_bytes = sum->kept_bytes;
    norm->selective = keeps_only_projections(writer);
}

static void write_shared(struct writer *writer, struct operation projections, enum fan fan) {
    share_stream(writer, &projections, fan);
    *draft_next(&writer->draft) = projections;
}

/* Ring attention: each chip works through the keys and values of the others as they come round,
 * and their gradients travel with them in the backward pass. */
static void ring_context(const struct writer *writer, struct operation *core) {
    const struct layout *layout = writer->layout;
    double bytes = (double)writer->tokens * layer_cached_values(writer->model, layout->tp) *
                   writer->value_bytes;
    core->exchange[FORWARD] = exchange_in(layout, GROUP_CONTEXT, COLLECTIVE_SEND_RECV, bytes);
    core->exchange[BACKWARD] = exchange_in(layout, GROUP_CONTEXT, COLLECTIVE_SEND_RECV, 2 * bytes);
    core->exchange_first = true;
    core->rounds = layout->cp - 1;
    core->beside = 1 - 1.0 / layout->cp;
}

static void write_attention_core(struct writer *writer, uint32_t kind, const struct block *block) {
    const struct training_job *job = writer->draft.job;
    const struct layout *layout = writer->layout;
    if (block->expand.kernels > 0) {
        struct operation *expand = draft_next(&writer->draft);
        *expand = block->expand;
        expand->selective = keeps_only_projections(writer);
    }
    struct operation *reorder = draft_next(&writer->draft);
    add_vector(writer, reorder, block->wide_values + block->core_values, REORDER_VALUES);
    reorder->kept_bytes = block->core_values * writer->value_bytes;
    reorder->selective = keeps_only_projections(writer);

    /* Each round of the ring is a kernel of its own, with an equal share of the work. */
    double share = (double)layout->micro_batch / layout->cp / layout->cp;
    struct attention attention =
        layer_attention(writer->model, kind, layout->tp, share, job->seq_len, job->dtype);
    attention.naive = job->naive_attention;
    double rounds_per_speed =
        layout->cp / (writer->draft.chip->training_efficiency * job->stack.attention_speed);
    struct operation *core = draft_next(&writer->draft);
    core->compute_s[FORWARD] =
        attention_forward(writer->draft.chip, &attention).time_s * rounds_per_speed;
    core->compute_s[BACKWARD] =
        attention_backward(writer->draft.chip, &attention).time_s * rounds_per_speed;
    core->kernels = layout->cp * (attention.naive ? NAIVE_ATTENTION_KERNELS : 1);
    core->selective = true;
    if (attention.naive)
        core->kept_bytes = KEPT_SCORE_VALUES * writer->value_bytes * attention.heads *
                           (double)writer->tokens * job->seq_len;
    ring_context(writer, core);
}

static void write_activation(struct writer *writer, const struct block *block) {
    struct operation *activation = draft_next(&writer->draft);
    draft_vector(&writer->draft, activation, block->wide_values + block->core_values,
                 2 * block->wide_values + block->core_values);
    activation->kept_bytes = block->core_values * writer->value_bytes;
    activation->selective = keeps_only_projections(writer);
}

/* Tokens travel to their experts (FAN_OUT) or back, routed evenly. Each chip of a tensor group
 * carries its share of them, and the group then gathers or sums. */
static void write_routing(struct writer *writer, enum fan fan) {
    const struct layout *layout = writer->layout;
    double bytes = stream_bytes(writer) * writer->model->experts_per_token;
    struct operation travel = {.kept_bytes = bytes, .exchange_first = fan == FAN_IN}, share = {0};
    /* Only the router's gradient needs the experts' results. Selective recomputation applies the
     * router's weights with the activation instead, which it redoes anyway. */
    if (fan == FAN_IN && layout->recompute == RECOMPUTE_SELECTIVE && keeps_only_projections(writer))
        travel.kept_bytes = 0;
    double sorted_values = bytes / writer->value_bytes * writer->draft.job->stack.routing_traffic;
    add_vector(writer, &travel, sorted_values, REORDER_VALUES);
    for (uint32_t direction = 0; direction < DIRECTIONS && layout->ep > 1; direction++) {
        travel.exchange[direction] =
            exchange_in(layout, GROUP_EXPERT, COLLECTIVE_ALL_TO_ALL, bytes / layout->tp);
        share.exchange[direction] =
            exchange_in(layout, GROUP_TENSOR, sharded_op(fan, direction), bytes);
    }
    *draft_next(&writer->draft) = fan == FAN_OUT ? travel : share;
    *draft_next(&writer->draft) = fan == FAN_OUT ? share : travel;
}

static void write_experts(struct writer *writer, uint32_t kind) {
    struct block block = block_of(writer, kind, BLOCK_EXPERTS);
    for (uint32_t direction = 0; direction < DIRECTIONS; direction++) {
        block.widen.compute_s[direction] /= writer->draft.job->stack.expert_speed;
        block.narrow.compute_s[direction] /= writer->draft.job->stack.expert_speed;
    }
    write_routing(writer, FAN_OUT);
    *draft_next(&writer->draft) = block.widen;
    write_activation(writer, &block);
    *draft_next(&writer->draft) = block.narrow;
    write_routing(writer, FAN_IN);
}

static void set_parameters(const struct writer *writer, struct module *module, enum weight_set set,
                           double parameters, double adapters) {
    module->parameters[set] = parameters + adapters;
    module->trained[set] = writer->draft.job->lora_rank > 0 ? adapters : parameters;
}

static void write_layer(struct writer writer, uint32_t kind, struct module *module) {
    struct block attention = block_of(&writer, kind, BLOCK_ATTENTION);
    write_norm(&writer);
    write_shared(&writer, attention.widen, FAN_OUT);
    write_attention_core(&writer, kind, &attention);
    write_shared(&writer, attention.narrow, FAN_IN);

    struct block mlp = block_of(&writer, kind, BLOCK_MLP);
    write_norm(&writer);
    write_shared(&writer, mlp.widen, FAN_OUT);
    write_activation(&writer, &mlp);
    if (kind & LAYER_HAS_EXPERTS)
        write_experts(&writer, kind);
    write_shared(&writer, mlp.narrow, FAN_IN);

    const struct layout *layout = writer.layout;
    draft_finish(&writer.draft, layout->recompute, writer.stream_values * writer.value_bytes,
                 module);
    set_parameters(&writer, module, COMMON_WEIGHTS,
                   (double)layer_common_share(writer.model, kind, layout->tp),
                   adapter_parameters(writer.draft.job, kind, layout->tp));
    set_parameters(&writer, module, EXPERT_WEIGHTS,
                   (double)layer_parameters(writer.model, kind).experts / layout->tp / layout->ep,
                   0);
}

static void write_input(struct writer writer, struct module *module) {
    struct operation lookup = {0};
    add_vector(&writer, &lookup, (double)writer.tokens * writer.model->hidden, REORDER_VALUES);
    write_shared(&writer, lookup, FAN_IN);
    draft_finish(&writer.draft, RECOMPUTE_NONE, 0, module);
    set_parameters(&writer, module, COMMON_WEIGHTS,
                   (double)input_parameters(writer.model) / writer.layout->tp, 0);
}

/* The logits stay in 16 bits or more, and their backward pass follows at once. */
static void write_output(struct writer writer, struct module *module) {
    const struct training_job *job = writer.draft.job;
    struct projection projection = logits_projection(writer.model, writer.layout->tp);
    struct matmul matmul = projection_matmul(writer.model, &projection, writer.tokens, 1,
                                             dtype_of_activations(job->dtype));
    struct operation logits = {0};
    draft_matmul(&writer.draft, &logits, matmul, job->lora_rank == 0);
    write_norm(&writer);
    write_shared(&writer, logits, FAN_OUT);

    double values = (double)matmul.m * (double)matmul.n;
    struct operation *loss = draft_next(&writer.draft);
    add_vector(&writer, loss, values, LOSS_VALUES);
    loss->kept_bytes = KEPT_LOGIT_VALUES * values * writer.value_bytes;
    draft_finish(&writer.draft, RECOMPUTE_NONE, 0, module);
    module->working_bytes = module->kept_bytes;
    module->kept_bytes = 0;
    set_parameters(&writer, module, COMMON_WEIGHTS,
                   (double)output_parameters(writer.model) / writer.layout->tp, 0);
}

void transformer_modules(const struct training_job *job, const struct chip *chip,
                         const struct layout *layout, struct modules *modules) {
    struct writer blank = writer_for(job, chip, layout);
    uint32_t counts[LAYER_KINDS];
    count_layer_kinds(blank.model, 0, blank.model->layers, counts);
    for (uint32_t kind = 0; kind < LAYER_KINDS; kind++)
        if (counts[kind] > 0)
            write_layer(blank, kind, &modules->of_kind[kind]);
    write_input(blank, &modules->of_kind[MODULE_INPUT]);
    write_output(blank, &modules->of_kind[MODULE_OUTPUT]);
}
