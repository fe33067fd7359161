#include "workloads/training/search/estimate.h"

#include "collectives/plan/shape.h"
#include "hardware/system.h"

#include <math.h>

/* Room for the rounding of each operation to whole picoseconds. */
#define BOUND_MARGIN 1e-5

enum dispatching {
    EXPOSED,
    HIDDEN,
    DISPATCHINGS
};

/* Of one micro-batch through a layer, a chunk or a stage. */
struct pass_times {
    double pass_s[DISPATCHINGS][DIRECTIONS], host_s[DIRECTIONS], compute_s[DIRECTIONS];
    double weight_gradient_s, dispatches_s;
    double move_s[WEIGHT_MOVES], move_loss_s[WEIGHT_MOVES];
};

/* It has either a planner, and prices by estimates, or bounds. */
struct step_pricer {
    const struct step_work *work;
    const struct mesh *mesh;
    struct planner *planner;
    const struct transfer_bounds *bounds;
    struct pass_times *of_type;
};

/* The pipeline stages whose groups cross the same links as this axis. */
static double stages_sharing(const struct mesh *mesh, const struct axis *axis) {
    const struct coordinates *pipeline = &mesh->groups[GROUP_PIPELINE].coordinates;
    double stages = 1;
    for (const struct coordinate *coordinate = pipeline->at;
         coordinate < pipeline->at + pipeline->count; coordinate++) {
        bool shares = axis_is_on_grid(axis)
                          ? coordinates_overlap(*coordinate, axis->dimension->coordinate)
                          : axis->dimension->kind == DIMENSION_NETWORK;
        stages *= shares && coordinate->stride < axis->coordinate.stride ? coordinate->size : 1;
    }
    return stages;
}

/* How far a member can beat a bound that has all groups start together and waits for their last
 * member. Other stages may be quiet, and the middle of a line has twice the links of its ends. */
static double bound_leeway(const struct mesh *mesh, const struct group *group) {
    struct shape shape = shape_of(mesh->machine, group);
    double leeway = 1;
    for (const struct axis *axis = shape.axes; axis < shape.axes + shape.count; axis++) {
        bool has_middle = axis->kind == AXIS_LINE && axis->coordinate.size > 2;
        leeway = fmax(leeway, stages_sharing(mesh, axis) * (has_middle ? 2 : 1));
    }
    return leeway;
}

/* The most groups among which the links of any axis are shared out. */
static double groups_sharing(const struct machine *machine, const struct group *group) {
    struct shape shape = shape_of(machine, group);
    double most = 1;
    for (const struct axis *axis = shape.axes; axis < shape.axes + shape.count; axis++) {
        most = fmax(most, axis->spacing);
        if (axis_is_network(axis)) {
            double alone_Bps =
                fabric_survey_route(machine->fabric, 0, axis->coordinate.stride).slowest_Bps;
            most = fmax(most, alone_Bps / axis->dimension->rate_Bps);
        }
    }
    return most;
}

static bool group_runs(enum parallel_group group, enum collective_op op) {
    if (group == GROUP_CONTEXT || group == GROUP_PIPELINE)
        return false;
    if (group == GROUP_EXPERT || group == GROUP_EXPERT_NODES || group == GROUP_TABLES ||
        group == GROUP_TABLE_NODES)
        return op == COLLECTIVE_ALL_TO_ALL;
    return op == COLLECTIVE_ALL_REDUCE || op == COLLECTIVE_REDUCE_SCATTER ||
           op == COLLECTIVE_ALL_GATHER;
}

/* For each byte of an all-to-all, what must leave a node by its senders' NICs. Unlike the bounds of
 * collectives/, this holds for a group that lies unevenly over its nodes. */
