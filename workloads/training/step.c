#include "workloads/training/step.h"

#include "collectives/point_to_point.h"
#include "hardware/system.h"
#include "sim/time.h"
#include "workloads/role_writer.h"
#include "workloads/training/work.h"

#include <stdlib.h>

enum {
    HOST_STREAM = COMPUTE_STREAM + 1,
    RECEIVE_STREAM,
    SEND_STREAMS,                             /* one for each direction */
    GROUP_STREAMS = SEND_STREAMS + DIRECTIONS /* one for each group */
};

_Static_assert(GROUP_STREAMS + GROUP_COUNT <= ROLE_STREAMS, "a writer has too few streams");

/* A transfer, planned once however often it runs. */
struct planned_transfer {
    struct op op; /* with no schedule if there is nothing to send */
    double estimate_s;
};

struct layer_transfers {
    struct planned_transfer *pieces[DIRECTIONS];
    struct planned_transfer relays[DIRECTIONS];
    struct planned_transfer weights[WEIGHT_MOVES][WEIGHT_SETS];
};

/* The transfers that a layer's weights or gradients are waiting for. */
struct weight_arrival {
    uint32_t of_set[WEIGHT_SETS];
};

static const struct weight_arrival ARRIVED = {{NO_OP, NO_OP}};

struct step_builder {
    struct arena arena;
    struct step_work work;
    struct pipeline_shape pipeline;
    struct mesh mesh;
    struct program *program;
    struct planner *planner;
    uint32_t pass_labels[DIRECTIONS];
    uint32_t boundary_tags, tied_tag;
    struct layer_transfers layers[MAX_LAYER_TYPES];
    struct planned_transfer boundary_gather;

    /* Of the stage being written. */
    struct role_writer writer;
    struct weight_arrival *weights_at; /* by position: what starts with the step */
    struct weight_arrival prefetched;  /* for the next layer, when FSDP reshards */
};

static bool plan_transfer(struct step_builder *builder, struct group_transfer transfer,
                          struct planned_transfer *planned, struct error *err) {
    *planned = (struct planned_transfer){0};
    struct transfer_plan plan;
    if (!mesh_sends(&builder->mesh, transfer))
        return true;
    if (!mesh_plan(&builder->mesh, builder->planner, transfer, &plan, err))
        return false;
    planned->op = (struct op){
        .kind = OP_TRANSFER,
        .stream = GROUP_STREAMS + transfer.group,
        .label = program_label(builder->program, collective_op_names[transfer.op],
                               group_axis_names[transfer.group]),
        .schedule = plan.schedule,
    };
    planned->estimate_s = plan.estimate_s;
    return true;
}

static bool plan_layer(struct step_builder *builder, uint32_t type, struct error *err) {
    struct layer_transfers *transfers = &builder->layers[type];
    for (uint32_t direction = 0; direction < DIRECTIONS; direction++) {
        const struct layer_pass *pass = &builder->work.layers[type].passes[direction];
        transfers->pieces[direction] =
            arena_allocate(&builder->arena, pass->count, sizeof(struct planned_transfer));
        if (!plan_transfer(builder, mesh_relay(&builder->mesh, pass->dispatch),
                           &transfers->relays[direction], err))
            return false;
        for (uint32_t i = 0; i < pass->count; i++)
            if (!plan_transfer(builder, pass->pieces[i].transfer, &transfers->pieces[direction][i],
                               err))
                return false;
    }
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++)
        for (uint32_t set = 0; set < WEIGHT_SETS; set++)
            if (!plan_transfer(builder, work_weight_transfer(&builder->work, type, set, move),
                               &transfers->weights[move][set], err))
                return false;
    return true;
}

/* Returns `after` if there is nothing to send. */
static uint32_t start_transfer(struct step_builder *builder,
                               const struct planned_transfer *transfer, uint32_t after) {
    struct op op = transfer->op;
    if (!op.schedule)
        return after;
    op.tag = program_new_tags(builder->program, 1);
    return role_start(&builder->writer, op, after);
}

