#include "workloads/training/job.h"

#include "base/integers.h"
#include "workloads/training/partition.h"

const char *const recompute_names[RECOMPUTE_COUNT + 1] = {"auto", "none", "selective", "full",
                                                          NULL};

const char *const layout_options[LAYOUT_COUNTS] = {"dp", "fsdp", "tp",  "pp",         "vpp",
                                                   "cp", "ep",   "etp", "micro-batch"};

const char *const axis_orders[AXIS_ORDERS] = {
    NULL, "tp,cp,fsdp,dp,pp", "tp,cp,pp", "tp,cp,fsdp,pp", "tp,fsdp,dp", "cp,tp", "fsdp,dp"};

bool layout_has_degrees(const struct layout *given) {
    for (enum layout_count degree = 0; degree < LAYOUT_DEGREES; degree++)
        if (given->counts[degree] > 0)
            return true;
    return false;
}

struct layout layout_with_defaults(const struct layout *given, uint32_t chips) {
    struct layout layout = *given;
    for (enum layout_count which = 0; which < LAYOUT_COUNTS; which++)
        layout.counts[which] = max_u32(given->counts[which], 1);
    if (given->dp == 0)
        layout.dp = max_u32(chips / layout.fsdp / layout.tp / layout.pp / layout.cp, 1);
    if (given->etp == 0)
        layout.etp = layout.tp;
    return layout;
}

static enum layout_switch switch_or(enum layout_switch given, bool usual) {
    if (given != SWITCH_AUTO)
        return given;
    return usual ? SWITCH_ON : SWITCH_OFF;
}

struct layout layout_on_stack(struct layout layout, const struct stack *stack) {
    layout.sequence_parallel = switch_or(layout.sequence_parallel, stack->sequence_parallel);
    layout.shard_optimizer = switch_or(layout.shard_optimizer, stack->shards_optimizer);
    layout.shards_over_cp = stack->shards_over_cp;
    if (layout.pp == 1) /* there is nothing to schedule */
        layout.schedule = SCHEDULE_1F1B;
    return layout;
}

static bool check_batch(const struct layout *layout, const struct training_job *job,
                        struct error *err) {
    uint32_t replicas = layout->dp * layout->fsdp;
    if (job->batch % replicas != 0)
        return REFUSE(err, "a batch of %u does not divide over %u replicas (dp %u x fsdp %u)",
                      job->batch, replicas, layout->dp, layout->fsdp);
    if (job->batch / replicas % layout->micro_batch != 0)
        return REFUSE(err,
                      "a batch of %u gives each of %u replicas %u, which --micro-batch %u does "
                      "not divide",
                      job->batch, replicas, job->batch / replicas, layout->micro_batch);
    uint32_t count = layout_micro_batches(layout, job);
    if (layout->schedule == SCHEDULE_DUALPIPE && layout->pp > 1 &&
        (count % 2 != 0 || count < 2 * layout->pp))
        return REFUSE(err,
                      "dualpipe on %u stages needs an even number of micro-batches, at least %u, "
                      "and a batch of %u gives each replica %u",
                      layout->pp, 2 * layout->pp, job->batch, count);
    return true;
}

static bool check_pipeline(const struct layout *layout, uint32_t layers, struct error *err) {
    if (layout->vpp > 1 && layout->pp == 1)
        return REFUSE(err, "--vpp %u needs a pipeline, with --pp above 1", layout->vpp);
    if ((uint64_t)layout->pp * layout->vpp > most_chunks(layers))
        return REFUSE(err,
                      "the %u layers are too few for pp %u x vpp %u; they make at most %u chunks",
                      layers, layout->pp, layout->vpp, most_chunks(layers));
    if (layout->schedule == SCHEDULE_DUALPIPE && layout->pp > 1 &&
        (layout->pp % 2 != 0 || layout->vpp > 1))
        return REFUSE(err, "dualpipe needs an even --pp and no --vpp, not pp %u x vpp %u",
                      layout->pp, layout->vpp);
    return true;
}

static bool check_experts(const struct layout *layout, const struct model *model,
                          struct error *err) {
    uint32_t stage_chips = layout->dp * layout->fsdp * layout->cp * layout->tp;
    if (layout->etp != layout->tp && model->transformer.experts == 0)
        return REFUSE(err, "--etp %u is for experts, and %s has none", layout->etp, model->name);
    if (stage_chips % ((uint64_t)layout->ep * layout->etp) != 0)
        return REFUSE(err,
                      "--ep %u x etp %u does not divide the %u chips of a stage (dp %u x fsdp %u x "
                      "cp %u x tp %u)",
                      layout->ep, layout->etp, stage_chips, layout->dp, layout->fsdp, layout->cp,
                      layout->tp);
    return true;
}

static bool check_transformer(const struct layout *layout, const struct training_job *job,
                              struct error *err) {
    const struct transformer *model = &job->model->transformer;
    if (!model_check_degrees(job->model, layout->tp, layout->ep, err))
        return false;
    if (job->seq_len % layout->cp != 0)
        return REFUSE(err, "--cp %u does not divide the sequence length of %u", layout->cp,
                      job->seq_len);
    return check_pipeline(layout, model->layers, err) && check_experts(layout, job->model, err);
}

