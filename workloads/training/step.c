#include "workloads/training/step.h"

#include "collectives/point_to_point.h"
#include "hardware/system.h"
#include "sim/time.h"
#include "workloads/training/pipeline.h"
#include "workloads/training/track.h"
#include "workloads/training/weights.h"

#include <stdlib.h>

enum {
    HOST_STREAM = COMPUTE_STREAM + 1,
    RECEIVE_STREAM,
    SEND_STREAMS,                             /* one for each direction */
    GROUP_STREAMS = SEND_STREAMS + DIRECTIONS /* one for each group */
};

_Static_assert(GROUP_STREAMS + GROUP_COUNT <= TRACK_STREAMS, "a track has too few streams");

/* An exchange, planned once however often it runs. */
struct planned_transfer {
    struct op op; /* with no schedule if there is nothing to send */
    double estimate_s;
};

struct module_transfers {
    struct planned_transfer pieces[DIRECTIONS][MAX_PIECES];
    struct planned_transfer relays[DIRECTIONS];
    struct planned_transfer weights[WEIGHT_MOVES][WEIGHT_SETS];
};

/* The transfers that a module's weights or gradients are waiting for. */
struct arrival {
    uint32_t of_set[WEIGHT_SETS];
};

static const struct arrival ARRIVED = {{NO_OP, NO_OP}};

struct builder {
    struct step_work work;
    struct pipeline pipeline;
    struct mesh mesh;
    struct program *program;
    struct planner *planner;
    uint32_t pass_labels[DIRECTIONS];
    uint32_t boundary_tags, tied_tag;
    struct module_transfers modules[MODULE_KINDS];
    struct planned_transfer boundary_gather;

    /* Of the stage being written. */
    struct track track;
    struct arrival *weights_at; /* by position: what starts with the step */
    struct arrival prefetched;  /* for the next module, when FSDP reshards */
};

static bool plan_transfer(struct builder *builder, struct exchange exchange,
                          struct planned_transfer *transfer, struct error *err) {
    *transfer = (struct planned_transfer){0};
    struct planned_exchange plan;
    if (!mesh_sends(&builder->mesh, exchange))
        return true;
    if (!mesh_plan(&builder->mesh, builder->planner, exchange, &plan, err))
        return false;
    transfer->op = (struct op){
        .kind = OP_TRANSFER,
        .stream = GROUP_STREAMS + exchange.group,
        .label = program_label(builder->program, collective_op_names[exchange.op],
                               group_axis_names[exchange.group]),
        .schedule = plan.schedule,
    };
    transfer->estimate_s = plan.estimate_s;
    return true;
}

static bool plan_module(struct builder *builder, uint32_t kind, struct error *err) {
    struct module_transfers *transfers = &builder->modules[kind];
    for (uint32_t direction = 0; direction < DIRECTIONS; direction++) {
        const struct pass *pass = &builder->work.modules->of_kind[kind].passes[direction];
        if (!plan_transfer(builder, mesh_relay(&builder->mesh, pass->dispatch),
                           &transfers->relays[direction], err))
            return false;
        for (uint32_t i = 0; i < pass->count; i++)
            if (!plan_transfer(builder, pass->pieces[i].exchange, &transfers->pieces[direction][i],
                               err))
                return false;
    }
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++)
        for (uint32_t set = 0; set < WEIGHT_SETS; set++)
            if (!plan_transfer(builder, work_weight_exchange(&builder->work, kind, set, move),
                               &transfers->weights[move][set], err))
                return false;
    return true;
}

/* Returns `after` if there is nothing to send. */
static uint32_t start_transfer(struct builder *builder, const struct planned_transfer *transfer,
                               uint32_t after) {
    struct op op = transfer->op;
    if (!op.schedule)
        return after;
    op.tag = program_new_tags(builder->program, 1);
    return track_start(&builder->track, op, after);
}

static struct arrival move_weights(struct builder *builder, uint32_t position,
                                   enum weight_move move, struct arrival after) {
    const struct module_transfers *module =
        &builder->modules[cut_kind_at(builder->work.cut, position)];
    for (uint32_t set = 0; set < WEIGHT_SETS; set++)
        after.of_set[set] = start_transfer(builder, &module->weights[move][set], after.of_set[set]);
    return after;
}