static struct weight_arrival move_weights(struct step_builder *builder, uint32_t position,
                                          enum weight_move move, struct weight_arrival after) {
    const struct layer_transfers *layer =
        &builder->layers[builder->work.job->model->type_at[position]];
    for (uint32_t set = 0; set < WEIGHT_SETS; set++)
        after.of_set[set] = start_transfer(builder, &layer->weights[move][set], after.of_set[set]);
    return after;
}

static void await(struct step_builder *builder, struct weight_arrival arrival) {
    for (uint32_t set = 0; set < WEIGHT_SETS; set++)
        role_wait(&builder->writer, arrival.of_set[set]);
}

static enum direction direction_of(struct stage_pass pass) {
    return pass.kind == PASS_FORWARD ? FORWARD : BACKWARD;
}

/* The input half of a backward pass needs the weights, and the other yields their gradients. */
static bool moves_with(const struct step_builder *builder, struct stage_pass pass,
                       enum weight_move move) {
    bool of_gradients = move == MOVE_SCATTER || move == MOVE_SYNC;
    if (pass.kind == (of_gradients ? PASS_INPUT_GRADIENT : PASS_WEIGHT_GRADIENT))
        return false;
    uint32_t edge = pass.kind == PASS_FORWARD ? 0 : builder->pipeline.micro_batches - 1;
    return work_moves_with(&builder->work, move, direction_of(pass), pass.micro_batch == edge);
}

/* The part of some compute that a pass of this kind does. */
static double part_s(enum pass_kind kind, double compute_s, double weight_gradient_s) {
    if (kind == PASS_WEIGHT_GRADIENT)
        return weight_gradient_s;
    return kind == PASS_INPUT_GRADIENT ? compute_s - weight_gradient_s : compute_s;
}

/* Two micro-batches that take turns keep the network and the chip busy together. That is written
 * as a pass's own relays running beside all of it. Returns what to wait for at its end. */
static uint32_t start_relays(struct step_builder *builder, enum direction direction,
                             uint32_t type) {
    const struct layer_pass *pass = &builder->work.layers[type].passes[direction];
    const struct planned_transfer *relay = &builder->layers[type].relays[direction];
    uint32_t last = NO_OP;
    for (uint32_t i = 0; i < pass->dispatches; i++)
        last = start_transfer(builder, relay, NO_OP);
    if (!work_hides_relays(&builder->work)) {
        role_wait(&builder->writer, last);
        return NO_OP;
    }
    role_compute(&builder->writer, builder->pass_labels[direction],
                 interference_s(&builder->work.job->stack, pass->compute_s,
                                pass->dispatches * relay->estimate_s));
    return last;
}

static void write_pieces(struct step_builder *builder, struct stage_pass pass, uint32_t type) {
    enum direction direction = direction_of(pass);
    const struct layer_pass *whole = &builder->work.layers[type].passes[direction];
    for (uint32_t i = 0; i < whole->count; i++) {
        const struct pass_piece *piece = &whole->pieces[i];
        const struct planned_transfer *transfer = &builder->layers[type].pieces[direction][i];
        double compute_s = part_s(pass.kind, piece->compute_s, piece->weight_gradient_s);
        bool overlaps = mesh_can_overlap(&builder->mesh, piece->transfer.group);
        if (overlaps)
            compute_s += interference_s(&builder->work.job->stack, compute_s, transfer->estimate_s);
        for (uint32_t repeat = 0; repeat < piece->repeats; repeat++) {
            uint32_t started = start_transfer(builder, transfer, NO_OP);
            role_wait(&builder->writer, overlaps ? NO_OP : started);
            role_compute(&builder->writer, builder->pass_labels[direction], compute_s);
            role_wait(&builder->writer, overlaps ? started : NO_OP);
        }
    }
}