static bool check_recommender(const struct layout *layout, uint32_t chips, struct error *err) {
    if (layout->dp != chips || layout->ep > 1 || layout->etp > 1 || layout->vpp > 1)
        return REFUSE(err, "a recommender takes only --dp: its tables are sharded over all chips");
    return true;
}

bool layout_check(const struct layout *layout, const struct training_job *job, uint32_t chips,
                  struct error *err) {
    double used = (double)layout->dp * layout->fsdp * layout->tp * layout->pp * layout->cp;
    if (used != chips)
        return REFUSE(err,
                      "dp %u x fsdp %u x tp %u x pp %u x cp %u is %.0f chips, not the %u there are",
                      layout->dp, layout->fsdp, layout->tp, layout->pp, layout->cp, used, chips);
    bool suits_model = job->model->kind == MODEL_RECOMMENDER ? check_recommender(layout, chips, err)
                                                             : check_transformer(layout, job, err);
    return suits_model && check_batch(layout, job, err);
}

static void describe_switch(const char *option, enum layout_switch value, struct text *text) {
    if (value != SWITCH_AUTO)
        text_printf(text, " --%s%s", option, value == SWITCH_ON ? "" : "=false");
}

void layout_describe(const struct layout *layout, const struct stack *stack, struct text *text) {
    for (enum layout_count degree = 0; degree < LAYOUT_DEGREES; degree++)
        if (layout->counts[degree] != (degree == COUNT_ETP ? layout->tp : 1))
            text_printf(text, "--%s %u ", layout_options[degree], layout->counts[degree]);
    text_printf(text, "--micro-batch %u", layout->micro_batch);
    if (layout->tp > 1)
        describe_switch("sequence-parallel", layout->sequence_parallel, text);
    if (layout->shard_optimizer != switch_or(SWITCH_AUTO, stack->shards_optimizer))
        describe_switch("shard-optimizer", layout->shard_optimizer, text);
    if (layout->schedule != SCHEDULE_1F1B)
        text_printf(text, " --schedule %s", schedule_names[layout->schedule]);
    if (layout->recompute != RECOMPUTE_AUTO)
        text_printf(text, " --recompute %s", recompute_names[layout->recompute]);
    if (layout->recomputed_layers > 0)
        text_printf(text, " --recompute-layers %u", layout->recomputed_layers);
    if (layout->axis_order > 0)
        text_printf(text, " --placement %s", axis_orders[layout->axis_order]);
}

/* A matmul comes once forward, and once each for the gradients of its inputs and weights. */
enum {
    TRAINED_MATMULS = 3,
    FROZEN_MATMULS = 2
};

/* For one row of the operator. */
static double multiply_adds(const struct training_job *job, const struct kernel_call *call) {
    if (call->kind == KERNEL_ATTENTION) {
        struct attention attention = call->prefill;
        attention.queries = attention.keys = job->seq_len;
        return TRAINED_MATMULS * attention_pairs(&attention) / job->seq_len * attention.heads *
               (attention.key_dim + attention.value_dim);
    }
    if (call->kind != KERNEL_MATMUL)
        return 0;
    const struct linear *linear = &call->linear;
    double inputs = (double)linear->inputs, outputs = (double)linear->outputs;
    double adapters = linear->adaptable ? job->lora_rank * (inputs + outputs) : 0;
    double matmuls = job->lora_rank > 0 && !linear->weightless ? FROZEN_MATMULS : TRAINED_MATMULS;
    return (double)linear->row_copies / linear->row_shards *
           (matmuls * inputs * outputs + TRAINED_MATMULS * adapters);
}

/* Of the layers from position `first` up to but not including `end`. */
static double flops_between(const struct training_job *job, uint32_t first, uint32_t end) {
    const struct model *model = job->model;
    struct arena arena = {0};
    struct layer_counts counts = {0};
    model_count_layers(model, first, end, &counts);
    struct graph_options options = unsharded_graph(true);
    options.context = job->seq_len;
    const struct layer_graph *graphs = model_graphs(&arena, model, options);
    double sum = 0;
    for (uint32_t type = 0; type < model->type_count; type++)
        for (const struct graph_op *op = graphs[type].ops; op; op = op->next)
            for (const struct kernel_call *call = op->kernels; call; call = call->next)
                sum += counts.of_type[type] * graph_rows(&graphs[type], op->rows, 1) *
                       multiply_adds(job, call);
    arena_free(&arena);
    return 2 * sum * job->batch * job->seq_len;
}

double training_flops(const struct training_job *job) {
    return flops_between(job, 0, job->model->positions);
}

double output_in_layers(const struct training_job *job) {
    uint32_t output = job->model->positions - 1;
    return flops_between(job, output, output + 1) / (flops_between(job, 1, output) / (output - 1));
}