static double leaving_s_per_byte(const struct machine *machine, const struct group *group) {
    uint32_t domain = machine_domain_chips(machine);
    if (!machine->host || domain >= machine->chips)
        return 0;
    double in_node = 1;
    for (uint32_t i = 0; i < group->coordinates.count; i++)
        in_node *= min_u32(group->coordinates.at[i].size,
                           (domain - 1) / group->coordinates.at[i].stride + 2);
    double leaving = 1 - fmin(in_node, domain) / group->size;
    return leaving / fabric_survey_route(machine->fabric, 0, domain).slowest_Bps;
}

/* Bounds leave out latency, and so are in proportion to the size. */
void transfer_bounds_find(struct transfer_bounds *bounds, const struct mesh *mesh) {
    *bounds = (struct transfer_bounds){0};
    struct collective collective = {
        .size_bytes = 1,
        .reduces_in_switches = mesh->machine->system->collectives.library == LIBRARY_NCCL,
    };
    for (uint32_t group = 0; group < GROUP_COUNT; group++) {
        bounds->sharers[group] = 1;
        if (mesh->groups[group].size == 1)
            continue;
        bounds->sharers[group] = groups_sharing(mesh->machine, &mesh->groups[group]);
        collective.group = mesh->groups[group];
        double leeway = bound_leeway(mesh, &collective.group);
        for (collective.op = 0; collective.op < COLLECTIVE_OP_COUNT; collective.op++)
            if (group_runs(group, collective.op))
                bounds->s_per_byte[group][collective.op] =
                    collective_bound_s(mesh->machine, &collective) / leeway;
    }
    double *dispatch = &bounds->s_per_byte[GROUP_EXPERT][COLLECTIVE_ALL_TO_ALL];
    *dispatch = fmax(*dispatch, leaving_s_per_byte(mesh->machine, &mesh->groups[GROUP_EXPERT]));
}

/* What the transfers of all groups take of their links' time. It bounds only a whole step's sum. */
static double transfer_load_s(const struct transfer_bounds *bounds,
                              struct group_transfer transfer) {
    return (double)transfer.bytes * bounds->s_per_byte[transfer.group][transfer.op];
}

/* From the start of one group's transfer to its end. */
static double transfer_bound_s(const struct transfer_bounds *bounds,
                               struct group_transfer transfer) {
    return transfer_load_s(bounds, transfer) / bounds->sharers[transfer.group];
}

static double transfer_s(const struct step_pricer *pricer, struct group_transfer transfer) {
    if (!mesh_sends(pricer->mesh, transfer))
        return 0;
    if (pricer->bounds)
        return transfer_bound_s(pricer->bounds, transfer);
    struct transfer_plan plan;
    struct error ignored;
    return mesh_plan(pricer->mesh, pricer->planner, transfer, &plan, &ignored) ? plan.estimate_s
                                                                               : INFINITY;
}

static double dispatch_s(const struct step_pricer *pricer, struct group_transfer dispatch) {
    return fmax(transfer_s(pricer, dispatch),
                transfer_s(pricer, mesh_relay(pricer->mesh, dispatch)));
}

static double piece_s(const struct step_pricer *pricer, const struct pass_piece *piece) {
    double sent_s = transfer_s(pricer, piece->transfer);
    bool overlaps = sent_s == 0 || mesh_can_overlap(pricer->mesh, piece->transfer.group);
    return piece->repeats * (overlaps ? fmax(piece->compute_s, sent_s) : piece->compute_s + sent_s);
}

/* A hidden dispatch runs beside all that follows it, as far as the next. For a layer's last, that
 * is the start of the next layer, which is taken to be alike. A bound cannot count on that. */
