/* step_times.c - a *worker* is one stage of one replica: replica * pp + stage. */
#include "run/serving/step_times.h"

#include "run/simulate/simulate.h"

#include <math.h>
#include <stdlib.h>

enum {
    REMEMBERED_SIZES = 1 << 14,
    GRID_POINTS = 128, /* two for each bit of a count of tokens */
};

struct remembered_time {
    uint64_t tokens;
    double time_s;
};

/* The kernels of one type of layer that one kind of row scales, attention aside. */
struct compute_term {
    uint32_t type;
    enum row_kind rows;
    struct remembered_time *remembered;
};

/* All the transfers of one shape. */
struct transfer_term {
    struct operator_transfer transfer;
    uint32_t *repeats;            /* by stage */
    double *times_s[GRID_POINTS]; /* by worker; NULL until simulated */
};

struct step_times {
    const struct deployment *deployment;
    struct session alone;
    const struct scenario *scenario;
    struct arena arena;
    uint64_t hops;

    double *slowdowns;                                   /* by worker */
    uint32_t (*attention_repeats)[MAX_ATTENTION_SHAPES]; /* by stage */
    LIST_OF(struct compute_term) computes;
    LIST_OF(struct transfer_term) transfers;
};

static uint32_t worker_count(const struct deployment *deployment) {
    return deployment->replicas * deployment->job.layout.pp;
}

static uint32_t worker_of(const struct deployment *deployment, uint32_t chip) {
    return coordinates_index(&deployment->axes[SERVING_REPLICA].coordinates, chip) *
               deployment->job.layout.pp +
           coordinates_index(&deployment->axes[SERVING_STAGE].coordinates, chip);
}

/* The term's repeats. */
static uint32_t *list_transfer(struct step_times *times, struct operator_transfer transfer) {
    for (size_t i = 0; i < times->transfers.count; i++) {
        const struct operator_transfer *known = &times->transfers.at[i].transfer;
        if (known->group == transfer.group && known->rows == transfer.rows &&
            known->op[FORWARD] == transfer.op[FORWARD] &&
            known->values[FORWARD] == transfer.values[FORWARD])
            return times->transfers.at[i].repeats;
    }
    uint32_t *repeats =
        arena_allocate(&times->arena, times->deployment->job.layout.pp, sizeof *repeats);
    LIST_ADD(times->transfers, ((struct transfer_term){transfer, repeats}));
    return repeats;
}

static void list_terms(struct step_times *times, uint32_t type) {
    const struct deployment *deployment = times->deployment;
    bool listed[ROW_KINDS] = {0};
    for (const struct graph_op *op = deployment->graphs[type].ops; op; op = op->next) {
        if (!listed[op->rows]) {
            struct remembered_time *remembered =
                arena_allocate(&times->arena, REMEMBERED_SIZES, sizeof *remembered);
            LIST_ADD(times->computes, ((struct compute_term){type, op->rows, remembered}));
        }
        listed[op->rows] = true;
        for (uint32_t stage = 0; stage < deployment->job.layout.pp; stage++) {
            uint32_t layers = deployment->stages[stage].layers.of_type[type];
            if (serving_sends(deployment, &op->transfer))
                list_transfer(times, op->transfer)[stage] += layers;
            for (const struct kernel_call *call = op->kernels; call; call = call->next)
                if (call->kind == KERNEL_ATTENTION)
                    times->attention_repeats[stage][deployment_attention_index(deployment, call)] +=
                        layers;
        }
    }
}

static double *find_slowdowns(struct arena *arena, const struct deployment *deployment) {
    const struct fabric *fabric = deployment->job.machine->fabric;
    double *slowdowns = arena_allocate(arena, worker_count(deployment), sizeof *slowdowns);
    for (uint32_t chip = 0; chip < fabric->chips; chip++) {
        double *slowest = &slowdowns[worker_of(deployment, chip)];
        *slowest = fmax(*slowest, fabric->ops->compute_stretch(fabric, chip));
    }
    return slowdowns;
}

struct step_times *step_times_new(const struct deployment *deployment,
                                  const struct session *session, const struct scenario *scenario) {
    struct step_times *times = allocate(1, sizeof *times);
    uint32_t stages = deployment->job.layout.pp;
    times->deployment = deployment;
    times->alone = session_alone(session);
    times->scenario = scenario;
    times->slowdowns = find_slowdowns(&times->arena, deployment);
    times->attention_repeats =
        arena_allocate(&times->arena, stages, sizeof *times->attention_repeats);
    for (uint32_t type = 0; type < deployment->job.model->type_count; type++)
        list_terms(times, type);
    for (uint32_t stage = 0; stage + 1 < stages; stage++)
        list_transfer(times, serving_handover(deployment))[stage] = 1;
    return times;
}

void step_times_free(struct step_times *times) {
    if (!times)
        return;
    free(times->computes.at);
    free(times->transfers.at);
    arena_free(&times->arena);
    free(times);
}

uint64_t step_times_hops(const struct step_times *times) {
    return times->hops;
}