static void write_compute(struct step_builder *builder, struct stage_pass pass, uint32_t type) {
    enum direction direction = direction_of(pass);
    const struct layer_pass *whole = &builder->work.layers[type].passes[direction];
    double compute_s = part_s(pass.kind, whole->compute_s, whole->weight_gradient_s),
           background_s = 0;
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++)
        for (uint32_t set = 0; set < WEIGHT_SETS && moves_with(builder, pass, move); set++)
            background_s += builder->layers[type].weights[move][set].estimate_s;
    double lost_s = interference_s(&builder->work.job->stack, compute_s, background_s);
    if (pass.kind == PASS_WEIGHT_GRADIENT) {
        role_compute(&builder->writer, builder->pass_labels[direction], compute_s + lost_s);
        return;
    }
    uint32_t relayed = start_relays(builder, direction, type);
    role_compute(&builder->writer, builder->pass_labels[direction], lost_s);
    write_pieces(builder, pass, type);
    role_wait(&builder->writer, relayed);
}

/* With no pipeline the layers run up, then down, then up again for the next micro-batch. */
static void prefetch_next(struct step_builder *builder, struct stage_pass pass, uint32_t position) {
    uint32_t last = builder->work.job->model->positions - 1, next = 0;
    if (pass.kind == PASS_FORWARD)
        next = position < last ? position + 1 : last;
    else if (position > 0)
        next = position - 1;
    else if (pass.micro_batch + 1 == builder->pipeline.micro_batches)
        return;
    struct weight_arrival published =
        moves_with(builder, pass, MOVE_PUBLISH) ? builder->weights_at[next] : ARRIVED;
    builder->prefetched = move_weights(builder, next, MOVE_GATHER, published);
}

static void write_layer(struct step_builder *builder, struct stage_pass pass, uint32_t position) {
    if (work_reshards(&builder->work) && moves_with(builder, pass, MOVE_GATHER)) {
        await(builder, builder->prefetched);
        prefetch_next(builder, pass, position);
    } else if (moves_with(builder, pass, MOVE_GATHER)) {
        await(builder, builder->weights_at[position]);
    }
    write_compute(builder, pass, builder->work.job->model->type_at[position]);

    struct weight_arrival gradients = ARRIVED;
    if (moves_with(builder, pass, MOVE_SCATTER))
        gradients = move_weights(builder, position, MOVE_SCATTER, gradients);
    if (moves_with(builder, pass, MOVE_SYNC))
        move_weights(builder, position, MOVE_SYNC, gradients);
}

/* One side of a send along the pipeline, `steps` stages on. */
static struct op pipeline_op(struct step_builder *builder, struct group_transfer send,
                             int32_t steps, enum transfer_side side, uint32_t tag) {
    bool receives = side == SIDE_RECEIVE;
    enum direction direction = steps > 0 ? FORWARD : BACKWARD;
    return (struct op){
        .kind = receives ? OP_AWAIT : OP_TRANSFER,
        .stream = receives ? RECEIVE_STREAM : SEND_STREAMS + direction,
        .label = program_label(builder->program, receives ? "receive" : "send",
                               group_axis_names[GROUP_PIPELINE]),
        .tag = tag,
        .schedule = transfer_along(builder->planner, &builder->mesh.groups[GROUP_PIPELINE], steps,
                                   side, send.bytes),
    };
}

/* Starts this side of the boundary that the pass crosses; NO_OP at the model's ends. */
static uint32_t cross_boundary(struct step_builder *builder, struct stage_pass pass,
                               enum transfer_side side) {
    const struct pipeline_shape *pipeline = &builder->pipeline;
    bool towards_output = (pass.kind == PASS_FORWARD) == (side == SIDE_SEND);
    uint32_t chunks_before = pass.chunk + towards_output;
    if (pass.kind == PASS_WEIGHT_GRADIENT || chunks_before == 0 ||
        chunks_before == builder->work.partition->chunks)
        return NO_OP;
    uint32_t crossing = (chunks_before - 1) * pipeline->micro_batches + pass.micro_batch;
    struct op op =
        pipeline_op(builder, work_boundary_send(&builder->work), pass.kind == PASS_FORWARD ? 1 : -1,
                    side, builder->boundary_tags + crossing * DIRECTIONS + direction_of(pass));
    return role_start(&builder->writer, op, NO_OP);
}