static void price_pass(const struct step_pricer *pricer, const struct layer_pass *pass,
                       enum direction direction, struct pass_times *times) {
    double others_s = 0, dispatches_s = 0, hidden_s = 0, opening_s = 0, running_s = 0, beside_s = 0;
    for (const struct pass_piece *piece = pass->pieces; piece < pass->pieces + pass->count;
         piece++) {
        if (!piece_dispatches(piece)) {
            double own_s = piece_s(pricer, piece);
            others_s += own_s;
            *(dispatches_s > 0 ? &beside_s : &opening_s) += own_s;
            continue;
        }
        hidden_s += fmax(running_s, beside_s);
        running_s = dispatch_s(pricer, piece->transfer);
        beside_s = piece->dispatch_loss_s;
        dispatches_s += running_s;
    }
    hidden_s += fmax(running_s, beside_s + opening_s);
    times->pass_s[EXPOSED][direction] = others_s + dispatches_s;
    times->pass_s[HIDDEN][direction] = pricer->bounds ? others_s : hidden_s;
    times->dispatches_s += dispatches_s;
    times->host_s[direction] = pass->host_s;
    times->compute_s[direction] = pass->compute_s;
    times->weight_gradient_s += pass->weight_gradient_s;
}

/* A layer's share of its bucket's time. */
static double move_s(const struct step_pricer *pricer, uint32_t type, enum weight_set set,
                     enum weight_move move) {
    const struct step_work *work = pricer->work;
    struct group_transfer transfer = work_weight_transfer(work, type, set, move);
    double layers = 1;
    if (move_is_bucketed(move) && transfer.bytes > 0 && work->partition->all.of_type[type] > 1) {
        double in_chunk = ceil((double)work->partition->most_layers / work->layout->vpp);
        layers =
            fmax(fmin(ceil(work_bucket_parameters(work, set) / work->layers[type].trained[set]),
                      in_chunk),
                 1);
    }
    transfer.bytes *= (uint64_t)layers;
    return transfer_s(pricer, transfer) / layers;
}

/* Bounds count the moves of weights apart, in busiest_group_s(). */
static void price_layers(struct step_pricer *pricer) {
    const struct step_work *work = pricer->work;
    for (uint32_t type = 0; type < work->job->model->type_count; type++) {
        struct pass_times *times = &pricer->of_type[type];
        *times = (struct pass_times){0};
        for (uint32_t direction = 0; direction < DIRECTIONS; direction++)
            price_pass(pricer, &work->layers[type].passes[direction], direction, times);
        for (uint32_t move = 0; move < WEIGHT_MOVES && !pricer->bounds; move++) {
            times->move_loss_s[move] = work_move_loss_s(work, type, move);
            for (uint32_t set = 0; set < WEIGHT_SETS; set++)
                times->move_s[move] += move_s(pricer, type, set, move);
        }
    }
}

static void add_times(struct pass_times *sum, const struct pass_times *each, double count) {
    for (uint32_t direction = 0; direction < DIRECTIONS; direction++) {
        for (uint32_t dispatching = 0; dispatching < DISPATCHINGS; dispatching++)
            sum->pass_s[dispatching][direction] += count * each->pass_s[dispatching][direction];
        sum->host_s[direction] += count * each->host_s[direction];
        sum->compute_s[direction] += count * each->compute_s[direction];
    }
    sum->weight_gradient_s += count * each->weight_gradient_s;
    sum->dispatches_s += count * each->dispatches_s;
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++) {
        sum->move_s[move] += count * each->move_s[move];
        sum->move_loss_s[move] += count * each->move_loss_s[move];
    }
}

static struct pass_times times_of(const struct step_pricer *pricer,
                                  const struct layer_counts *counts) {
    struct pass_times sum = {0};
    for (uint32_t type = 0; type < pricer->work->job->model->type_count; type++)
        if (counts->of_type[type] > 0)
            add_times(&sum, &pricer->of_type[type], counts->of_type[type]);
    return sum;
}

/* Of the passes that hide their dispatches. */
static double hidden_share(const struct step_work *work) {
    struct pipeline_shape pipeline = work_pipeline(work);
    return work_hides_dispatches(work) ? work_schedule(work)->paired_share(&pipeline) : 0;
}

