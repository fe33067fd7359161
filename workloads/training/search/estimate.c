#include "workloads/training/search/estimate.h"

#include "hardware/system.h"
#include "workloads/training/weights.h"

#include <math.h>

/* Room for the rounding of each operation to whole picoseconds. */
#define BOUND_MARGIN 1e-5

/* Of one micro-batch through a module, a chunk or a stage. */
struct times {
    double pass_s[DIRECTIONS], host_s[DIRECTIONS], compute_s[DIRECTIONS];
    double move_s[WEIGHT_MOVES];
};

/* It has either a planner, and prices by estimates, or bounds. */
struct pricer {
    const struct step_work *work;
    const struct mesh *mesh;
    struct planner *planner;
    const struct exchange_bounds *bounds;
    struct times of_kind[MODULE_KINDS];
};

static double exchange_s(const struct pricer *pricer, struct exchange exchange) {
    if (!mesh_sends(pricer->mesh, exchange))
        return 0;
    if (pricer->bounds)
        return exchange_bound_s(pricer->bounds, exchange);
    struct planned_exchange plan;
    struct error ignored;
    return mesh_plan(pricer->mesh, pricer->planner, exchange, &plan, &ignored) ? plan.estimate_s
                                                                               : INFINITY;
}

static double pass_s(const struct pricer *pricer, const struct pass *pass) {
    double sum_s = 0;
    for (const struct piece *piece = pass->pieces; piece < pass->pieces + pass->count; piece++) {
        double transfer_s = exchange_s(pricer, piece->exchange);
        double lost_s = interference_s(&pricer->work->job->stack, piece->compute_s, transfer_s);
        bool overlaps = mesh_can_overlap(pricer->mesh, piece->exchange.group);
        sum_s += piece->repeats * (overlaps ? fmax(piece->compute_s + lost_s, transfer_s)
                                            : piece->compute_s + transfer_s);
    }
    if (pass->dispatches == 0)
        return sum_s;
    double relays_s =
        pass->dispatches * exchange_s(pricer, mesh_relay(pricer->mesh, pass->dispatch));
    if (!work_hides_relays(pricer->work))
        return sum_s + relays_s;
    return fmax(sum_s + interference_s(&pricer->work->job->stack, pass->compute_s, relays_s),
                relays_s);
}

static void price_modules(struct pricer *pricer) {
    const struct step_work *work = pricer->work;
    for (uint32_t kind = 0; kind < MODULE_KINDS; kind++) {
        const struct pass *passes = work->modules->of_kind[kind].passes;
        struct times *times = &pricer->of_kind[kind];
        if (work->cut->modules.of_kind[kind] == 0)
            continue;
        for (uint32_t direction = 0; direction < DIRECTIONS; direction++) {
            times->pass_s[direction] = pass_s(pricer, &passes[direction]);
            times->host_s[direction] = passes[direction].host_s;
            times->compute_s[direction] = passes[direction].compute_s;
        }
        for (uint32_t move = 0; move < WEIGHT_MOVES; move++)
            for (uint32_t set = 0; set < WEIGHT_SETS; set++)
                times->move_s[move] +=
                    exchange_s(pricer, work_weight_exchange(work, kind, set, move));
    }
}

