#include "workloads/inference/batch.h"

#include "collectives/point_to_point.h"
#include "workloads/role_writer.h"

#include <math.h>

void serving_step_add_prompt(struct serving_step *step, const struct deployment *deployment,
                             uint32_t cached, uint32_t chunk) {
    step->tokens += chunk;
    step->all_tokens += chunk;
    for (uint32_t i = 0; i < deployment->attention_count; i++) {
        struct attention attention = deployment->attentions[i]->prefill;
        attention.sequences = 1;
        attention.queries = chunk;
        attention.keys = (double)cached + chunk;
        struct kernel kernel = attention_forward(deployment->chip, &attention);
        step->prompt_attention_s[i] += kernel.time_s - kernel.latency_s;
    }
}

void serving_step_accumulate(struct serving_step *sum, const struct serving_step *part,
                             double count) {
    for (size_t i = 0; i < COUNT_OF(sum->figures); i++)
        sum->figures[i] += count * part->figures[i];
}

void serving_step_join(struct serving_step *step, const struct serving_step *group) {
    double all_tokens = step->all_tokens + group->all_tokens;
    for (size_t i = 0; i < COUNT_OF(step->figures); i++)
        step->figures[i] =
            step->figures[i] > group->figures[i] ? step->figures[i] : group->figures[i];
    step->all_tokens = all_tokens;
}

double serving_operator_s(const struct deployment *deployment, const struct layer_graph *graph,
                          const struct graph_op *op, uint64_t tokens) {
    const struct chip *chip = deployment->chip;
    double value_bytes = dtype_bytes(dtype_of_activations(deployment->job.dtype));
    double rows = graph_rows(graph, op->rows, tokens), time_s = 0;
    for (const struct kernel_call *call = op->kernels; call; call = call->next) {
        switch (call->kind) {
        case KERNEL_MATMUL: {
            struct matmul matmul = graph_matmul(graph, op->rows, &call->linear, tokens);
            time_s += matmul_kernel(chip, matmul).time_s;
            time_s += call->linear.casts_input ? cast_kernel(chip, matmul).time_s : 0;
            break;
        }
        case KERNEL_VECTOR:
        case KERNEL_ROUTING:
            time_s += vector_kernel(chip, rows * call->values[FORWARD] * value_bytes).time_s;
            break;
        case KERNEL_LOOKUP:
            time_s += embedding_lookup(chip, graph_lookup(call, rows)).time_s;
            break;
        case KERNEL_ATTENTION:
            break;
        }
    }
    return time_s;
}

double serving_attention_s(const struct deployment *deployment, uint32_t index,
                           const struct serving_step *step) {
    double time_s = step->prompt_attention_s[index];
    if (time_s > 0)
        time_s += deployment->chip->kernel_latency_s;
    if (step->decodes <= 0)
        return time_s;
    struct attention attention = deployment->attentions[index]->decode;
    attention.sequences = step->decodes;
    attention.keys = step->decode_keys[attention.window ? SPAN_WINDOW : SPAN_FULL] / step->decodes;
    return time_s + attention_decode(deployment->chip, &attention).time_s;
}

bool serving_sends(const struct deployment *deployment, const struct operator_transfer *transfer) {
    if (transfer->values[FORWARD] == 0 || transfer->group == GROUP_CONTEXT)
        return false;
    return transfer->group == GROUP_EXPERT || deployment->job.layout.tp > 1;
}

struct operator_transfer serving_handover(const struct deployment *deployment) {
    return (struct operator_transfer){
        GROUP_PIPELINE, {COLLECTIVE_SEND_RECV}, {deployment->job.model->transformer.hidden}};
}

struct serving_builder {
    const struct deployment *deployment;
    const struct serving_step *step;
    struct program *program;
    struct planner *planner;
    struct role_writer writer;   /* whose role is the stage */
    uint32_t first_handover_tag; /* stage s sends with this tag plus s */
    bool failed;
    struct error *err;
};

static struct serving_builder builder_new(const struct deployment *deployment,
                                          const struct serving_step *step, struct error *err) {
    const struct machine *machine = deployment->job.machine;
    struct program *program = program_new(machine->chips);
    program_roles_by_coordinates(program, &deployment->axes[SERVING_STAGE].coordinates);
    return (struct serving_builder){
        .deployment = deployment,
        .step = step,
        .program = program,
        .planner = planner_new(machine, program_arena(program)),
        .first_handover_tag = program_new_tags(program, deployment->job.layout.pp),
        .err = err,
    };
}

static struct program *builder_finish(struct serving_builder *builder) {
    if (!builder->failed && program_finish(builder->program, builder->err))
        return builder->program;
    program_free(builder->program);
    return NULL;
}

/* Nothing runs beside it. */
static void append_transfer(struct serving_builder *builder, struct op op, const char *name,
                            const char *axis) {
    op.stream = COMPUTE_STREAM + 1;
    op.label = program_label(builder->program, name, axis);
    role_wait(&builder->writer, role_start(&builder->writer, op, NO_OP));
}

