#include "workloads/training/search/estimate.h"

#include "hardware/system.h"
#include "workloads/training/search/pricer.h"

#include <math.h>

/* What crossing between chunks adds to one micro-batch on a stage, each way. */
static double boundaries_s(const struct step_pricer *pricer, bool in_bubble) {
    const struct step_work *work = pricer->work;
    double each_s = pricer_transfer_s(pricer, work_boundary_gather(work));
    /* Plain 1F1B leaves a stage no other work to hide a send behind. */
    bool has_slack =
        work_pipeline(work).chunks_per_stage > 1 || work->layout->schedule == SCHEDULE_GPIPE;
    double stages = work->layout->pp, exposed = has_slack ? 0 : 1;
    if (in_bubble || !work->job->stack.overlaps_pipeline)
        exposed = 1;
    else if (work->layout->schedule == SCHEDULE_1F1B) /* one round trip for each further wave */
        exposed *= (stages - 1) * fmax(1 / stages - 1.0 / work_pipeline(work).micro_batches, 0);
    if (exposed > 0)
        each_s += exposed * pricer_transfer_s(pricer, work_boundary_send(work));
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
    struct pass_times times = pricer_times_of(pricer, &work->partition->stages[0].all);
    const double *input_s = pricer->of_type[work->job->model->type_at[0]].move_s;
    double sum_s = pricer_transfer_s(pricer, work_opposite_send(work, 0));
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
           pricer_transfer_s(pricer, work_boundary_send(work));
}

/* Of the passes that hide their dispatches. */
static double hidden_share(const struct step_work *work) {
    struct pipeline_shape pipeline = work_pipeline(work);
    return work_hides_dispatches(work) ? work_schedule(work)->paired_share(&pipeline) : 0;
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
            struct pass_times times = pricer_times_of(pricer, &work->partition->stages[stage].all);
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
    pace_s = fmax(pace_s,
                  pipeline.chunks_per_stage * pricer_transfer_s(pricer, work_boundary_send(work)));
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
    double step_s = passes_s(&pricer) + first_and_last_s(&pricer) + pricer_ending_s(&pricer);
    return isnan(step_s) ? INFINITY : step_s;
}