/* All that follows the last backward pass, which is on the first stage. */
static double ending_s(const struct step_pricer *pricer) {
    const struct step_work *work = pricer->work;
    const struct stack *stack = &work->job->stack;
    double sum_s = mesh_straggling_s(pricer->mesh, work->job, work_compute_s(work, 0)) +
                   work_optimizer_s(work, 0);
    for (uint32_t set = 0; set < WEIGHT_SETS && !stack->overlaps_gradients; set++)
        sum_s += transfer_s(pricer, work_stage_sync(work, 0, set));
    return sum_s;
}

/* The links' time that one layer takes in a step, added to that of each group. */
static void add_layer_load(const struct step_pricer *pricer, uint32_t type, double count,
                           double of_group_s[GROUP_COUNT]) {
    const struct step_work *work = pricer->work;
    double micro_batches = work_pipeline(work).micro_batches;
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++) {
        double repeats = 0;
        for (uint32_t direction = 0; direction < DIRECTIONS; direction++)
            repeats += work_moves_with(work, move, direction, true) +
                       work_moves_with(work, move, direction, false) * (micro_batches - 1);
        for (uint32_t set = 0; set < WEIGHT_SETS; set++) {
            struct group_transfer transfer = work_weight_transfer(work, type, set, move);
            of_group_s[transfer.group] +=
                count * repeats * transfer_load_s(pricer->bounds, transfer);
        }
    }
    for (uint32_t direction = 0; direction < DIRECTIONS; direction++) {
        const struct layer_pass *pass = &work->layers[type].passes[direction];
        for (const struct pass_piece *piece = pass->pieces; piece < pass->pieces + pass->count;
             piece++) {
            if (!piece_dispatches(piece))
                continue;
            const struct group_transfer hops[] = {piece->transfer,
                                                  mesh_relay(pricer->mesh, piece->transfer)};
            for (size_t hop = 0; hop < COUNT_OF(hops); hop++)
                of_group_s[hops[hop].group] +=
                    count * micro_batches * transfer_load_s(pricer->bounds, hops[hop]);
        }
    }
}

/* What the first stage's busiest group needs for weights or tokens, whatever runs beside it. */
static double busiest_group_s(const struct step_pricer *pricer) {
    const struct layer_counts *counts = &pricer->work->partition->stages[0].all;
    double of_group_s[GROUP_COUNT] = {0}, busiest_s = 0;
    for (uint32_t type = 0; type < pricer->work->job->model->type_count; type++)
        if (counts->of_type[type] > 0)
            add_layer_load(pricer, type, counts->of_type[type], of_group_s);
    for (uint32_t group = 0; group < GROUP_COUNT; group++)
        busiest_s = fmax(busiest_s, of_group_s[group]);
    return busiest_s;
}

/* The least that one micro-batch takes of some layers. */
struct least_times {
    double busy_s;    /* of the stage */
    double forward_s; /* before the next stage can start */
    double return_s;  /* before the stage before can */
};

static struct least_times least_times_of(const struct step_pricer *pricer,
                                         const struct layer_counts *counts, bool may_hide) {
    const struct step_work *work = pricer->work;
    struct pass_times times = times_of(pricer, counts);
    const double *pass_s = times.pass_s[may_hide ? HIDDEN : EXPOSED];
    double forward_s = fmax(pass_s[FORWARD], times.host_s[FORWARD]);
    double backward_s = fmax(pass_s[BACKWARD], times.host_s[BACKWARD]);
    return (struct least_times){fmax(forward_s + backward_s, times.dispatches_s), forward_s,
                                work_schedule(work)->splits_backward
                                    ? pass_s[BACKWARD] - times.weight_gradient_s
                                    : backward_s};
}

double layers_floor_s(const struct step_work *work, const struct mesh *mesh,
                      const struct transfer_bounds *bounds) {
    struct pass_times of_type[MAX_LAYER_TYPES];
    struct step_pricer pricer = {work, mesh, .bounds = bounds, .of_type = of_type};
    price_layers(&pricer);
    return least_times_of(&pricer, &work->partition->all, work_hides_dispatches(work)).busy_s;
}