/* The host launches kernels ahead of the chip, which waits only if the host takes longer. */
static uint32_t start_host(struct step_builder *builder, struct stage_pass pass) {
    const uint32_t *starts = &builder->work.partition->starts[pass.chunk];
    double host_s = 0, compute_s = 0;
    for (uint32_t position = starts[0]; position < starts[1]; position++) {
        const struct layer_work *layer =
            &builder->work.layers[builder->work.job->model->type_at[position]];
        const struct layer_pass *whole = &layer->passes[direction_of(pass)];
        host_s += part_s(pass.kind, whole->host_s, whole->host_s / 2);
        compute_s += part_s(pass.kind, whole->compute_s, whole->weight_gradient_s);
    }
    if (host_s <= compute_s)
        return NO_OP;
    struct op launches = {.kind = OP_DELAY,
                          .stream = HOST_STREAM,
                          .label = program_label(builder->program, "kernel launches", ""),
                          .duration_ps = ps_from_s(host_s)};
    return role_start(&builder->writer, launches, NO_OP);
}

static void write_pass(struct step_builder *builder, struct stage_pass pass) {
    uint32_t received = cross_boundary(builder, pass, SIDE_RECEIVE);
    if (received != NO_OP)
        role_wait(&builder->writer, start_transfer(builder, &builder->boundary_gather, received));

    const uint32_t *starts = &builder->work.partition->starts[pass.chunk];
    uint32_t launched = start_host(builder, pass);
    for (uint32_t i = 0; i < starts[1] - starts[0]; i++)
        write_layer(builder, pass, pass.kind == PASS_FORWARD ? starts[0] + i : starts[1] - 1 - i);
    role_wait(&builder->writer, launched);

    uint32_t sent = cross_boundary(builder, pass, SIDE_SEND);
    if (!builder->work.job->stack.overlaps_pipeline)
        role_wait(&builder->writer, sent);
}

/* Weights that move once a step all start at once, in the order in which they are needed. */
static void start_step(struct step_builder *builder, uint32_t stage) {
    bool reshards = work_reshards(&builder->work);
    const struct layer_partition *partition = builder->work.partition;
    for (uint32_t chunk = stage; chunk < partition->chunks; chunk += builder->pipeline.stages) {
        for (uint32_t position = partition->starts[chunk]; position < partition->starts[chunk + 1];
             position++) {
            struct weight_arrival published =
                move_weights(builder, position, MOVE_PUBLISH, ARRIVED);
            builder->weights_at[position] =
                reshards ? published : move_weights(builder, position, MOVE_GATHER, published);
        }
    }
    if (reshards)
        builder->prefetched = move_weights(builder, 0, MOVE_GATHER, builder->weights_at[0]);
}

static bool sync_all_gradients(struct step_builder *builder, uint32_t stage, struct error *err) {
    for (uint32_t set = 0; set < WEIGHT_SETS; set++) {
        struct planned_transfer transfer;
        if (!plan_transfer(builder, work_stage_sync(&builder->work, stage, set), &transfer, err))
            return false;
        role_wait(&builder->writer, start_transfer(builder, &transfer, NO_OP));
    }
    return true;
}

static void swap_tied_gradients(struct step_builder *builder, uint32_t stage) {
    struct group_transfer send = work_tied_send(&builder->work);
    bool first = stage == 0, last = stage + 1 == builder->pipeline.stages;
    if (send.bytes == 0 || !(first || last))
        return;
    int32_t steps = first ? -1 : 1;
    role_start(&builder->writer,
               pipeline_op(builder, send, steps, SIDE_SEND, builder->tied_tag + first), NO_OP);
    role_start(&builder->writer,
               pipeline_op(builder, send, -steps, SIDE_RECEIVE, builder->tied_tag + last), NO_OP);
    role_wait_all(&builder->writer);
}