static void await(struct builder *builder, struct arrival arrival) {
    for (uint32_t set = 0; set < WEIGHT_SETS; set++)
        track_wait(&builder->track, arrival.of_set[set]);
}

/* Whether that move goes with this visit to a module. */
static bool moves_with(const struct builder *builder, struct visit visit, enum weight_move move) {
    bool first = visit.direction == FORWARD && visit.micro_batch == 0;
    bool last =
        visit.direction == BACKWARD && visit.micro_batch + 1 == builder->pipeline.micro_batches;
    bool reshards = work_reshards(&builder->work);
    switch (move) {
    case MOVE_PUBLISH:
        return first;
    case MOVE_GATHER:
        return first || reshards;
    case MOVE_SCATTER:
        return last || (reshards && visit.direction == BACKWARD);
    default:
        return last && builder->work.job->stack.overlaps_gradients;
    }
}

/* Two micro-batches that take turns keep the network and the chip busy together. That is written
 * as a pass's own relays running beside all of it. Returns what to wait for at its end. */
static uint32_t start_relays(struct builder *builder, enum direction direction, uint32_t kind) {
    const struct pass *pass = &builder->work.modules->of_kind[kind].passes[direction];
    const struct planned_transfer *relay = &builder->modules[kind].relays[direction];
    uint32_t last = NO_OP;
    for (uint32_t i = 0; i < pass->dispatches; i++)
        last = start_transfer(builder, relay, NO_OP);
    if (!work_hides_relays(&builder->work)) {
        track_wait(&builder->track, last);
        return NO_OP;
    }
    track_compute(&builder->track, builder->pass_labels[direction],
                  interference_s(&builder->work.job->stack, pass->compute_s,
                                 pass->dispatches * relay->estimate_s));
    return last;
}

static void write_pass(struct builder *builder, struct visit visit, uint32_t kind) {
    const struct pass *pass = &builder->work.modules->of_kind[kind].passes[visit.direction];
    const struct module_transfers *transfers = &builder->modules[kind];
    const struct stack *stack = &builder->work.job->stack;
    uint32_t label = builder->pass_labels[visit.direction];

    double background_s = 0;
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++)
        for (uint32_t set = 0; set < WEIGHT_SETS && moves_with(builder, visit, move); set++)
            background_s += transfers->weights[move][set].estimate_s;
    track_compute(&builder->track, label, interference_s(stack, pass->compute_s, background_s));

    for (uint32_t i = 0; i < pass->count; i++) {
        const struct planned_transfer *transfer = &transfers->pieces[visit.direction][i];
        double compute_s = pass->pieces[i].compute_s;
        bool overlaps = mesh_can_overlap(&builder->mesh, pass->pieces[i].exchange.group);
        compute_s += overlaps ? interference_s(stack, compute_s, transfer->estimate_s) : 0;
        for (uint32_t repeat = 0; repeat < pass->pieces[i].repeats; repeat++) {
            uint32_t started = start_transfer(builder, transfer, NO_OP);
            track_wait(&builder->track, overlaps ? NO_OP : started);
            track_compute(&builder->track, label, compute_s);
            track_wait(&builder->track, overlaps ? started : NO_OP);
        }
    }
}

/* With no pipeline the modules run up, then down, then up again for the next micro-batch. */
static void prefetch_next(struct builder *builder, struct visit visit, uint32_t position) {
    uint32_t last = builder->work.cut->positions - 1, next = 0;
    if (visit.direction == FORWARD)
        next = position < last ? position + 1 : last;
    else if (position > 0)
        next = position - 1;
    else if (visit.micro_batch + 1 == builder->pipeline.micro_batches)
        return;
    struct arrival published =
        moves_with(builder, visit, MOVE_PUBLISH) ? builder->weights_at[next] : ARRIVED;
    builder->prefetched = move_weights(builder, next, MOVE_GATHER, published);
}