static struct times times_of(const struct pricer *pricer, struct census census) {
    struct times sum = {0};
    for (uint32_t kind = 0; kind < MODULE_KINDS; kind++) {
        const struct times *each = &pricer->of_kind[kind];
        double count = census.of_kind[kind];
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
static double loaded_pass_s(const struct pricer *pricer, const struct times *times,
                            enum direction direction, double background_s) {
    double lost_s =
        interference_s(&pricer->work->job->stack, times->compute_s[direction], background_s);
    return fmax(fmax(times->pass_s[direction] + lost_s, times->host_s[direction]), background_s);
}

static double round_trip_s(const struct pricer *pricer, struct census census) {
    struct times times = times_of(pricer, census);
    return loaded_pass_s(pricer, &times, FORWARD, 0) + loaded_pass_s(pricer, &times, BACKWARD, 0);
}

/* All that follows the last backward pass, which is on the first stage. */
static double ending_s(const struct pricer *pricer) {
    const struct step_work *work = pricer->work;
    const struct stack *stack = &work->job->stack;
    double sum_s = mesh_noise(pricer->mesh, stack) * work_compute_s(work, 0) +
                   work_optimizer_s(work, &pricer->mesh->machine->system->chip, 0);
    for (uint32_t set = 0; set < WEIGHT_SETS && !stack->overlaps_gradients; set++)
        sum_s += exchange_s(pricer, work_stage_sync(work, 0, set));
    return sum_s;
}

/* The links' time that one module takes in a step, added to that of each group. */
static void add_module_load(const struct pricer *pricer, uint32_t kind, double count,
                            double of_group_s[GROUP_COUNT]) {
    const struct step_work *work = pricer->work;
    double micro_batches = layout_micro_batches(work->layout, work->job);
    const double repeats[WEIGHT_MOVES] = {
        [MOVE_PUBLISH] = 1,
        [MOVE_GATHER] = work_reshards(work) ? DIRECTIONS * micro_batches : 1,
        [MOVE_SCATTER] = work_reshards(work) ? micro_batches : 1,
        [MOVE_SYNC] = work->job->stack.overlaps_gradients,
    };
    for (uint32_t move = 0; move < WEIGHT_MOVES; move++) {
        for (uint32_t set = 0; set < WEIGHT_SETS; set++) {
            struct exchange exchange = work_weight_exchange(work, kind, set, move);
            of_group_s[exchange.group] +=
                count * repeats[move] * exchange_load_s(pricer->bounds, exchange);
        }
    }
    for (uint32_t direction = 0; direction < DIRECTIONS; direction++) {
        const struct pass *pass = &work->modules->of_kind[kind].passes[direction];
        const struct exchange dispatch[] = {pass->dispatch,
                                            mesh_relay(pricer->mesh, pass->dispatch)};
        for (size_t hop = 0; hop < COUNT_OF(dispatch); hop++)
            of_group_s[dispatch[hop].group] += count * micro_batches * pass->dispatches *
                                               exchange_load_s(pricer->bounds, dispatch[hop]);
    }
}

/* What the first stage's busiest group needs for weights or tokens, whatever runs beside it. */
static double busiest_group_s(const struct pricer *pricer) {
    struct census census = pricer->work->cut->stages[0].modules;
    double of_group_s[GROUP_COUNT] = {0}, busiest_s = 0;
    for (uint32_t kind = 0; kind < MODULE_KINDS; kind++)
        if (census.of_kind[kind] > 0)
            add_module_load(pricer, kind, census.of_kind[kind], of_group_s);
    for (uint32_t group = 0; group < GROUP_COUNT; group++)
        busiest_s = fmax(busiest_s, of_group_s[group]);
    return busiest_s;
}

/* A stage starts once a micro-batch has come through the stages before it, runs all of its own
 * passes, and is followed by a backward pass through those stages. */
double step_bound_s(const struct step_work *work, const struct mesh *mesh,
                    const struct exchange_bounds *bounds) {
    struct pricer pricer = {.work = work, .mesh = mesh, .bounds = bounds};
    price_modules(&pricer);
    double micro_batches = layout_micro_batches(work->layout, work->job);
    double lead_s = 0, all_stages_s = 0, longest_s = busiest_group_s(&pricer);
    double stage_s = 0, first_chunk_s = 0;
    for (uint32_t i = 0; i < work->layout->pp; i++) {
        const struct cut_stage *stage = &work->cut->stages[i];
        if (!stage->like_previous) {
            stage_s = round_trip_s(&pricer, stage->modules);
            first_chunk_s = round_trip_s(&pricer, stage->first_chunk);
        }
        longest_s = fmax(longest_s, lead_s + micro_batches * stage_s);
        lead_s += first_chunk_s;
        all_stages_s += stage_s;
    }
    return (fmax(longest_s, all_stages_s) + ending_s(&pricer)) * (1 - BOUND_MARGIN);
}

/* What crossing between chunks adds to one micro-batch on a stage. */
static double boundaries_s(const struct pricer *pricer) {
    const struct step_work *work = pricer->work;
    double each_s = exchange_s(pricer, work_boundary_gather(work));
    /* Only interleaving leaves a stage enough other work to hide a send behind. */
    if (!work->job->stack.overlaps_pipeline || work->layout->vpp == 1)
        each_s += exchange_s(pricer, work_boundary_send(work));
    return DIRECTIONS * work->layout->vpp * each_s;
}

/* Of a micro-batch on a stage, with the moves that go with every one. */
static double steady_s(const struct pricer *pricer, const struct times *times) {
    double gather_s = work_reshards(pricer->work) ? times->move_s[MOVE_GATHER] : 0;
    double scatter_s = work_reshards(pricer->work) ? times->move_s[MOVE_SCATTER] : 0;
    return loaded_pass_s(pricer, times, FORWARD, gather_s) +
           loaded_pass_s(pricer, times, BACKWARD, gather_s + scatter_s);
}

/* Of the first or last pass. With interleaving, a wave of other passes runs between its chunks, and
 * hides more of what it carries. */
static double edge_pass_s(const struct pricer *pricer, const struct times *times,
                          enum direction direction, double background_s) {
    const struct layout *layout = pricer->work->layout;
    double wave = fmin(layout->pp, layout_micro_batches(layout, pricer->work->job));
    double between_s = times->pass_s[direction] * (wave - 1) * (layout->vpp - 1) / layout->vpp;
    double hidden_s = fmin(between_s, background_s);
    return loaded_pass_s(pricer, times, direction, background_s - hidden_s) +
           interference_s(&pricer->work->job->stack, times->compute_s[direction], hidden_s);
}

/* What the moves of the first and the last pass add. Nothing hides those of the input module. */
static double first_and_last_s(const struct pricer *pricer) {
    const struct step_work *work = pricer->work;
    struct times times = times_of(pricer, work->cut->stages[0].modules);
    const double *move_s = times.move_s, *input_s = pricer->of_kind[MODULE_INPUT].move_s;
    double syncs = work->job->stack.overlaps_gradients;
    double regather_s = work_reshards(work) ? move_s[MOVE_GATHER] : 0;
    double first_s =
        edge_pass_s(pricer, &times, FORWARD, move_s[MOVE_PUBLISH] + move_s[MOVE_GATHER]);
    double last_s = edge_pass_s(pricer, &times, BACKWARD,
                                regather_s + move_s[MOVE_SCATTER] + syncs * move_s[MOVE_SYNC]);
    return first_s + last_s - steady_s(pricer, &times) + input_s[MOVE_PUBLISH] +
           input_s[MOVE_GATHER] + input_s[MOVE_SCATTER] + syncs * input_s[MOVE_SYNC] +
           exchange_s(pricer, work_tied_send(work));
}

double step_estimate_s(const struct step_work *work, const struct mesh *mesh,
                       struct planner *planner) {
    struct pricer pricer = {.work = work, .mesh = mesh, .planner = planner};
    price_modules(&pricer);
    double crossing_s = boundaries_s(&pricer), slowest_s = 0, all_stages_s = 0;
    for (uint32_t stage = 0; stage < work->layout->pp; stage++) {
        struct times times = times_of(&pricer, work->cut->stages[stage].modules);
        double stage_s = steady_s(&pricer, &times) + crossing_s;
        slowest_s = fmax(slowest_s, stage_s);
        all_stages_s += stage_s;
    }
    double bubble_s = (all_stages_s - slowest_s) / work->layout->vpp;
    double passes_s = layout_micro_batches(work->layout, work->job) * slowest_s + bubble_s;
    double step_s = fmax(passes_s, all_stages_s) + first_and_last_s(&pricer) + ending_s(&pricer);
    return isnan(step_s) ? INFINITY : step_s;
}