/* Chips wait for stragglers inside their collectives, so this is a transfer that sends nothing. */
static void wait_for_stragglers(struct step_builder *builder, uint32_t stage) {
    double wait_s = mesh_noise(&builder->mesh, &builder->work.job->stack) *
                    work_compute_s(&builder->work, stage);
    if (wait_s == 0)
        return;
    struct schedule *wait = arena_allocate(program_arena(builder->program), 1, sizeof *wait);
    wait->launch_ps = ps_from_s(wait_s);
    struct planned_transfer transfer = {
        .op = {.kind = OP_TRANSFER,
               .stream = GROUP_STREAMS + GROUP_REPLICAS,
               .label = program_label(builder->program, "stragglers", ""),
               .schedule = wait}};
    role_wait(&builder->writer, start_transfer(builder, &transfer, NO_OP));
}

static bool write_stage(struct step_builder *builder, uint32_t stage, struct error *err) {
    builder->writer = role_begin(builder->program, stage);
    start_step(builder, stage);
    stage_pass_list passes = {0};
    work_schedule(&builder->work)->list_passes(&builder->pipeline, stage, &passes);
    for (size_t i = 0; i < passes.count; i++)
        write_pass(builder, passes.at[i]);
    free(passes.at);
    role_wait_all(&builder->writer);

    if (!builder->work.job->stack.overlaps_gradients && !sync_all_gradients(builder, stage, err))
        return false;
    swap_tied_gradients(builder, stage);
    wait_for_stragglers(builder, stage);
    role_compute(&builder->writer, program_label(builder->program, "optimizer", ""),
                 work_optimizer_s(&builder->work, &builder->mesh.machine->system->chip, stage));
    role_wait_all(&builder->writer);
    return true;
}

static bool write_step(struct step_builder *builder, struct error *err) {
    const struct pipeline_shape *pipeline = &builder->pipeline;
    if (!work_check_size(&builder->work, err))
        return false;
    uint32_t boundaries = pipeline->stages * pipeline->chunks_per_stage - 1;
    builder->tied_tag = program_new_tags(builder->program, DIRECTIONS);
    builder->boundary_tags =
        program_new_tags(builder->program, boundaries * pipeline->micro_batches * DIRECTIONS);
    builder->pass_labels[FORWARD] = program_label(builder->program, "forward", "");
    builder->pass_labels[BACKWARD] = program_label(builder->program, "backward", "");
    program_roles_by_coordinates(builder->program,
                                 &builder->mesh.groups[GROUP_PIPELINE].coordinates);

    /* Traffic is listed in the order of planning, so the inner layers come first. */
    uint32_t output = builder->work.job->model->type_count - 1;
    for (uint32_t type = 1; type < output; type++)
        if (!plan_layer(builder, type, err))
            return false;
    if (!plan_layer(builder, 0, err) || !plan_layer(builder, output, err))
        return false;
    if (!plan_transfer(builder, work_boundary_gather(&builder->work), &builder->boundary_gather,
                       err))
        return false;
    for (uint32_t stage = 0; stage < pipeline->stages; stage++)
        if (!write_stage(builder, stage, err))
            return false;
    return program_finish(builder->program, err);
}

struct program *training_program(const struct training_job *job, const struct machine *machine,
                                 const struct layout *layout, struct error *err) {
    struct program *program = program_new(machine->chips);
    struct step_builder builder = {.program = program,
                                   .planner = planner_new(machine, program_arena(program))};
    builder.work = work_new(&builder.arena, job, &machine->system->chip, layout);
    builder.pipeline = work_pipeline(&builder.work);
    builder.weights_at =
        arena_allocate(&builder.arena, job->model->positions, sizeof *builder.weights_at);
    bool written =
        mesh_place(&builder.mesh, job, machine, layout, err) && write_step(&builder, err);
    arena_free(&builder.arena);
    if (written)
        return program;
    program_free(program);
    return NULL;
}
