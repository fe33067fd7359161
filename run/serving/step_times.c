/* step_times.c - a *worker* is one stage of one replica: replica * pp + stage. */
#include "run/serving/step_times.h"

#include "run/simulate/simulate.h"
#include "workloads/inference/programs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The points of a grid are the counts of tokens with so many bits after their first. */
enum {
    COMPUTE_GRID_BITS = 5,
    TRANSFER_GRID_BITS = 1,
    TOKEN_BITS = 64,
    MOST_FINELY_TIMED_CHIPS = 128,
    WIDE_STAGE_CHIPS = 16,
    MOST_ANCHORS = 4,
    MOST_CHIPS_FOR_FOUR_ANCHORS = 1024,
};

/* The only counts of tokens that run on the engine, where each run is dear. */
struct anchor_set {
    size_t count;
    uint64_t tokens[MOST_ANCHORS];
};

static const struct anchor_set FOUR_ANCHORS = {4, {1, 16, 256, 8192}},
                               TWO_ANCHORS = {2, {16, 2048}};

/* A count of tokens lies `along` the way from a point to the next. */
struct grid_place {
    uint32_t point;
    double along;
};

static inline struct grid_place grid_place(uint64_t tokens, uint32_t bits) {
    uint32_t shift = tokens >> bits ? floor_log2(tokens) - bits : 0;
    uint64_t leading = tokens >> shift;
    return (struct grid_place){(uint32_t)leading + (shift << bits),
                               (double)(tokens - (leading << shift)) /
                                   (double)(UINT64_C(1) << shift)};
}

static uint64_t point_tokens(uint32_t point, uint32_t bits) {
    uint32_t shift = point >> bits ? (point >> bits) - 1 : 0;
    return (uint64_t)(point - (shift << bits)) << shift;
}

/* All the transfers of one shape. */
struct transfer_term {
    struct operator_transfer transfer;
    double *times_s[TOKEN_BITS << TRANSFER_GRID_BITS]; /* by worker; NULL until needed */

    /* The first term with the same operation on the same group, whose anchors serve this too. */
    struct transfer_term *leader;
    double anchor_estimates_s[MOST_ANCHORS]; /* by formula; 0 until needed */
    const double *anchor_times_s[MOST_ANCHORS];
};

struct transfer_use {
    struct transfer_term *term;
    uint32_t repeats;
};

/* One type of layer. */
struct layer_terms {
    /* The kernels that each kind of row scales, attention aside, by point; NULL if there are none,
     * and 0 until priced. */
    double *compute_s[ROW_KINDS];
    uint32_t attentions[MAX_ATTENTION_SHAPES];
    LIST_OF(struct transfer_use) transfers;
    bool dispatches;
};

struct step_times {
    const struct deployment *deployment;
    struct session alone;
    struct run_options options;
    struct arena arena;
    uint64_t hops;
    bool by_formula;
    const struct anchor_set *anchors; /* NULL if every point runs */
    const struct deployment *timed;   /* on the engine: `deployment`, or its first replicas */

    double *slowdowns; /* by worker */
    struct layer_terms layers[MAX_LAYER_TYPES];
    LIST_OF(struct transfer_term *) transfers;
    struct transfer_term *handover;
    struct stage_time *halved_stages; /* NULL if no step is ever halved */
};

static uint32_t worker_count(const struct deployment *deployment) {
    return deployment->replicas * deployment->job.layout.pp;
}

static struct transfer_term *term_for(struct step_times *times, struct operator_transfer transfer) {
    struct transfer_term *leader = NULL;
    for (size_t i = 0; i < times->transfers.count; i++) {
        struct transfer_term *other = times->transfers.at[i];
        const struct operator_transfer *known = &other->transfer;
        if (known->group != transfer.group || known->op[FORWARD] != transfer.op[FORWARD])
            continue;
        if (known->rows == transfer.rows && known->values[FORWARD] == transfer.values[FORWARD])
            return other;
        leader = other->leader;
    }
    struct transfer_term *term = arena_allocate(&times->arena, 1, sizeof *term);
    term->transfer = transfer;
    term->leader = leader ? leader : term;
    LIST_ADD(times->transfers, term); /* NOLINT(bugprone-sizeof-expression) */
    return term;
}

