#include "workloads/training/search/estimate.h"

#include "collectives/plan/shape.h"
#include "hardware/system.h"

#include <math.h>

/* Room for the rounding of each operation to whole picoseconds. */
#define BOUND_MARGIN 1e-5

/* Of one micro-batch through a layer, a chunk or a stage. */
struct pass_times {
    double pass_s[DIRECTIONS], host_s[DIRECTIONS], compute_s[DIRECTIONS];
    double move_s[WEIGHT_MOVES];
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
    if (group == GROUP_EXPERT || group == GROUP_EXPERT_NODES || group == GROUP_TABLES)
        return op == COLLECTIVE_ALL_TO_ALL;
    return op == COLLECTIVE_ALL_REDUCE || op == COLLECTIVE_REDUCE_SCATTER ||
           op == COLLECTIVE_ALL_GATHER;
}

/* Bounds leave out latency, and so are in proportion to the size. */
void transfer_bounds_find(struct transfer_bounds *bounds, const struct mesh *mesh) {
    *bounds = (struct transfer_bounds){0};
    struct collective collective = {
        .size_bytes = 1,
        .reduces_in_switches = mesh->machine->system->collectives.library == LIBRARY_NCCL,
    };
    for (uint32_t group = 0; group < GROUP_COUNT; group++) {
        bounds->sharers[group] = groups_sharing(mesh->machine, &mesh->groups[group]);
        if (mesh->groups[group].size == 1)
            continue;
        collective.group = mesh->groups[group];
        double leeway = bound_leeway(mesh, &collective.group);
        for (collective.op = 0; collective.op < COLLECTIVE_OP_COUNT; collective.op++)
            if (group_runs(group, collective.op))
                bounds->s_per_byte[group][collective.op] =
                    collective_bound_s(mesh->machine, &collective) / leeway;
    }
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

static double pass_s(const struct step_pricer *pricer, const struct layer_pass *pass) {
    double sum_s = 0;
    for (const struct pass_piece *piece = pass->pieces; piece < pass->pieces + pass->count;
         piece++) {
        double sent_s = transfer_s(pricer, piece->transfer);
        double lost_s = interference_s(&pricer->work->job->stack, piece->compute_s, sent_s);
        bool overlaps = mesh_can_overlap(pricer->mesh, piece->transfer.group);
        sum_s += piece->repeats *
                 (overlaps ? fmax(piece->compute_s + lost_s, sent_s) : piece->compute_s + sent_s);
    }
    if (pass->dispatches == 0)
        return sum_s;
    double relays_s =
        pass->dispatches * transfer_s(pricer, mesh_relay(pricer->mesh, pass->dispatch));
    if (!work_hides_relays(pricer->work))
        return sum_s + relays_s;
    return fmax(sum_s + interference_s(&pricer->work->job->stack, pass->compute_s, relays_s),
                relays_s);
}

static void price_layers(struct step_pricer *pricer) {
    const struct step_work *work = pricer->work;
    for (uint32_t type = 0; type < work->job->model->type_count; type++) {
        const struct layer_pass *passes = work->layers[type].passes;
        struct pass_times *times = &pricer->of_type[type];
        *times = (struct pass_times){0};
        for (uint32_t direction = 0; direction < DIRECTIONS; direction++) {
            times->pass_s[direction] = pass_s(pricer, &passes[direction]);
            times->host_s[direction] = passes[direction].host_s;
            times->compute_s[direction] = passes[direction].compute_s;
        }
        for (uint32_t move = 0; move < WEIGHT_MOVES; move++)
            for (uint32_t set = 0; set < WEIGHT_SETS; set++)
                times->move_s[move] +=
                    transfer_s(pricer, work_weight_transfer(work, type, set, move));
    }
}

static struct pass_times times_of(const struct step_pricer *pricer,
                                  const struct layer_counts *counts) {
    struct pass_times sum = {0};
    for (uint32_t type = 0; type < pricer->work->job->model->type_count; type++) {
        const struct pass_times *each = &pricer->of_type[type];
        double count = counts->of_type[type];
        for (uint32_t direction = 0; direction < DIRECTIONS && count > 0; direction++) {
            sum.pass_s[direction] += count * each->pass_s[direction];
            sum.host_s[direction] += count * each->host_s[direction];
            sum.compute_s[direction] += count * each->compute_s[direction];
        }
        for (uint32_t move = 0; move < WEIGHT_MOVES && count > 0; move++)
            sum.move_s[move] += count * each->move_s[move];
    }
    return sum;
}

/* Of a pass that also carries `background_s` of weights or gradients. */
static double loaded_pass_s(const struct step_pricer *pricer, const struct pass_times *times,
                            enum direction direction, double background_s) {
    double lost_s =
        interference_s(&pricer->work->job->stack, times->compute_s[direction], background_s);
    return fmax(fmax(times->pass_s[direction] + lost_s, times->host_s[direction]), background_s);
}

static double round_trip_s(const struct step_pricer *pricer, const struct layer_counts *counts) {
    struct pass_times times = times_of(pricer, counts);
    return loaded_pass_s(pricer, &times, FORWARD, 0) + loaded_pass_s(pricer, &times, BACKWARD, 0);
}

/* All that follows the last backward pass, which is on the first stage. */
static double ending_s(const struct step_pricer *pricer) {
    const struct step_work *work = pricer->work;
    const struct stack *stack = &work->job->stack;
    double sum_s = mesh_noise(pricer->mesh, stack) * work_compute_s(work, 0) +
                   work_optimizer_s(work, &pricer->mesh->machine->system->chip, 0);
    for (uint32_t set = 0; set < WEIGHT_SETS && !stack->overlaps_gradients; set++)
        sum_s += transfer_s(pricer, work_stage_sync(work, 0, set));
    return sum_s;
}

/* The links' time that one layer takes in a step, added to that of each group. */
static void add_layer_load(const struct step_pricer *pricer, uint32_t type, double count,
                           double of_group_s[GROUP_COUNT]) {
    const struct step_work *work = pricer->work;
    double micro_batches = layout_micro_batches(work->layout, work->job);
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
        const struct group_transfer dispatch[] = {pass->dispatch,
                                                  mesh_relay(pricer->mesh, pass->dispatch)};
        for (size_t hop = 0; hop < COUNT_OF(dispatch); hop++)
            of_group_s[dispatch[hop].group] += count * micro_batches * pass->dispatches *
                                               transfer_load_s(pricer->bounds, dispatch[hop]);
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

/* A stage starts once a micro-batch has come through the stages before it, runs all of its own
 * passes, and is followed by a backward pass through those stages. */
double step_bound_s(const struct step_work *work, const struct mesh *mesh,
                    const struct transfer_bounds *bounds) {
    struct pass_times of_type[MAX_LAYER_TYPES];
    struct step_pricer pricer = {work, mesh, .bounds = bounds, .of_type = of_type};
    price_layers(&pricer);
    double micro_batches = layout_micro_batches(work->layout, work->job);
    double lead_s = 0, all_stages_s = 0, longest_s = busiest_group_s(&pricer);
    double stage_s = 0, first_chunk_s = 0;
    for (uint32_t i = 0; i < work->layout->pp; i++) {
        const struct stage_layers *stage = &work->partition->stages[i];
        if (!stage->like_previous) {
            stage_s = round_trip_s(&pricer, &stage->all);
            first_chunk_s = round_trip_s(&pricer, &stage->first_chunk);
        }
        longest_s = fmax(longest_s, lead_s + micro_batches * stage_s);
        lead_s += first_chunk_s;
        all_stages_s += stage_s;
    }
    return (fmax(longest_s, all_stages_s) + ending_s(&pricer)) * (1 - BOUND_MARGIN);
}

/* What crossing between chunks adds to one micro-batch on a stage. */
static double boundaries_s(const struct step_pricer *pricer) {
    const struct step_work *work = pricer->work;
    double each_s = transfer_s(pricer, work_boundary_gather(work));
    /* Only interleaving leaves a stage enough other work to hide a send behind. */
    if (!work->job->stack.overlaps_pipeline || work->layout->vpp == 1)
        each_s += transfer_s(pricer, work_boundary_send(work));
    return DIRECTIONS * work->layout->vpp * each_s;
}

/* Of the weights and gradients that go with a pass. */
static double moves_s(const struct step_pricer *pricer, const struct pass_times *times,
                      enum direction direction, bool at_edge) {
    double sum_s = 0;
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++)
        sum_s += work_moves_with(pricer->work, move, direction, at_edge) ? times->move_s[move] : 0;
    return sum_s;
}

/* Of a micro-batch on a stage, with the moves that go with every one. */
static double steady_s(const struct step_pricer *pricer, const struct pass_times *times) {
    return loaded_pass_s(pricer, times, FORWARD, moves_s(pricer, times, FORWARD, false)) +
           loaded_pass_s(pricer, times, BACKWARD, moves_s(pricer, times, BACKWARD, false));
}

/* Of the first or last pass. With interleaving, a wave of other passes runs between its chunks, and
 * hides more of what it carries. */
static double edge_pass_s(const struct step_pricer *pricer, const struct pass_times *times,
                          enum direction direction) {
    const struct layout *layout = pricer->work->layout;
    double background_s = moves_s(pricer, times, direction, true);
    double wave = fmin(layout->pp, layout_micro_batches(layout, pricer->work->job));
    double between_s = times->pass_s[direction] * (wave - 1) * (layout->vpp - 1) / layout->vpp;
    double hidden_s = fmin(between_s, background_s);
    return loaded_pass_s(pricer, times, direction, background_s - hidden_s) +
           interference_s(&pricer->work->job->stack, times->compute_s[direction], hidden_s);
}

/* What the moves of the first and the last pass add. Nothing hides those of the input layer. */
static double first_and_last_s(const struct step_pricer *pricer) {
    const struct step_work *work = pricer->work;
    struct pass_times times = times_of(pricer, &work->partition->stages[0].all);
    const double *input_s = pricer->of_type[work->job->model->type_at[0]].move_s;
    double sum_s = edge_pass_s(pricer, &times, FORWARD) + edge_pass_s(pricer, &times, BACKWARD) -
                   steady_s(pricer, &times);
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++)
        if (work_moves_with(work, move, FORWARD, true) ||
            work_moves_with(work, move, BACKWARD, true))
            sum_s += input_s[move];
    return sum_s + transfer_s(pricer, work_tied_send(work));
}

double step_estimate_s(const struct step_work *work, const struct mesh *mesh,
                       struct planner *planner) {
    struct pass_times of_type[MAX_LAYER_TYPES];
    struct step_pricer pricer = {work, mesh, planner, .of_type = of_type};
    price_layers(&pricer);
    double crossing_s = boundaries_s(&pricer), slowest_s = 0, all_stages_s = 0;
    for (uint32_t stage = 0; stage < work->layout->pp; stage++) {
        struct pass_times times = times_of(&pricer, &work->partition->stages[stage].all);
        double stage_s = steady_s(&pricer, &times) + crossing_s;
        slowest_s = fmax(slowest_s, stage_s);
        all_stages_s += stage_s;
    }
    double bubble_s = (all_stages_s - slowest_s) / work->layout->vpp;
    double passes_s = layout_micro_batches(work->layout, work->job) * slowest_s + bubble_s;
    double step_s = fmax(passes_s, all_stages_s) + first_and_last_s(&pricer) + ending_s(&pricer);
    return isnan(step_s) ? INFINITY : step_s;
}