static void write_module(struct builder *builder, struct visit visit, uint32_t position) {
    if (work_reshards(&builder->work)) {
        await(builder, builder->prefetched);
        prefetch_next(builder, visit, position);
    } else if (moves_with(builder, visit, MOVE_GATHER)) {
        await(builder, builder->weights_at[position]);
    }
    uint32_t kind = cut_kind_at(builder->work.cut, position);
    uint32_t relayed = start_relays(builder, visit.direction, kind);
    write_pass(builder, visit, kind);
    track_wait(&builder->track, relayed);

    struct arrival gradients = ARRIVED;
    if (moves_with(builder, visit, MOVE_SCATTER))
        gradients = move_weights(builder, position, MOVE_SCATTER, gradients);
    if (moves_with(builder, visit, MOVE_SYNC))
        move_weights(builder, position, MOVE_SYNC, gradients);
}

/* One side of a send along the pipeline, `steps` stages on. */
static struct op pipeline_op(struct builder *builder, struct exchange send, int32_t steps,
                             enum transfer_side side, uint32_t tag) {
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

/* Starts this side of the boundary that the visit crosses; NO_OP at the model's ends. */
static uint32_t cross_boundary(struct builder *builder, struct visit visit,
                               enum transfer_side side) {
    const struct pipeline *pipeline = &builder->pipeline;
    bool towards_output = (visit.direction == FORWARD) == (side == SIDE_SEND);
    uint32_t chunks_before = visit.chunk + towards_output;
    if (chunks_before == 0 || chunks_before == pipeline->stages * pipeline->chunks_per_stage)
        return NO_OP;
    uint32_t crossing = (chunks_before - 1) * pipeline->micro_batches + visit.micro_batch;
    struct op op = pipeline_op(builder, work_boundary_send(&builder->work),
                               visit.direction == FORWARD ? 1 : -1, side,
                               builder->boundary_tags + crossing * DIRECTIONS + visit.direction);
    return track_start(&builder->track, op, NO_OP);
}

/* The host launches kernels ahead of the chip, which waits only if the host takes longer. */
static uint32_t start_host(struct builder *builder, struct visit visit, struct chunk chunk) {
    double host_s = 0, compute_s = 0;
    for (uint32_t position = chunk.first; position < chunk.end; position++) {
        const struct module *module =
            &builder->work.modules->of_kind[cut_kind_at(builder->work.cut, position)];
        host_s += module->passes[visit.direction].host_s;
        compute_s += module->passes[visit.direction].compute_s;
    }
    if (host_s <= compute_s)
        return NO_OP;
    struct op launches = {.kind = OP_DELAY,
                          .stream = HOST_STREAM,
                          .label = program_label(builder->program, "kernel launches", ""),
                          .duration_ps = ps_from_s(host_s)};
    return track_start(&builder->track, launches, NO_OP);
}

static void write_visit(struct builder *builder, struct visit visit) {
    uint32_t received = cross_boundary(builder, visit, SIDE_RECEIVE);
    if (received != NO_OP)
        track_wait(&builder->track, start_transfer(builder, &builder->boundary_gather, received));

    struct chunk chunk = cut_chunk(builder->work.cut, visit.chunk);
    uint32_t launched = start_host(builder, visit, chunk);
    for (uint32_t i = 0; i < chunk.end - chunk.first; i++)
        write_module(builder, visit,
                     visit.direction == FORWARD ? chunk.first + i : chunk.end - 1 - i);
    track_wait(&builder->track, launched);

    uint32_t sent = cross_boundary(builder, visit, SIDE_SEND);
    if (!builder->work.job->stack.overlaps_pipeline)
        track_wait(&builder->track, sent);
}

/* Weights that move once a step all start at once, in the order in which they are needed. */
static void start_step(struct builder *builder, uint32_t stage) {
    bool reshards = work_reshards(&builder->work);
    for (uint32_t round = 0; round < builder->pipeline.chunks_per_stage; round++) {
        struct chunk chunk = cut_chunk(builder->work.cut, round * builder->pipeline.stages + stage);
        for (uint32_t position = chunk.first; position < chunk.end; position++) {
            struct arrival published = move_weights(builder, position, MOVE_PUBLISH, ARRIVED);
            builder->weights_at[position] =
                reshards ? published : move_weights(builder, position, MOVE_GATHER, published);
        }
    }
    if (reshards)
        builder->prefetched = move_weights(builder, 0, MOVE_GATHER, builder->weights_at[0]);
}

static bool sync_all_gradients(struct builder *builder, uint32_t stage, struct error *err) {
    for (uint32_t set = 0; set < WEIGHT_SETS; set++) {
        struct planned_transfer transfer;
        if (!plan_transfer(builder, work_stage_sync(&builder->work, stage, set), &transfer, err))
            return false;
        track_wait(&builder->track, start_transfer(builder, &transfer, NO_OP));
    }
    return true;
}

static void swap_tied_gradients(struct builder *builder, uint32_t stage) {
    struct exchange send = work_tied_send(&builder->work);
    bool first = stage == 0, last = stage + 1 == builder->pipeline.stages;
    if (send.bytes == 0 || !(first || last))
        return;
    int32_t steps = first ? -1 : 1;
    track_start(&builder->track,
                pipeline_op(builder, send, steps, SIDE_SEND, builder->tied_tag + first), NO_OP);
    track_start(&builder->track,
                pipeline_op(builder, send, -steps, SIDE_RECEIVE, builder->tied_tag + last), NO_OP);
    track_wait_all(&builder->track);
}

/* Chips wait for stragglers inside their collectives, so this is a transfer that sends nothing. */
static void wait_for_stragglers(struct builder *builder, uint32_t stage) {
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
    track_wait(&builder->track, start_transfer(builder, &transfer, NO_OP));
}

static bool write_stage(struct builder *builder, uint32_t stage, struct error *err) {
    builder->track = track_begin(builder->program, stage);
    start_step(builder, stage);
    uint64_t visits = pipeline_visit_count(&builder->pipeline);
    for (uint64_t i = 0; i < visits; i++)
        write_visit(builder, pipeline_visit(&builder->pipeline, stage, i));
    track_wait_all(&builder->track);

    if (!builder->work.job->stack.overlaps_gradients && !sync_all_gradients(builder, stage, err))
        return false;
    swap_tied_gradients(builder, stage);
    wait_for_stragglers(builder, stage);
    track_compute(&builder->track, program_label(builder->program, "optimizer", ""),
                  work_optimizer_s(&builder->work, &builder->mesh.machine->system->chip, stage));
    track_wait_all(&builder->track);
    return true;
}

static bool write_step(struct builder *builder, struct error *err) {
    const struct pipeline *pipeline = &builder->pipeline;
    if (!work_check_size(&builder->work, err))
        return false;
    uint32_t boundaries = pipeline->stages * pipeline->chunks_per_stage - 1;
    builder->tied_tag = program_new_tags(builder->program, DIRECTIONS);
    builder->boundary_tags =
        program_new_tags(builder->program, boundaries * pipeline->micro_batches * DIRECTIONS);
    builder->pass_labels[FORWARD] = program_label(builder->program, "forward", "");
    builder->pass_labels[BACKWARD] = program_label(builder->program, "backward", "");
    program_roles_by_digits(builder->program, &builder->mesh.groups[GROUP_PIPELINE].digits);

    for (uint32_t kind = 0; kind < MODULE_KINDS; kind++)
        if (!plan_module(builder, kind, err))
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
    struct builder *builder = allocate(1, sizeof *builder);
    builder->work = work_begin(job, &machine->system->chip, layout);
    builder->pipeline = pipeline_of(layout, job);
    builder->program = program;
    builder->planner = planner_new(machine, program_arena(program));
    builder->weights_at = allocate(builder->work.cut->positions, sizeof *builder->weights_at);

    bool written =
        mesh_place(&builder->mesh, job, machine, layout, err) && write_step(builder, err);
    free(builder->weights_at);
    work_end(&builder->work);
    free(builder);
    if (written)
        return program;
    program_free(program);
    return NULL;
}
