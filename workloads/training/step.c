#include "workloads/training/step.h"

#include "collectives/point_to_point.h"
#include "hardware/system.h"
#include "sim/time.h"
#include "workloads/role_writer.h"
#include "workloads/training/footprint.h"
#include "workloads/training/work.h"

#include <math.h>
#include <stdlib.h>

enum {
    HOST_STREAM = COMPUTE_STREAM + 1,
    OFFLOAD_STREAM,
    RECEIVE_STREAM,
    SEND_STREAMS,                             /* one for each direction */
    GROUP_STREAMS = SEND_STREAMS + DIRECTIONS /* one for each group */
};

_Static_assert(GROUP_STREAMS + GROUP_COUNT <= ROLE_STREAMS, "a writer has too few streams");

/* Transfers are planned once, however often they run. One with nothing to send has no schedule. */
struct piece_transfers {
    struct op transfer, relay;
};

struct layer_transfers {
    struct piece_transfers *pieces[DIRECTIONS];
    double move_loss_s[WEIGHT_MOVES];
};

/* Of the layer at one position. A bucket's transfers go with its first layer. */
struct weight_transfers {
    struct op of[WEIGHT_MOVES][WEIGHT_SETS];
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
    uint32_t boundary_tags, opposite_tags;
    struct layer_transfers layers[MAX_LAYER_TYPES];
    struct weight_transfers *moves_at; /* by position */
    struct op boundary_gather, offload;
    double offload_loss_s;

    /* Of the stage being written. */
    struct role_writer writer;
    struct weight_arrival *weights_at; /* by position: what starts with the step */
    struct weight_arrival prefetched;  /* for the next layer, when FSDP reshards */
    uint32_t dispatched, relayed;      /* the hops of a dispatch that runs beside compute */
};

static bool plan_transfer(struct step_builder *builder, struct group_transfer transfer,
                          struct op *op, struct error *err) {
    *op = (struct op){0};
    struct transfer_plan plan;
    if (!mesh_sends(&builder->mesh, transfer))
        return true;
    if (!mesh_plan(&builder->mesh, builder->planner, transfer, &plan, err))
        return false;
    *op = (struct op){
        .kind = OP_TRANSFER,
        .stream = GROUP_STREAMS + transfer.group,
        .label = program_label(builder->program, collective_op_names[transfer.op],
                               group_axis_names[transfer.group]),
        .schedule = plan.schedule,
    };
    return true;
}

static bool plan_piece(struct step_builder *builder, struct group_transfer transfer,
                       struct piece_transfers *piece, struct error *err) {
    return plan_transfer(builder, transfer, &piece->transfer, err) &&
           (transfer.group != GROUP_EXPERT ||
            plan_transfer(builder, mesh_relay(&builder->mesh, transfer), &piece->relay, err));
}

static bool plan_layer(struct step_builder *builder, uint32_t type, struct error *err) {
    struct layer_transfers *transfers = &builder->layers[type];
    for (uint32_t direction = 0; direction < DIRECTIONS; direction++) {
        const struct layer_pass *pass = &builder->work.layers[type].passes[direction];
        transfers->pieces[direction] =
            arena_allocate(&builder->arena, pass->count, sizeof(struct piece_transfers));
        for (uint32_t i = 0; i < pass->count; i++)
            if (!plan_piece(builder, pass->pieces[i].transfer, &transfers->pieces[direction][i],
                            err))
                return false;
    }
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++)
        transfers->move_loss_s[move] = work_move_loss_s(&builder->work, type, move);
    return true;
}