static void use_transfer(struct layer_terms *layer, struct transfer_term *term) {
    size_t i = 0;
    while (i < layer->transfers.count && layer->transfers.at[i].term != term)
        i++;
    if (i == layer->transfers.count)
        LIST_ADD(layer->transfers, ((struct transfer_use){term}));
    layer->transfers.at[i].repeats++;
}

static void list_terms(struct step_times *times, uint32_t type) {
    const struct deployment *deployment = times->deployment;
    struct layer_terms *layer = &times->layers[type];
    layer->dispatches = serving_dispatches(deployment, type);
    for (const struct graph_op *op = deployment->graphs[type].ops; op; op = op->next) {
        if (!layer->compute_s[op->rows])
            layer->compute_s[op->rows] =
                arena_allocate(&times->arena, TOKEN_BITS << COMPUTE_GRID_BITS, sizeof(double));
        if (serving_sends(deployment, &op->transfer))
            use_transfer(layer, term_for(times, op->transfer));
        for (const struct kernel_call *call = op->kernels; call; call = call->next)
            if (call->kind == KERNEL_ATTENTION)
                layer->attentions[deployment_attention_index(deployment, call)]++;
    }
}

static double *find_slowdowns(struct arena *arena, const struct deployment *deployment) {
    const struct fabric *fabric = deployment->job.machine->fabric;
    double *slowdowns = arena_allocate(arena, worker_count(deployment), sizeof *slowdowns);
    for (uint32_t index = 0; index < deployment->job.chips; index++) {
        uint32_t chip = deployment->job.first_chip + index;
        double *slowest = &slowdowns[deployment_worker_of(deployment, chip)];
        *slowest = fmax(*slowest, fabric->ops->compute_stretch(fabric, chip));
    }
    return slowdowns;
}

static struct step_times *list_all_terms(const struct deployment *deployment) {
    struct step_times *times = allocate(1, sizeof *times);
    times->deployment = times->timed = deployment;
    times->slowdowns = find_slowdowns(&times->arena, deployment);
    for (uint32_t type = 0; type < deployment->job.model->type_count; type++)
        list_terms(times, type);
    times->handover = term_for(times, serving_handover(deployment));
    if (deployment->groups > 1 && deployment->job.stack->overlaps_experts)
        times->halved_stages =
            arena_allocate(&times->arena, deployment->job.layout.pp, sizeof(struct stage_time));
    return times;
}

struct step_times *step_times_new(const struct deployment *deployment,
                                  const struct session *session, const struct scenario *scenario,
                                  enum fidelity fidelity) {
    struct step_times *times = list_all_terms(deployment);
    uint32_t chips = deployment->job.machine->chips;
    if (chips > MOST_FINELY_TIMED_CHIPS)
        times->anchors = chips > MOST_CHIPS_FOR_FOUR_ANCHORS ? &TWO_ANCHORS : &FOUR_ANCHORS;
    times->alone = session_alone(session);
    times->options = simulation_options(&times->alone, scenario);
    times->options.sample_ps = 0;
    times->options.fidelity = fidelity;
    return times;
}

struct step_times *step_times_by_formula(const struct deployment *deployment) {
    struct step_times *times = list_all_terms(deployment);
    times->by_formula = true;
    return times;
}

void step_times_make_rough(struct step_times *times) {
    const struct deployment *all = times->deployment;
    if (!times->anchors && deployment_stage_chips(all) >= WIDE_STAGE_CHIPS)
        times->anchors = &FOUR_ANCHORS;
    uint32_t replica_chips = all->job.chips / all->replicas;
    uint32_t replicas = (uint32_t)divide_up(MOST_FINELY_TIMED_CHIPS, replica_chips);
    if (!deployment_is_pool(all) || !serving_is_ragged(all->job.machine, replica_chips) ||
        replicas >= all->replicas)
        return;
    struct deployment *few = arena_copy(&times->arena, all, 1, sizeof *few);
    few->replicas = replicas;
    few->job.chips = replicas * replica_chips;
    times->timed = few;
}