/* A stage starts once a micro-batch has come through the stages before it, and runs all of its own
 * passes. Unless weight gradients are put off, a backward pass through those stages follows. The
 * second half of a mirrored pipeline is like the first. */
double step_bound_s(const struct step_work *work, const struct mesh *mesh,
                    const struct transfer_bounds *bounds) {
    struct pass_times of_type[MAX_LAYER_TYPES];
    struct step_pricer pricer = {work, mesh, .bounds = bounds, .of_type = of_type};
    price_layers(&pricer);
    double micro_batches = work_pipeline(work).micro_batches;
    double lead_s = 0, round_trip_s = 0, longest_s = busiest_group_s(&pricer);
    bool splits = work_schedule(work)->splits_backward;
    bool may_hide = work_hides_dispatches(work) &&
                    (work->layout->pp == 1 || work_pipeline(work).chunks_per_stage > 1);
    double end_s = ending_s(&pricer);
    struct least_times all = {0}, first_chunk = {0};
    for (uint32_t i = 0; i < work->layout->pp / (work->partition->mirrored ? 2 : 1); i++) {
        const struct stage_layers *stage = &work->partition->stages[i];
        if (!stage->like_previous) {
            all = least_times_of(&pricer, &stage->all, may_hide);
            first_chunk = least_times_of(&pricer, &stage->first_chunk, may_hide);
        }
        /* Only the first stage is sure to have its ending still to come. */
        double ahead_s = splits && i > 0 ? end_s : 0;
        longest_s = fmax(longest_s, lead_s + micro_batches * all.busy_s - ahead_s);
        lead_s += first_chunk.forward_s + (splits ? 0 : first_chunk.return_s);
        round_trip_s += all.forward_s + all.return_s;
    }
    return (fmax(longest_s, round_trip_s) + end_s) * (1 - BOUND_MARGIN);
}

/* What crossing between chunks adds to one micro-batch on a stage, each way. */
static double boundaries_s(const struct step_pricer *pricer, bool in_bubble) {
    const struct step_work *work = pricer->work;
    double each_s = transfer_s(pricer, work_boundary_gather(work));
    /* Plain 1F1B leaves a stage no other work to hide a send behind. */
    bool has_slack =
        work_pipeline(work).chunks_per_stage > 1 || work->layout->schedule == SCHEDULE_GPIPE;
    double stages = work->layout->pp, exposed = has_slack ? 0 : 1;
    if (in_bubble || !work->job->stack.overlaps_pipeline)
        exposed = 1;
    else if (work->layout->schedule == SCHEDULE_1F1B) /* one round trip for each further wave */
        exposed *= (stages - 1) * fmax(1 / stages - 1.0 / work_pipeline(work).micro_batches, 0);
    if (exposed > 0)
        each_s += exposed * transfer_s(pricer, work_boundary_send(work));
    return work_pipeline(work).chunks_per_stage * each_s;
}

/* Of the weights and gradients that go with a pass. */
struct moves {
    double time_s, loss_s;
};

/* A bit for each kind of link that the group crosses. All tiers of a network share its NICs. */
static uint32_t links_crossed(const struct mesh *mesh, enum parallel_group group) {
    const struct coordinates *coordinates = &mesh->groups[group].coordinates;
    uint32_t bits = 0;
    for (uint32_t d = 0; d < mesh->machine->dimension_count; d++) {
        const struct dimension *dimension = &mesh->machine->dimensions[d];
        for (uint32_t i = 0; i < coordinates->count; i++)
            if (coordinates_overlap(coordinates->at[i], dimension->coordinate))
                bits |= dimension->kind == DIMENSION_NETWORK ? 1 : 2U << d;
    }
    return bits;
}