/* Buckets fill in the order of the backward pass. */
static bool plan_moves(struct step_builder *builder, uint32_t chunk, enum weight_move move,
                       enum weight_set set, struct error *err) {
    const struct step_work *work = &builder->work;
    const uint32_t *starts = &work->partition->starts[chunk];
    double enough = move_is_bucketed(move) ? work_bucket_parameters(work, set) : 0, parameters = 0;
    uint64_t bytes = 0;
    for (uint32_t position = starts[1]; position-- > starts[0];) {
        uint32_t type = work->job->model->type_at[position];
        struct group_transfer transfer = work_weight_transfer(work, type, set, move);
        transfer.bytes = bytes += transfer.bytes;
        parameters += work->layers[type].trained[set];
        if (parameters < enough && position > starts[0])
            continue;
        if (!plan_transfer(builder, transfer, &builder->moves_at[position].of[move][set], err))
            return false;
        bytes = 0;
        parameters = 0;
    }
    return true;
}

static bool plan_weights(struct step_builder *builder, struct error *err) {
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++)
        for (uint32_t set = 0; set < WEIGHT_SETS; set++)
            for (uint32_t chunk = 0; chunk < builder->work.partition->chunks; chunk++)
                if (!plan_moves(builder, chunk, move, set, err))
                    return false;
    return true;
}

/* Time that counts as communication, though no link of the fabric carries anything. */
static struct op plan_wait(struct step_builder *builder, const char *name, uint32_t stream,
                           double wait_s) {
    if (wait_s == 0)
        return (struct op){0};
    struct schedule *wait = arena_allocate(program_arena(builder->program), 1, sizeof *wait);
    wait->launch_ps = ps_from_s(wait_s);
    return (struct op){.kind = OP_TRANSFER,
                       .stream = stream,
                       .label = program_label(builder->program, name, ""),
                       .schedule = wait};
}

/* Returns `after` if there is nothing to send. */
static uint32_t start_transfer(struct step_builder *builder, const struct op *transfer,
                               uint32_t after) {
    struct op op = *transfer;
    if (!op.schedule)
        return after;
    op.tag = program_new_tags(builder->program, 1);
    return role_start(&builder->writer, op, after);
}