void step_times_free(struct step_times *times) {
    if (!times)
        return;
    for (uint32_t type = 0; type < MAX_LAYER_TYPES; type++)
        free(times->layers[type].transfers.at);
    free((void *)times->transfers.at);
    arena_free(&times->arena);
    free(times);
}

uint64_t step_times_hops(const struct step_times *times) {
    return times->hops;
}

struct finishes {
    const struct deployment *deployment;
    enum parallel_group group;
    double *times_s;
};

static void note_finish(void *context, const struct chip_stats *chip) {
    struct finishes *finishes = context;
    const struct serving_job *job = &finishes->deployment->job;
    if (chip->chip < job->first_chip || chip->chip >= job->first_chip + job->chips)
        return;
    uint32_t worker = deployment_worker_of(finishes->deployment, chip->chip);
    /* A handover is charged to its sender, and ends when the next stage has it. */
    if (finishes->group == GROUP_PIPELINE) {
        if (worker % job->layout.pp == 0)
            return;
        worker--;
    }
    finishes->times_s[worker] = fmax(finishes->times_s[worker], s_from_ps(chip->finish_ps));
}

/* By worker; NULL on failure. */
static double *simulate_transfer(struct step_times *times, const struct operator_transfer *transfer,
                                 uint64_t tokens, struct error *err) {
    const struct deployment *deployment = times->timed;
    struct program *program = serving_transfer_program(deployment, transfer, tokens, err);
    if (!program)
        return NULL;
    struct run *run =
        simulate_with(&times->alone, deployment->job.machine, program, &times->options, err);
    double *times_s = NULL;
    if (run) {
        uint32_t timed = worker_count(deployment), all = worker_count(times->deployment);
        times_s = arena_allocate(&times->arena, all, sizeof *times_s);
        run_each_chip(run, note_finish, &(struct finishes){deployment, transfer->group, times_s});
        for (uint32_t worker = timed; worker < all; worker++)
            times_s[worker] = times_s[worker - timed];
        times->hops += run_totals(run)->engine.hops;
        run_free(run);
    }
    program_free(program);
    return times_s;
}

static double anchor_estimate_s(const struct step_times *times, struct transfer_term *leader,
                                size_t anchor) {
    double *known_s = &leader->anchor_estimates_s[anchor];
    if (*known_s == 0)
        *known_s = serving_transfer_estimate_s(times->deployment, &leader->transfer,
                                               times->anchors->tokens[anchor]);
    return *known_s;
}

/* Add so many times an anchor's times. */
static bool add_anchor(struct step_times *times, struct transfer_term *leader, size_t anchor,
                       double factor, double *sums_s, struct error *err) {
    if (factor == 0)
        return true;
    const double **known_s = &leader->anchor_times_s[anchor];
    if (!*known_s)
        *known_s = simulate_transfer(times, &leader->transfer, times->anchors->tokens[anchor], err);
    for (uint32_t worker = 0; *known_s && worker < worker_count(times->deployment); worker++)
        sums_s[worker] += factor * (*known_s)[worker];
    return *known_s;
}

/* The formula knows where a transfer changes its algorithm or comes to fill its links, and the
 * engine what the routes and the faults make of that. So times are linear in the formula's between
 * two anchors, and in proportion to it outside them. */
static double *follow_anchors(struct step_times *times, struct transfer_term *term, uint64_t tokens,
                              struct error *err) {
    struct transfer_term *leader = term->leader;
    double own_s = serving_transfer_estimate_s(times->deployment, &term->transfer, tokens);
    size_t high = 0;
    while (high + 1 < times->anchors->count && anchor_estimate_s(times, leader, high) < own_s)
        high++;
    double high_s = anchor_estimate_s(times, leader, high);
    if (!isnormal(own_s) || !isnormal(high_s))
        return simulate_transfer(times, &term->transfer, tokens, err);
    double *times_s =
        arena_allocate(&times->arena, worker_count(times->deployment), sizeof *times_s);
    if (high == 0 || own_s > high_s)
        return add_anchor(times, leader, high, own_s / high_s, times_s, err) ? times_s : NULL;
    double low_s = anchor_estimate_s(times, leader, high - 1);
    double along = (own_s - low_s) / (high_s - low_s);
    bool ok = add_anchor(times, leader, high - 1, 1 - along, times_s, err) &&
              add_anchor(times, leader, high, along, times_s, err);
    return ok ? times_s : NULL;
}