static uint64_t transfer_bytes(const struct serving_builder *builder,
                               const struct operator_transfer *transfer) {
    double values =
        (double)serving_step_tokens(builder->step, transfer->rows) * transfer->values[FORWARD];
    double bytes = ceil(values * dtype_bytes(dtype_of_activations(builder->deployment->job.dtype)));
    return (uint64_t)fmin(bytes, 2 * MAX_COLLECTIVE_BYTES); /* past the limit, but no overflow */
}

static void append_handover(struct serving_builder *builder, enum transfer_side side) {
    struct group stages =
        group_of_coordinates(&builder->deployment->axes[SERVING_STAGE].coordinates);
    struct operator_transfer handover = serving_handover(builder->deployment);
    bool sends = side == SIDE_SEND;
    if (builder->writer.role == (sends ? builder->deployment->job.layout.pp - 1 : 0))
        return;
    struct op op = {
        .kind = sends ? OP_TRANSFER : OP_AWAIT,
        .tag = builder->first_handover_tag + builder->writer.role - !sends,
        .schedule =
            transfer_along(builder->planner, &stages, 1, side, transfer_bytes(builder, &handover)),
    };
    append_transfer(builder, op, sends ? "send" : "receive", "pp");
}

static void append_collective(struct serving_builder *builder,
                              const struct operator_transfer *transfer) {
    if (builder->failed || !serving_sends(builder->deployment, transfer) ||
        !serving_step_tokens(builder->step, transfer->rows))
        return;
    const struct mesh_axis *axes = builder->deployment->axes;
    struct coordinates coordinates = axes[SERVING_TENSOR].coordinates;
    if (transfer->group == GROUP_EXPERT)
        coordinates = placement_join(&coordinates, &axes[SERVING_GROUP].coordinates);
    struct collective_request request = {
        .op = transfer->op[FORWARD],
        .group = group_of_coordinates(&coordinates),
        .size_bytes = transfer_bytes(builder, transfer),
    };
    const struct collective *collective = collective_plan(builder->planner, &request, builder->err);
    if (!collective) {
        builder->failed = true;
        return;
    }
    struct op op = {
        .kind = OP_TRANSFER,
        .tag = program_new_tags(builder->program, 1),
        .schedule = &collective->schedule,
    };
    append_transfer(builder, op, collective_op_names[request.op],
                    transfer->group == GROUP_EXPERT ? "ep" : "tp");
}

static void append_operator(struct serving_builder *builder, const struct layer_graph *graph,
                            const struct graph_op *op) {
    const struct deployment *deployment = builder->deployment;
    const struct serving_step *step = builder->step;
    if (op->transfer.first)
        append_collective(builder, &op->transfer);
    double time_s = serving_operator_s(deployment, graph, op, serving_step_tokens(step, op->rows));
    for (const struct kernel_call *call = op->kernels; call; call = call->next)
        if (call->kind == KERNEL_ATTENTION)
            time_s +=
                serving_attention_s(deployment, deployment_attention_index(deployment, call), step);
    role_compute(&builder->writer, program_label(builder->program, op->label, ""), time_s);
    if (!op->transfer.first)
        append_collective(builder, &op->transfer);
}

struct program *serving_step_program(const struct deployment *deployment,
                                     const struct serving_step *step, struct error *err) {
    struct serving_builder builder = builder_new(deployment, step, err);
    for (uint32_t index = 0; index < deployment->job.layout.pp; index++) {
        const struct serving_stage *stage = &deployment->stages[index];
        builder.writer = role_begin(builder.program, index);
        append_handover(&builder, SIDE_RECEIVE);
        for (uint32_t position = stage->first; position < stage->end; position++) {
            const struct layer_graph *graph =
                &deployment->graphs[deployment->job.model->type_at[position]];
            for (const struct graph_op *op = graph->ops; op; op = op->next)
                append_operator(&builder, graph, op);
        }
        append_handover(&builder, SIDE_SEND);
        role_wait_all(&builder.writer);
    }
    return builder_finish(&builder);
}

struct program *serving_transfer_program(const struct deployment *deployment,
                                         const struct operator_transfer *transfer, uint64_t tokens,
                                         struct error *err) {
    struct serving_step step = {.tokens = (double)tokens, .sampled = (double)tokens};
    struct serving_builder builder = builder_new(deployment, &step, err);
    for (uint32_t index = 0; index < deployment->job.layout.pp; index++) {
        builder.writer = role_begin(builder.program, index);
        if (transfer->group == GROUP_PIPELINE) {
            append_handover(&builder, SIDE_SEND);
            append_handover(&builder, SIDE_RECEIVE);
        } else {
            append_collective(&builder, transfer);
        }
    }
    return builder_finish(&builder);
}
