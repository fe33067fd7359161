#include "workloads/training/search/listing.h"

#include "base/integers.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_DIVISORS = 1920, /* of any number below 2^32 */
};

struct divisors {
    uint32_t count, at[MAX_DIVISORS];
};

struct layout_lister {
    const struct training_job *job;
    uint32_t chips;
    struct layout given;
    bool fixed; /* the degrees are given */
    struct divisors of_chips, micro_batches;
};

/* In rising order. */
static void find_divisors(uint32_t number, struct divisors *divisors) {
    divisors->count = 0;
    for (uint32_t low = 1; low <= number / low; low++)
        if (number % low == 0)
            divisors->at[divisors->count++] = low;
    for (uint32_t i = divisors->count; i-- > 0;)
        if (number / divisors->at[i] != divisors->at[i])
            divisors->at[divisors->count++] = number / divisors->at[i];
}

static bool is_valid(const struct layout_lister *lister, const struct layout *layout) {
    return layout_check(layout, lister->job, lister->chips, NULL);
}

struct layout_lister *lister_new(struct arena *arena, const struct training_job *job,
                                 uint32_t chips, const struct layout *given) {
    struct layout_lister *lister = arena_allocate(arena, 1, sizeof *lister);
    lister->job = job;
    lister->chips = chips;
    lister->given = *given;
    lister->fixed = layout_has_degrees(given) || job->model->kind == MODEL_RECOMMENDER;
    find_divisors(chips, &lister->of_chips);
    if (given->micro_batch > 0)
        lister->micro_batches = (struct divisors){1, {given->micro_batch}};
    else
        find_divisors(job->batch, &lister->micro_batches);
    return lister;
}

/* Experts are split as the other weights are, or else spread whole over the tensor group too. */
static void list_expert_shardings(const struct layout_lister *lister, struct layout layout,
                                  layout_list *list) {
    const struct divisors *divisors = &lister->of_chips;
    uint32_t experts = max_u32(lister->job->model->transformer.experts, 1);
    for (uint32_t e = 0; e < divisors->count; e++) {
        layout.ep = divisors->at[e];
        if (experts % layout.ep != 0)
            continue;
        layout.etp = layout.tp;
        if (lister->chips / layout.tp % layout.ep == 0)
            LIST_ADD(*list, layout);
        layout.etp = 1;
        if (layout.tp > 1 && layout.ep % layout.tp == 0 && lister->job->stack.has_etp)
            LIST_ADD(*list, layout);
    }
}

static bool stack_has_schedule(const struct stack *stack, enum schedule_kind schedule) {
    return (schedule == SCHEDULE_ZERO_BUBBLE && stack->has_zero_bubble) ||
           (schedule == SCHEDULE_DUALPIPE && stack->has_dualpipe);
}

/* GPipe is never faster than 1F1B, and needs more memory. */
static void add_schedules(const struct layout_lister *lister, layout_list *list) {
    size_t count = list->count;
    if (lister->fixed || !lister->given.schedule_is_open || lister->chips == 1)
        return;
    for (enum schedule_kind schedule = 0; schedule < SCHEDULE_COUNT; schedule++) {
        for (size_t i = 0; i < count && stack_has_schedule(&lister->job->stack, schedule); i++) {
            struct layout layout = list->at[i];
            layout.schedule = schedule;
            LIST_ADD(*list, layout);
        }
    }
}

void list_shardings(const struct layout_lister *lister, layout_list *list) {
    const struct divisors *divisors = &lister->of_chips;
    struct layout layout = layout_with_defaults(&lister->given, lister->chips);
    layout.schedule_is_open = false;
    list->count = 0;
    if (lister->fixed)
        LIST_ADD(*list, layout);
    for (uint32_t t = 0; t < divisors->count && !lister->fixed; t++) {
        layout.tp = divisors->at[t];
        if (!model_check_degrees(lister->job->model, layout.tp, 1, NULL))
            continue;
        for (uint32_t c = 0; c < divisors->count; c++) {
            layout.cp = divisors->at[c];
            layout.dp = lister->chips / layout.tp / layout.cp;
            if (lister->chips / layout.tp % layout.cp == 0 && lister->job->seq_len % layout.cp == 0)
                list_expert_shardings(lister, layout, list);
        }
    }
    add_schedules(lister, list);
}

static void list_micro_batches(const struct layout_lister *lister, struct layout layout,
                               layout_list *list) {
    layout = layout_on_stack(layout, &lister->job->stack);
    uint32_t each = lister->job->batch / layout.dp / layout.fsdp;
    for (uint32_t i = 0; i < lister->micro_batches.count && lister->micro_batches.at[i] <= each;
         i++) {
        layout.micro_batch = lister->micro_batches.at[i];
        if (each % layout.micro_batch == 0 && is_valid(lister, &layout))
            LIST_ADD(*list, layout);
    }
}

/* Interleaving is worth trying only where it leaves the fullest stage no fuller. The input and the
 * output may each take a layer's place. */
static void list_interleavings(const struct layout_lister *lister, struct layout layout,
                               layout_list *list) {
    uint32_t layers = lister->job->model->transformer.layers;
    for (layout.vpp = 1; layout.pp * layout.vpp <= layers + 2 && is_valid(lister, &layout);
         layout.vpp++)
        if (layout.vpp * divide_up(layers, layout.pp * layout.vpp) == divide_up(layers, layout.pp))
            list_micro_batches(lister, layout, list);
}