/* The moves of shards and of replicas run side by side, unless they share links. */
static struct moves moves_with(const struct step_pricer *pricer, const struct pass_times *times,
                               enum direction direction, bool at_edge) {
    struct moves sum = {0};
    double replicas_s = 0;
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++) {
        if (work_moves_with(pricer->work, move, direction, at_edge)) {
            sum.time_s += times->move_s[move];
            sum.loss_s += times->move_loss_s[move];
            replicas_s += move_is_bucketed(move) ? times->move_s[move] : 0;
        }
    }
    if (replicas_s > 0 && replicas_s < sum.time_s &&
        !(links_crossed(pricer->mesh, GROUP_SHARDS) & links_crossed(pricer->mesh, GROUP_REPLICAS)))
        sum.time_s = fmax(replicas_s, sum.time_s - replicas_s);
    return sum;
}

static double loaded_pass_s(const struct step_pricer *pricer, const struct pass_times *times,
                            enum dispatching dispatching, enum direction direction,
                            struct moves moves) {
    double own_s =
        times->pass_s[dispatching][direction] + fmin(moves.loss_s, times->compute_s[direction]);
    double beside_s = fmax(times->host_s[direction], moves.time_s);
    if (pricer->work->offloaded_bytes > 0) {
        struct offload_cost each = work_offload_cost(pricer->work, pricer->mesh->machine->system);
        double chunks = work_pipeline(pricer->work).chunks_per_stage;
        return fmax(own_s + chunks * each.lost_s, fmax(beside_s, chunks * each.pcie_s));
    }
    return fmax(own_s, beside_s);
}

/* Of a micro-batch on a stage, with the moves that go with every one. */
static double steady_s(const struct step_pricer *pricer, const struct pass_times *times,
                       enum dispatching dispatching, enum direction direction) {
    return loaded_pass_s(pricer, times, dispatching, direction,
                         moves_with(pricer, times, direction, false));
}

/* What its moves add to the first or last pass. With interleaving, a wave of other passes runs
 * between its chunks, and hides more of them. */
static double edge_s(const struct step_pricer *pricer, const struct pass_times *times,
                     enum direction direction) {
    struct pipeline_shape pipeline = work_pipeline(pricer->work);
    struct moves moves = moves_with(pricer, times, direction, true);
    double wave = fmin(pipeline.stages, pipeline.micro_batches), chunks = pipeline.chunks_per_stage;
    moves.time_s -= times->pass_s[EXPOSED][direction] * (wave - 1) * (chunks - 1) / chunks;
    return loaded_pass_s(pricer, times, EXPOSED, direction, moves) -
           steady_s(pricer, times, EXPOSED, direction);
}

/* The share of the first stage's weights that is in the bucket with the input. */
static double first_bucket_share(const struct step_work *work) {
    const struct stage_layers *stage = &work->partition->stages[0];
    double all = 0, in_chunk = 0;
    for (uint32_t type = 0; type < work->job->model->type_count; type++) {
        all += stage->all.of_type[type] * work->layers[type].trained[COMMON_WEIGHTS];
        in_chunk += stage->first_chunk.of_type[type] * work->layers[type].trained[COMMON_WEIGHTS];
    }
    return all > 0 ? fmin(work_bucket_parameters(work, COMMON_WEIGHTS), in_chunk) / all : 0;
}

/* Nothing hides the moves of the input layer, or of its bucket. */
static double first_and_last_s(const struct step_pricer *pricer) {
    const struct step_work *work = pricer->work;
    struct pass_times times = times_of(pricer, &work->partition->stages[0].all);
    const double *input_s = pricer->of_type[work->job->model->type_at[0]].move_s;
    double sum_s = transfer_s(pricer, work_opposite_send(work, 0));
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++) {
        double bucket_s =
            move_is_bucketed(move) ? first_bucket_share(work) * times.move_s[move] : 0;
        times.move_s[move] -= bucket_s;
        if (work_moves_with(work, move, FORWARD, true) ||
            work_moves_with(work, move, BACKWARD, true))
            sum_s += fmax(input_s[move], bucket_s);
    }
    return sum_s + edge_s(pricer, &times, FORWARD) + edge_s(pricer, &times, BACKWARD);
}