static double *estimate_transfer(struct step_times *times, const struct operator_transfer *transfer,
                                 uint64_t tokens) {
    uint32_t workers = worker_count(times->deployment);
    double *times_s = arena_allocate(&times->arena, workers, sizeof *times_s);
    times_s[0] = serving_transfer_estimate_s(times->deployment, transfer, tokens);
    for (uint32_t worker = 1; worker < workers; worker++)
        times_s[worker] = times_s[0];
    return times_s;
}

static double *time_point(struct step_times *times, struct transfer_term *term, uint32_t point,
                          struct error *err) {
    uint64_t tokens = point_tokens(point, TRANSFER_GRID_BITS);
    if (times->by_formula)
        return estimate_transfer(times, &term->transfer, tokens);
    if (times->anchors)
        return follow_anchors(times, term, tokens, err);
    return simulate_transfer(times, &term->transfer, tokens, err);
}

/* One step while it is priced. */
struct step_pricing {
    struct step_times *times;
    uint32_t first_worker;
    bool failed;
    struct error *err;
};

static inline double transfer_point_s(struct step_pricing *pricing, struct transfer_term *term,
                                      uint32_t point, uint32_t stage) {
    const double *times_s = term->times_s[point];
    if (!times_s && !pricing->failed)
        times_s = term->times_s[point] = time_point(pricing->times, term, point, pricing->err);
    pricing->failed |= !times_s;
    return times_s ? times_s[pricing->first_worker + stage] : 0;
}

static double transfer_s(struct step_pricing *pricing, struct transfer_term *term,
                         const struct serving_step *step, uint32_t stage) {
    uint64_t tokens = serving_step_tokens(step, term->transfer.rows);
    if (!tokens)
        return 0;
    struct grid_place at = grid_place(tokens, TRANSFER_GRID_BITS);
    double low_s = transfer_point_s(pricing, term, at.point, stage);
    if (at.along == 0)
        return low_s;
    return low_s + at.along * (transfer_point_s(pricing, term, at.point + 1, stage) - low_s);
}

static double price_point(const struct deployment *deployment, uint32_t type, enum row_kind rows,
                          uint32_t point) {
    const struct layer_graph *graph = &deployment->graphs[type];
    double time_s = 0;
    for (const struct graph_op *op = graph->ops; op; op = op->next)
        if (op->rows == rows)
            time_s +=
                serving_operator_s(deployment, graph, op, point_tokens(point, COMPUTE_GRID_BITS));
    return time_s;
}

static inline double compute_point_s(const struct step_times *times, uint32_t type,
                                     enum row_kind rows, uint32_t point) {
    double *known_s = &times->layers[type].compute_s[rows][point];
    return *known_s > 0 || !point ? *known_s
                                  : (*known_s = price_point(times->deployment, type, rows, point));
}

/* A batch with the times of its attention, which layers of several types share. */
struct priced_batch {
    struct serving_step step;
    double attention_s[MAX_ATTENTION_SHAPES];
};

static struct priced_batch price_batch(const struct deployment *deployment,
                                       struct serving_step step) {
    struct priced_batch batch = {step};
    for (uint32_t i = 0; i < deployment->attention_count; i++)
        batch.attention_s[i] = serving_attention_s(deployment, i, &step);
    return batch;
}

static double compute_s(const struct step_times *times, uint32_t type,
                        const struct priced_batch *batch) {
    const struct layer_terms *layer = &times->layers[type];
    double time_s = 0;
    for (enum row_kind rows = 0; rows < ROW_KINDS; rows++) {
        if (!layer->compute_s[rows])
            continue;
        struct grid_place at =
            grid_place(serving_step_tokens(&batch->step, rows), COMPUTE_GRID_BITS);
        double low_s = compute_point_s(times, type, rows, at.point);
        time_s += low_s;
        if (at.along > 0)
            time_s += at.along * (compute_point_s(times, type, rows, at.point + 1) - low_s);
    }
    for (uint32_t i = 0; i < times->deployment->attention_count; i++)
        time_s += layer->attentions[i] * batch->attention_s[i];
    return time_s;
}