static struct weight_arrival move_weights(struct step_builder *builder, uint32_t position,
                                          enum weight_move move, struct weight_arrival after) {
    const struct weight_transfers *moves = &builder->moves_at[position];
    for (uint32_t set = 0; set < WEIGHT_SETS; set++)
        after.of_set[set] = start_transfer(builder, &moves->of[move][set], after.of_set[set]);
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

static void await_dispatch(struct step_builder *builder) {
    role_wait(&builder->writer, builder->dispatched);
    role_wait(&builder->writer, builder->relayed);
    builder->dispatched = builder->relayed = NO_OP;
}

static void write_dispatch(struct step_builder *builder, struct stage_pass pass,
                           const struct pass_piece *piece, const struct piece_transfers *hops) {
    await_dispatch(builder);
    builder->relayed = start_transfer(builder, &hops->relay, NO_OP);
    builder->dispatched = start_transfer(builder, &hops->transfer, NO_OP);
    if (pass.paired && work_hides_dispatches(&builder->work))
        role_compute(&builder->writer, builder->pass_labels[direction_of(pass)],
                     piece->dispatch_loss_s);
    else
        await_dispatch(builder);
}

static void write_pieces(struct step_builder *builder, struct stage_pass pass, uint32_t type) {
    enum direction direction = direction_of(pass);
    const struct layer_pass *whole = &builder->work.layers[type].passes[direction];
    for (uint32_t i = 0; i < whole->count; i++) {
        const struct pass_piece *piece = &whole->pieces[i];
        const struct piece_transfers *planned = &builder->layers[type].pieces[direction][i];
        if (piece_dispatches(piece)) {
            write_dispatch(builder, pass, piece, planned);
            continue;
        }
        double compute_s = part_s(pass.kind, piece->compute_s, piece->weight_gradient_s);
        bool overlaps = mesh_can_overlap(&builder->mesh, piece->transfer.group);
        for (uint32_t repeat = 0; repeat < piece->repeats; repeat++) {
            uint32_t started = start_transfer(builder, &planned->transfer, NO_OP);
            role_wait(&builder->writer, overlaps ? NO_OP : started);
            role_compute(&builder->writer, builder->pass_labels[direction], compute_s);
            role_wait(&builder->writer, overlaps ? started : NO_OP);
        }
    }
}

static void write_compute(struct step_builder *builder, struct stage_pass pass, uint32_t type) {
    enum direction direction = direction_of(pass);
    const struct layer_pass *whole = &builder->work.layers[type].passes[direction];
    double compute_s = part_s(pass.kind, whole->compute_s, whole->weight_gradient_s), lost_s = 0;
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++)
        lost_s += moves_with(builder, pass, move) ? builder->layers[type].move_loss_s[move] : 0;
    role_compute(&builder->writer, builder->pass_labels[direction], fmin(lost_s, compute_s));
    if (pass.kind == PASS_WEIGHT_GRADIENT)
        role_compute(&builder->writer, builder->pass_labels[direction], compute_s);
    else
        write_pieces(builder, pass, type);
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
    uint32_t copy = pass.mirrored * builder->work.partition->chunks;
    uint32_t crossing = (copy + chunks_before - 1) * pipeline->micro_batches + pass.micro_batch;
    int32_t steps = (pass.kind == PASS_FORWARD) != pass.mirrored ? 1 : -1;
    struct op op = pipeline_op(builder, work_boundary_send(&builder->work), steps, side,
                               builder->boundary_tags + crossing * DIRECTIONS + direction_of(pass));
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
        double weight_share =
            whole->compute_s > 0 ? whole->weight_gradient_s / whole->compute_s : 0;
        host_s += part_s(pass.kind, whole->host_s, weight_share * whole->host_s);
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

static void receive_input(struct step_builder *builder, struct stage_pass pass) {
    uint32_t received = cross_boundary(builder, pass, SIDE_RECEIVE);
    if (received != NO_OP)
        role_wait(&builder->writer, start_transfer(builder, &builder->boundary_gather, received));
}

static void write_chunk(struct step_builder *builder, struct stage_pass pass) {
    const uint32_t *starts = &builder->work.partition->starts[pass.chunk];
    uint32_t launched = start_host(builder, pass), copied = NO_OP;
    if (pass.kind != PASS_WEIGHT_GRADIENT) {
        copied = start_transfer(builder, &builder->offload, NO_OP);
        role_compute(&builder->writer, builder->pass_labels[direction_of(pass)],
                     builder->offload_loss_s);
    }
    for (uint32_t i = 0; i < starts[1] - starts[0]; i++)
        write_layer(builder, pass, pass.kind == PASS_FORWARD ? starts[0] + i : starts[1] - 1 - i);
    role_wait(&builder->writer, launched);
    role_wait(&builder->writer, copied);
}

static void send_output(struct step_builder *builder, struct stage_pass pass) {
    uint32_t sent = cross_boundary(builder, pass, SIDE_SEND);
    if (!builder->work.job->stack.overlaps_pipeline)
        role_wait(&builder->writer, sent);
}

static void write_passes(struct step_builder *builder, uint32_t stage) {
    static void (*const parts[])(struct step_builder *,
                                 struct stage_pass) = {receive_input, write_chunk, send_output};
    stage_pass_list passes = {0};
    work_schedule(&builder->work)->list_passes(&builder->pipeline, stage, &passes);
    for (size_t first = 0, end = 0; first < passes.count; first = end) {
        end = first + 1 + passes.at[first].joins_next;
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            for (size_t i = first; i < end; i++)
                parts[part](builder, passes.at[i]);
    }
    free(passes.at);
}

/* Weights that move once a step all start at once, in the order in which they are needed. */
static void start_step(struct step_builder *builder, uint32_t stage) {
    bool reshards = work_reshards(&builder->work);
    const struct layer_partition *partition = builder->work.partition;
    for (uint32_t index = 0; index < builder->pipeline.chunks_per_stage; index++) {
        uint32_t chunk = partition_chunk(partition, stage, index);
        struct weight_arrival published = ARRIVED;
        for (uint32_t position = partition->starts[chunk]; position < partition->starts[chunk + 1];
             position++) {
            published = move_weights(builder, position, MOVE_PUBLISH, published);
            builder->weights_at[position] =
                reshards ? published : move_weights(builder, position, MOVE_GATHER, published);
        }
    }
    if (reshards)
        builder->prefetched = move_weights(builder, 0, MOVE_GATHER, builder->weights_at[0]);
}

static bool sync_all_gradients(struct step_builder *builder, uint32_t stage, struct error *err) {
    for (uint32_t set = 0; set < WEIGHT_SETS; set++) {
        struct op transfer;
        if (!plan_transfer(builder, work_stage_sync(&builder->work, stage, set), &transfer, err))
            return false;
        role_wait(&builder->writer, start_transfer(builder, &transfer, NO_OP));
    }
    return true;
}

static void swap_with_opposite(struct step_builder *builder, uint32_t stage) {
    struct group_transfer send = work_opposite_send(&builder->work, stage);
    if (send.bytes == 0)
        return;
    uint32_t opposite = builder->pipeline.stages - 1 - stage, tags = builder->opposite_tags;
    int32_t steps = (int32_t)opposite - (int32_t)stage;
    role_start(&builder->writer, pipeline_op(builder, send, steps, SIDE_SEND, tags + stage), NO_OP);
    role_start(&builder->writer, pipeline_op(builder, send, -steps, SIDE_RECEIVE, tags + opposite),
               NO_OP);
    role_wait_all(&builder->writer);
}

/* Chips wait for stragglers inside their collectives. */
static void wait_for_stragglers(struct step_builder *builder, uint32_t stage) {
    double wait_s =
        mesh_straggling_s(&builder->mesh, builder->work.job, work_compute_s(&builder->work, stage));
    struct op wait = plan_wait(builder, "stragglers", GROUP_STREAMS + GROUP_REPLICAS, wait_s);
    role_wait(&builder->writer, start_transfer(builder, &wait, NO_OP));
}

static bool write_stage(struct step_builder *builder, uint32_t stage, struct error *err) {
    builder->writer = role_begin(builder->program, stage);
    builder->dispatched = builder->relayed = NO_OP;
    start_step(builder, stage);
    write_passes(builder, stage);
    role_wait_all(&builder->writer);

    if (!builder->work.job->stack.overlaps_gradients && !sync_all_gradients(builder, stage, err))
        return false;
    swap_with_opposite(builder, stage);
    wait_for_stragglers(builder, stage);
    role_compute(&builder->writer, program_label(builder->program, "optimizer", ""),
                 work_optimizer_s(&builder->work, stage));
    role_wait_all(&builder->writer);
    return true;
}

static void plan_offload(struct step_builder *builder) {
    struct step_work *work = &builder->work;
    work->offloaded_bytes = work_footprint_offloaded(work).offloaded_bytes;
    struct offload_cost cost = work_offload_cost(work, builder->mesh.machine->system);
    builder->offload = plan_wait(builder, "offload", OFFLOAD_STREAM, cost.pcie_s);
    builder->offload_loss_s = cost.lost_s;
}

static bool write_step(struct step_builder *builder, struct error *err) {
    const struct pipeline_shape *pipeline = &builder->pipeline;
    if (!work_check_size(&builder->work, err))
        return false;
    uint32_t boundaries = pipeline->stages * pipeline->chunks_per_stage - 1;
    builder->opposite_tags = program_new_tags(builder->program, pipeline->stages);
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
    if (!plan_layer(builder, 0, err) || !plan_layer(builder, output, err) ||
        !plan_weights(builder, err))
        return false;
    if (!plan_transfer(builder, work_boundary_gather(&builder->work), &builder->boundary_gather,
                       err))
        return false;
    plan_offload(builder);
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
    builder.moves_at =
        arena_allocate(&builder.arena, job->model->positions, sizeof *builder.moves_at);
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
