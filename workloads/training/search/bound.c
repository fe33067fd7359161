#include "workloads/training/search/bound.h"

#include "workloads/training/search/pricer.h"

#include <math.h>

/* Room for the rounding of each operation to whole picoseconds. */
#define BOUND_MARGIN 1e-5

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
    struct pass_times times = pricer_times_of(pricer, counts);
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
    double end_s = pricer_ending_s(&pricer);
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
