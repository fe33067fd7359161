#include "workloads/inference/programs.h"

#include "base/integers.h"
#include "collectives/point_to_point.h"
#include "sim/time.h"
#include "workloads/models/recommender.h"

#include <math.h>

enum {
    STEP_STREAM = 1
};

static const char *const compute_names[FIRST_TRANSFER_PHASE] = {
    [PHASE_PROJECTIONS] = "projections",
    [PHASE_MLP] = "mlp",
    [PHASE_SHARED_MLP] = "router and shared experts",
    [PHASE_EXPERTS] = "experts",
    [PHASE_LOGITS] = "logits",
    [PHASE_LOOKUP] = "lookups",
    [PHASE_DENSE_LAYERS] = "dense layers",
    [PHASE_FULL_ATTENTION] = "attention",
    [PHASE_WINDOW_ATTENTION] = "windowed attention",
};

static const enum collective_op collective_of[PHASE_COUNT] = {
    [PHASE_TENSOR_SUM] = COLLECTIVE_ALL_REDUCE,
    [PHASE_EXPERT_EXCHANGE] = COLLECTIVE_ALL_TO_ALL,
    [PHASE_LOGITS_GATHER] = COLLECTIVE_ALL_GATHER,
    [PHASE_POOLED_EXCHANGE] = COLLECTIVE_ALL_TO_ALL,
};

struct builder {
    const struct deployment *deployment;
    const struct serving_step *step;
    struct program *program;
    struct planner *planner;
    uint32_t stage, last_op;
    uint32_t first_handover_tag; /* stage s sends with this tag plus s */
    bool failed;
    struct error *err;
};

static struct builder builder_new(const struct deployment *deployment,
                                  const struct serving_step *step, struct error *err) {
    const struct machine *machine = deployment->job.machine;
    struct program *program = program_new(machine->chips);
    program_roles_by_digits(program, &deployment->axes[SERVING_STAGE].digits);
    return (struct builder){
        .deployment = deployment,
        .step = step,
        .program = program,
        .planner = planner_new(machine, program_arena(program)),
        .first_handover_tag = program_new_tags(program, deployment->job.layout.pp),
        .err = err,
    };
}

static struct program *builder_finish(struct builder *builder) {
    if (!builder->failed && program_finish(builder->program, builder->err))
        return builder->program;
    program_free(builder->program);
    return NULL;
}

static void append(struct builder *builder, struct op op, const char *name, const char *axis) {
    op.stream = STEP_STREAM;
    op.label = program_label(builder->program, name, axis);
    uint32_t added = program_add(builder->program, builder->stage, op);
    program_after(builder->program, builder->stage, added, builder->last_op);
    builder->last_op = added;
}

/* The buffer of one chip, as `podsim collective` counts it. */
static uint64_t transfer_bytes(const struct builder *builder, enum phase phase) {
    const struct serving_job *job = &builder->deployment->job;
    const struct transformer *model = &job->model->transformer;
    double tokens = (double)phase_tokens(builder->step, phase), values = tokens * model->hidden;
    if (phase == PHASE_EXPERT_EXCHANGE)
        values *= (double)model->experts_per_token / job->layout.tp;
    else if (phase == PHASE_LOGITS_GATHER)
        values = tokens * model->vocab;
    else if (phase == PHASE_POOLED_EXCHANGE)
        values = tokens / job->layout.tp * pooled_values_per_sample(&job->model->recommender);
    double bytes = ceil(values * dtype_bytes(dtype_of_activations(job->dtype)));
    return (uint64_t)fmin(bytes, 2 * MAX_COLLECTIVE_BYTES); /* past the limit, but no overflow */
}

static void append_handover(struct builder *builder, enum transfer_side side) {
    struct group stages = group_of_digits(&builder->deployment->axes[SERVING_STAGE].digits);
    bool sends = side == SIDE_SEND;
    struct op op = {
        .kind = sends ? OP_TRANSFER : OP_AWAIT,
        .tag = builder->first_handover_tag + builder->stage - !sends,
        .schedule = transfer_along(builder->planner, &stages, 1, side,
                                   transfer_bytes(builder, PHASE_HANDOVER)),
    };
    append(builder, op, sends ? "send" : "receive", "pp");
}

static void append_collective(struct builder *builder, enum phase phase) {
    const struct mesh_axis *axes = builder->deployment->axes;
    struct digits digits = axes[SERVING_TENSOR].digits;
    if (phase == PHASE_EXPERT_EXCHANGE)
        digits = placement_join(&digits, &axes[SERVING_GROUP].digits);
    struct collective_request request = {
        .op = collective_of[phase],
        .group = group_of_digits(&digits),
        .size_bytes = transfer_bytes(builder, phase),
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
           phase == PHASE_EXPERT_EXCHANGE ? "ep" : "tp");
}

static void append_phase(void *context, enum phase phase) {
    struct builder *builder = context;
    if (builder->failed || !phase_tokens(builder->step, phase))
        return;
    if (phase == PHASE_HANDOVER) {
        append_handover(builder, SIDE_SEND);
    } else if (phase >= FIRST_TRANSFER_PHASE) {
        append_collective(builder, phase);
    } else {
        double time_s = phase_compute_s(builder->deployment, phase, builder->step);
        append(builder, (struct op){.kind = OP_COMPUTE, .duration_ps = ps_from_s(time_s)},
               compute_names[phase], "");
    }
}

struct program *serving_step_program(const struct deployment *deployment,
                                     const struct serving_step *step, struct error *err) {
    struct builder builder = builder_new(deployment, step, err);
    for (; builder.stage < deployment->job.layout.pp; builder.stage++) {
        builder.last_op = NO_OP;
        if (builder.stage > 0)
            append_handover(&builder, SIDE_RECEIVE);
        stage_each_phase(deployment, builder.stage, append_phase, &builder);
    }
    return builder_finish(&builder);
}

struct program *serving_transfer_program(const struct deployment *deployment, enum phase phase,
                                         uint64_t tokens, struct error *err) {
    struct serving_step step = {.tokens = (double)tokens, .sampled = (double)tokens};
    struct builder builder = builder_new(deployment, &step, err);
    uint32_t stages = deployment->job.layout.pp;
    for (; builder.stage < stages; builder.stage++) {
        builder.last_op = NO_OP;
        if (phase != PHASE_HANDOVER || builder.stage + 1 < stages)
            append_phase(&builder, phase);
        if (phase == PHASE_HANDOVER && builder.stage > 0)
            append_handover(&builder, SIDE_RECEIVE);
    }
    return builder_finish(&builder);
}
