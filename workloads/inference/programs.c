#include "workloads/inference/programs.h"

#include "collectives/point_to_point.h"
#include "sim/time.h"

#include <math.h>
#include <string.h>

enum {
    STEP_STREAM = 1
};

struct serving_builder {
    const struct deployment *deployment;
    const struct serving_step *step;
    struct program *program;
    struct planner *planner;
    uint32_t stage, last_op;
    uint32_t first_handover_tag; /* stage s sends with this tag plus s */
    const char *pending_label;   /* compute under one label merges into one operation */
    double pending_s;
    bool failed;
    struct error *err;
};

static struct serving_builder builder_new(const struct deployment *deployment,
                                          const struct serving_step *step, struct error *err) {
    const struct machine *machine = deployment->job.machine;
    struct program *program = program_new(machine->chips);
    program_roles_by_digits(program, &deployment->axes[SERVING_STAGE].digits);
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

static void append(struct serving_builder *builder, struct op op, const char *name,
                   const char *axis) {
    op.stream = STEP_STREAM;
    op.label = program_label(builder->program, name, axis);
    uint32_t added = program_add(builder->program, builder->stage, op);
    program_after(builder->program, builder->stage, added, builder->last_op);
    builder->last_op = added;
}

static void flush_compute(struct serving_builder *builder) {
    if (builder->pending_s > 0)
        append(builder,
               (struct op){.kind = OP_COMPUTE, .duration_ps = ps_from_s(builder->pending_s)},
               builder->pending_label, "");
    builder->pending_s = 0;
}

static uint64_t transfer_bytes(const struct serving_builder *builder,
                               const struct operator_transfer *transfer) {
    double values =
        (double)serving_step_tokens(builder->step, transfer->rows) * transfer->values[FORWARD];
    double bytes = ceil(values * dtype_bytes(dtype_of_activations(builder->deployment->job.dtype)));
    return (uint64_t)fmin(bytes, 2 * MAX_COLLECTIVE_BYTES); /* past the limit, but no overflow */
}

static void append_handover(struct serving_builder *builder, enum transfer_side side) {
    struct group stages = group_of_digits(&builder->deployment->axes[SERVING_STAGE].digits);
    struct operator_transfer handover = serving_handover(builder->deployment);
    bool sends = side == SIDE_SEND;
    if (builder->stage == (sends ? builder->deployment->job.layout.pp - 1 : 0))
        return;
    struct op op = {
        .kind = sends ? OP_TRANSFER : OP_AWAIT,
        .tag = builder->first_handover_tag + builder->stage - !sends,
        .schedule =
            transfer_along(builder->planner, &stages, 1, side, transfer_bytes(builder, &handover)),
    };
    append(builder, op, sends ? "send" : "receive", "pp");
}

static void append_collective(struct serving_builder *builder,
                              const struct operator_transfer *transfer) {
    if (builder->failed || !serving_sends(builder->deployment, transfer) ||
        !serving_step_tokens(builder->step, transfer->rows))
        return;
    flush_compute(builder);
    const struct mesh_axis *axes = builder->deployment->axes;
    struct digits digits = axes[SERVING_TENSOR].digits;
    if (transfer->group == GROUP_EXPERT)
        digits = placement_join(&digits, &axes[SERVING_GROUP].digits);
    struct collective_request request = {
        .op = transfer->op[FORWARD],
        .group = group_of_digits(&digits),
        .size_bytes = transfer_bytes(builder, transfer),
        .frugal = true,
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
    append(builder, op, collective_op_names[request.op],
           transfer->group == GROUP_EXPERT ? "ep" : "tp");
}

static void append_operator(struct serving_builder *builder, const struct layer_graph *graph,
                            const struct graph_op *op) {
    const struct deployment *deployment = builder->deployment;
    if (op->transfer.first)
        append_collective(builder, &op->transfer);
    if (builder->pending_s > 0 && strcmp(op->label, builder->pending_label) != 0)
        flush_compute(builder);
    builder->pending_label = op->label;
    builder->pending_s +=
        serving_operator_s(deployment, graph, op, serving_step_tokens(builder->step, op->rows));
    for (const struct kernel_call *call = op->kernels; call; call = call->next)
        if (call->kind == KERNEL_ATTENTION)
            builder->pending_s += serving_attention_s(
                deployment, deployment_attention_index(deployment, call), builder->step);
    if (!op->transfer.first)
        append_collective(builder, &op->transfer);
}

struct program *serving_step_program(const struct deployment *deployment,
                                     const struct serving_step *step, struct error *err) {
    struct serving_builder builder = builder_new(deployment, step, err);
    for (; builder.stage < deployment->job.layout.pp; builder.stage++) {
        const struct serving_stage *stage = &deployment->stages[builder.stage];
        builder.last_op = NO_OP;
        append_handover(&builder, SIDE_RECEIVE);
        for (uint32_t position = stage->first; position < stage->end; position++) {
            const struct layer_graph *graph =
                &deployment->graphs[deployment->job.model->type_at[position]];
            for (const struct graph_op *op = graph->ops; op; op = op->next)
                append_operator(&builder, graph, op);
        }
        flush_compute(&builder);
        append_handover(&builder, SIDE_SEND);
    }
    return builder_finish(&builder);
}

struct program *serving_transfer_program(const struct deployment *deployment,
                                         const struct operator_transfer *transfer, uint64_t tokens,
                                         struct error *err) {
    struct serving_step step = {.tokens = (double)tokens, .sampled = (double)tokens};
    struct serving_builder builder = builder_new(deployment, &step, err);
    for (; builder.stage < deployment->job.layout.pp; builder.stage++) {
        builder.last_op = NO_OP;
        if (transfer->group == GROUP_PIPELINE) {
            append_handover(&builder, SIDE_SEND);
            append_handover(&builder, SIDE_RECEIVE);
        } else {
            append_collective(&builder, transfer);
        }
    }
    return builder_finish(&builder);
}