void list_pipelines(const struct layout_lister *lister, struct layout sharding, layout_list *list) {
    const struct divisors *divisors = &lister->of_chips;
    list->count = 0;
    if (lister->fixed) {
        list_micro_batches(lister, sharding, list);
        return;
    }
    /* Whoever asks for a schedule asks for a pipeline. */
    bool needs_pipeline = sharding.schedule != SCHEDULE_1F1B && lister->chips > 1;
    uint32_t chips = sharding.dp;
    for (uint32_t p = needs_pipeline; p < divisors->count; p++) {
        sharding.pp = divisors->at[p];
        sharding.dp = chips / sharding.pp;
        if (chips % sharding.pp == 0)
            list_interleavings(lister, sharding, list);
    }
}

void list_replications(const struct layout_lister *lister, struct layout pipeline,
                       layout_list *list) {
    const struct divisors *divisors = &lister->of_chips;
    uint32_t replicas = pipeline.dp;
    list->count = 0;
    LIST_ADD(*list, pipeline);
    /* In a pipeline FSDP holds a stage's weights whole, and so saves no more than a sharded
     * optimiser. */
    if (lister->fixed || (pipeline.pp > 1 && pipeline.shard_optimizer == SWITCH_ON))
        return;
    for (uint32_t f = 1; f < divisors->count; f++) {
        pipeline.fsdp = divisors->at[f];
        pipeline.dp = replicas / pipeline.fsdp;
        if (replicas % pipeline.fsdp == 0)
            LIST_ADD(*list, pipeline);
    }
}

/* A change to a count that was left open weighs this much of one to a count that was typed. */
#define OPEN_COUNT_WEIGHT 0.3

static double distance(const struct layout *layout, const struct layout *given,
                       const struct layout *implied) {
    double sum = 0;
    for (enum layout_count which = 0; which < LAYOUT_COUNTS; which++) {
        bool typed = given->counts[which] > 0;
        double ratio = (double)layout->counts[which] / implied->counts[which];
        bool follows = which == COUNT_DP || (which == COUNT_ETP && layout->etp == layout->tp);
        if (ratio != 1 && (typed || !follows))
            sum += fabs(log(ratio)) * (typed ? 1 : OPEN_COUNT_WEIGHT);
    }
    return sum;
}

/* False if no layout is valid. */
static bool find_nearest(const struct training_job *job, uint32_t chips, const struct layout *given,
                         struct layout *nearest) {
    struct arena arena = {0};
    const struct layout_lister *lister =
        lister_new(&arena, job, chips, &(struct layout){.schedule = given->schedule});
    struct layout implied = layout_with_defaults(given, chips);
    layout_list shardings = {0}, pipelines = {0}, layouts = {0};
    double least = INFINITY;
    list_shardings(lister, &shardings);
    for (size_t s = 0; s < shardings.count; s++) {
        list_pipelines(lister, shardings.at[s], &pipelines);
        for (size_t p = 0; p < pipelines.count; p++) {
            list_replications(lister, pipelines.at[p], &layouts);
            for (size_t i = 0; i < layouts.count; i++) {
                double own = distance(&layouts.at[i], given, &implied);
                *nearest = own < least ? layouts.at[i] : *nearest;
                least = fmin(least, own);
            }
        }
    }
    free(shardings.at);
    free(pipelines.at);
    free(layouts.at);
    arena_free(&arena);
    return isfinite(least);
}

static void append_nearest(const struct training_job *job, uint32_t chips,
                           const struct layout *given, struct error *err) {
    struct layout nearest = {0};
    if (!find_nearest(job, chips, given, &nearest)) {
        error_append(err, "; no layout of this batch on %u chips is valid", chips);
        return;
    }
    nearest.sequence_parallel = SWITCH_AUTO;
    struct text text = {0};
    layout_describe(&nearest, &job->stack, &text);
    error_append(err, "; the nearest valid layout is %s", text_string(&text));
    text_free(&text);
}

static void append_suiting_batch(const struct training_job *job, uint32_t chips,
                                 const struct layout *layout, struct error *err) {
    struct training_job mended = *job;
    double multiple = (double)layout->dp * layout->fsdp * layout->micro_batch;
    bool dual = layout->schedule == SCHEDULE_DUALPIPE;
    multiple *= dual ? 2 : 1;
    double batch = fmax(round(job->batch / multiple), dual ? layout->pp : 1) * multiple;
    mended.batch = (uint32_t)fmin(batch, MAX_BATCH);
    if (layout_check(layout, &mended, chips, NULL))
        error_append(err, "; these degrees would work with --batch %u", mended.batch);
}

void explain_refusal(const struct training_job *job, uint32_t chips, const struct layout *given,
                     struct error *err) {
    struct layout layout = layout_with_defaults(given, chips);
    double others = (double)layout.fsdp * layout.tp * layout.pp * layout.cp;
    if (given->dp == 0 && fmod(chips, others) != 0)
        error_set(err, ERROR_INPUT,
                  "fsdp %u x tp %u x pp %u x cp %u is %.0f, which does not divide the %u chips",
                  layout.fsdp, layout.tp, layout.pp, layout.cp, others, chips);
    else
        layout_check(&layout, job, chips, err);
    append_suiting_batch(job, chips, &layout, err);
    append_nearest(job, chips, given, err);
}