/* Point 2k is 2^k tokens and point 2k + 1 half as many again. Point 1 is never used. */
static uint64_t point_tokens(uint32_t point) {
    uint64_t power = UINT64_C(1) << point / 2;
    return power + point % 2 * (power / 2);
}

static uint32_t point_at_or_below(uint64_t tokens) {
    uint32_t point = 2 * floor_log2(tokens);
    return point + (tokens > 1 && tokens >= point_tokens(point + 1));
}

struct finishes {
    const struct deployment *deployment;
    enum parallel_group group;
    double *times_s;
};

static void note_finish(void *context, const struct chip_stats *chip) {
    struct finishes *finishes = context;
    uint32_t worker = worker_of(finishes->deployment, chip->chip);
    /* A handover is charged to its sender, and ends when the next stage has it. */
    if (finishes->group == GROUP_PIPELINE) {
        if (worker % finishes->deployment->job.layout.pp == 0)
            return;
        worker--;
    }
    finishes->times_s[worker] = fmax(finishes->times_s[worker], s_from_ps(chip->finish_ps));
}

static bool simulate_point(struct step_times *times, struct transfer_term *term, uint32_t point,
                           struct error *err) {
    if (term->times_s[point])
        return true;
    const struct deployment *deployment = times->deployment;
    struct program *program =
        serving_transfer_program(deployment, &term->transfer, point_tokens(point), err);
    if (!program)
        return false;
    struct run_options options = simulation_options(&times->alone, times->scenario);
    options.sample_ps = 0;
    struct run *run = simulate_with(&times->alone, deployment->job.machine, program, &options, err);
    if (run) {
        double *times_s = arena_allocate(&times->arena, worker_count(deployment), sizeof *times_s);
        run_each_chip(run, note_finish,
                      &(struct finishes){deployment, term->transfer.group, times_s});
        term->times_s[point] = times_s;
        times->hops += run_totals(run)->engine.hops;
        run_free(run);
    }
    program_free(program);
    return term->times_s[point] != NULL;
}

static bool add_transfer(struct step_times *times, struct transfer_term *term, uint64_t tokens,
                         uint32_t first_worker, struct stage_time *stages, struct error *err) {
    uint32_t below = point_at_or_below(tokens), above = below + (tokens > point_tokens(below));
    if (!simulate_point(times, term, below, err) || !simulate_point(times, term, above, err))
        return false;
    double along = above == below ? 0
                                  : (double)(tokens - point_tokens(below)) /
                                        (double)(point_tokens(above) - point_tokens(below));
    const double *low_s = term->times_s[below] + first_worker;
    const double *high_s = term->times_s[above] + first_worker;
    for (uint32_t stage = 0; stage < times->deployment->job.layout.pp; stage++)
        stages[stage].transfer_s +=
            term->repeats[stage] * (low_s[stage] + along * (high_s[stage] - low_s[stage]));
    return true;
}

static double compute_s(const struct deployment *deployment, const struct compute_term *term,
                        uint64_t tokens) {
    const struct layer_graph *graph = &deployment->graphs[term->type];
    struct remembered_time *known = &term->remembered[tokens % REMEMBERED_SIZES];
    if (known->tokens == tokens)
        return known->time_s;
    *known = (struct remembered_time){tokens};
    for (const struct graph_op *op = graph->ops; op; op = op->next)
        if (op->rows == term->rows)
            known->time_s += serving_operator_s(deployment, graph, op, tokens);
    return known->time_s;
}

bool step_times_of(struct step_times *times, uint32_t replica, const struct serving_step *step,
                   struct stage_time *stages, struct error *err) {
    const struct deployment *deployment = times->deployment;
    uint32_t count = deployment->job.layout.pp, first_worker = replica * count;
    for (uint32_t stage = 0; stage < count; stage++)
        stages[stage] = (struct stage_time){0};
    for (size_t i = 0; i < times->computes.count; i++) {
        const struct compute_term *term = &times->computes.at[i];
        double layer_s = compute_s(deployment, term, serving_step_tokens(step, term->rows));
        for (uint32_t stage = 0; stage < count; stage++)
            stages[stage].compute_s +=
                deployment->stages[stage].layers.of_type[term->type] * layer_s;
    }
    for (uint32_t i = 0; i < deployment->attention_count; i++) {
        double layer_s = serving_attention_s(deployment, i, step);
        for (uint32_t stage = 0; stage < count; stage++)
            stages[stage].compute_s += times->attention_repeats[stage][i] * layer_s;
    }
    for (uint32_t stage = 0; stage < count; stage++)
        stages[stage].compute_s *= times->slowdowns[first_worker + stage];
    for (size_t i = 0; i < times->transfers.count; i++) {
        struct transfer_term *term = &times->transfers.at[i];
        uint64_t tokens = serving_step_tokens(step, term->transfer.rows);
        if (tokens && !add_transfer(times, term, tokens, first_worker, stages, err))
            return false;
    }
    return true;
}
