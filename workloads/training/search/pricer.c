#include "workloads/training/search/pricer.h"

#include <math.h>

double pricer_transfer_s(const struct step_pricer *pricer, struct group_transfer transfer) {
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
    return fmax(pricer_transfer_s(pricer, dispatch),
                pricer_transfer_s(pricer, mesh_relay(pricer->mesh, dispatch)));
}

static double piece_s(const struct step_pricer *pricer, const struct pass_piece *piece) {
    double sent_s = pricer_transfer_s(pricer, piece->transfer);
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
    return pricer_transfer_s(pricer, transfer) / layers;
}

void price_layers(struct step_pricer *pricer) {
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

struct pass_times pricer_times_of(const struct step_pricer *pricer,
                                  const struct layer_counts *counts) {
    struct pass_times sum = {0};
    for (uint32_t type = 0; type < pricer->work->job->model->type_count; type++)
        if (counts->of_type[type] > 0)
            add_times(&sum, &pricer->of_type[type], counts->of_type[type]);
    return sum;
}

double pricer_ending_s(const struct step_pricer *pricer) {
    const struct step_work *work = pricer->work;
    const struct stack *stack = &work->job->stack;
    double sum_s = mesh_straggling_s(pricer->mesh, work->job, work_compute_s(work, 0)) +
                   work_optimizer_s(work, 0);
    for (uint32_t set = 0; set < WEIGHT_SETS && !stack->overlaps_gradients; set++)
        sum_s += pricer_transfer_s(pricer, work_stage_sync(work, 0, set));
    return sum_s;
}