/* Add `count` passes through a layer that computes for `layer_s` on a healthy chip. */
static void add_passes(struct step_pricing *pricing, uint32_t type, const struct serving_step *step,
                       double layer_s, double count, bool overlaps, uint32_t stage,
                       struct stage_time *sum) {
    const struct layer_terms *layer = &pricing->times->layers[type];
    double exposed_s = 0, beside_s = 0;
    for (size_t i = 0; i < layer->transfers.count; i++) {
        struct transfer_use use = layer->transfers.at[i];
        *(overlaps && use.term->transfer.group == GROUP_EXPERT ? &beside_s : &exposed_s) +=
            use.repeats * transfer_s(pricing, use.term, step, stage);
    }
    layer_s *= pricing->times->slowdowns[pricing->first_worker + stage];
    sum->compute_s += count * layer_s;
    sum->transfer_s += count * (beside_s - layer_s > exposed_s ? beside_s - layer_s : exposed_s);
}

/* Add all the layers that dispatch tokens, or all the others. */
static void add_layers(struct step_pricing *pricing, const struct priced_batch *batch,
                       bool dispatching, bool is_half, struct stage_time *stages) {
    const struct step_times *times = pricing->times;
    const struct deployment *deployment = times->deployment;
    for (uint32_t type = 0; type < deployment->job.model->type_count; type++) {
        if (times->layers[type].dispatches != dispatching)
            continue;
        double layer_s = compute_s(times, type, batch);
        for (uint32_t stage = 0; stage < deployment->job.layout.pp; stage++) {
            uint32_t count = deployment->stages[stage].layers.of_type[type];
            if (count)
                add_passes(pricing, type, &batch->step, layer_s, is_half ? 2 * count : count,
                           is_half, stage, &stages[stage]);
        }
    }
}

static void add_drafts(struct step_pricing *pricing, const struct serving_step *step,
                       struct stage_time *stages) {
    const struct deployment *deployment = pricing->times->deployment;
    struct priced_batch draft = price_batch(deployment, serving_step_draft(step, deployment));
    uint32_t last = deployment->job.layout.pp - 1;
    for (uint32_t layer = 0; draft.step.tokens > 0 && layer < DRAFT_LAYERS; layer++) {
        uint32_t type = deployment_draft_types(deployment)[layer];
        add_passes(pricing, type, &draft.step, compute_s(pricing->times, type, &draft),
                   deployment->job.draft_tokens, false, last, &stages[last]);
    }
}

static double total_s(const struct stage_time *stages, uint32_t count) {
    double sum_s = 0;
    for (uint32_t stage = 0; stage < count; stage++)
        sum_s += stages[stage].compute_s + stages[stage].transfer_s;
    return sum_s;
}

bool step_times_of(struct step_times *times, uint32_t replica, const struct serving_step *step,
                   struct stage_time *stages, bool *halved, struct error *err) {
    const struct deployment *deployment = times->deployment;
    uint32_t count = deployment->job.layout.pp;
    struct step_pricing pricing = {times, replica * count, .err = err};
    struct priced_batch whole = price_batch(deployment, *step);
    for (uint32_t stage = 0; stage < count; stage++)
        stages[stage] = (struct stage_time){
            .transfer_s =
                stage + 1 < count ? transfer_s(&pricing, times->handover, step, stage) : 0};
    add_layers(&pricing, &whole, false, false, stages);
    if (deployment->job.draft_tokens)
        add_drafts(&pricing, step, stages);

    *halved = times->halved_stages && step->tokens > 1;
    if (*halved) {
        struct priced_batch half = price_batch(deployment, serving_step_half(step));
        memcpy(times->halved_stages, stages, count * sizeof *stages);
        add_layers(&pricing, &half, true, true, times->halved_stages);
    }
    if (deployment->groups > 1)
        add_layers(&pricing, &whole, true, false, stages);
    *halved = *halved && total_s(times->halved_stages, count) < total_s(stages, count);
    if (*halved)
        memcpy(stages, times->halved_stages, count * sizeof *stages);
    return !pricing.failed;
}