static double total_s(struct stage_times times) {
    return times.forward_s + times.input_gradient_s + times.weight_gradient_s;
}

static struct stage_times stage_times_of(const struct step_pricer *pricer,
                                         const struct pass_times *times,
                                         enum dispatching dispatching, double crossing_s) {
    return (struct stage_times){steady_s(pricer, times, dispatching, FORWARD) + crossing_s,
                                steady_s(pricer, times, dispatching, BACKWARD) -
                                    times->weight_gradient_s + crossing_s,
                                times->weight_gradient_s};
}

static void add_stage(struct stage_times *sum, struct stage_times each, double count) {
    sum->forward_s += count * each.forward_s;
    sum->input_gradient_s += count * each.input_gradient_s;
    sum->weight_gradient_s += count * each.weight_gradient_s;
}

/* While an interleaved pipeline fills and drains, each wave of micro-batches must be all the way
 * round before its next chunk can start, so nothing hides those sends. */
static double waves_s(const struct step_pricer *pricer) {
    const struct step_work *work = pricer->work;
    if (!work->job->stack.overlaps_pipeline)
        return 0; /* every pass pays for its own */
    return DIRECTIONS * (work->layout->vpp - 1.0) * work->layout->pp *
           transfer_s(pricer, work_boundary_send(work));
}

/* The slowest stage sets the pace, and the others make the bubble. */
static double passes_s(const struct step_pricer *pricer) {
    const struct step_work *work = pricer->work;
    struct pipeline_shape pipeline = work_pipeline(work);
    double crossing_s = boundaries_s(pricer, false), filling_s = boundaries_s(pricer, true);
    double share = hidden_share(work), pace_s = 0;
    struct stage_times own = {0}, slowest = {0}, all = {0}, others = {0};
    for (uint32_t stage = 0; stage < pipeline.stages; stage++) {
        if (!work->partition->stages[stage].like_previous) {
            struct pass_times times = times_of(pricer, &work->partition->stages[stage].all);
            double own_pace_s =
                (1 - share) * total_s(stage_times_of(pricer, &times, EXPOSED, crossing_s)) +
                share * total_s(stage_times_of(pricer, &times, HIDDEN, crossing_s));
            own = stage_times_of(pricer, &times, EXPOSED, filling_s);
            slowest = own_pace_s > pace_s ? own : slowest;
            pace_s = isnan(own_pace_s) ? INFINITY : fmax(pace_s, own_pace_s);
        }
        add_stage(&all, own, 1);
    }
    double copies = work->partition->mirrored ? 2 : 1, round_trip_s = total_s(all) / copies;
    if (work_schedule(work)->splits_backward)
        round_trip_s -= (all.weight_gradient_s - slowest.weight_gradient_s) / copies;
    add_stage(&all, slowest, -1);
    add_stage(&others, all, 1 / (copies * fmax(pipeline.stages - 1, 1)));
    pace_s = fmax(pace_s, pipeline.chunks_per_stage * transfer_s(pricer, work_boundary_send(work)));
    double full_s = pipeline.micro_batches * pace_s +
                    work_schedule(work)->bubble_s(&pipeline, others) + waves_s(pricer);
    /* Too few micro-batches to fill the pipeline follow the first through it, a chunk apart. */
    double sparse_s =
        round_trip_s + (pipeline.micro_batches - 1) * pace_s / pipeline.chunks_per_stage;
    return pipeline.micro_batches < pipeline.stages ? fmax(full_s, sparse_s) : full_s;
}

double step_estimate_s(const struct step_work *work, const struct mesh *mesh,
                       struct planner *planner) {
    struct pass_times of_type[MAX_LAYER_TYPES];
    struct step_pricer pricer = {work, mesh, planner, .of_type = of_type};
    price_layers(&pricer);
    double step_s = passes_s(&pricer) + first_and_last_s(&pricer) + ending_s(&pricer);
    return isnan(step_s) ? INFINITY : step_s;
}
