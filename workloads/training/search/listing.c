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
    const struct layout *given;
    struct divisors of_chips, micro_batches;
    LIST_OF(struct layout) layouts;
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

static void list_micro_batches(struct layout_lister *lister, struct layout layout) {
    if (layout.sequence_parallel == SEQUENCE_PARALLEL_AUTO)
        layout.sequence_parallel =
            lister->job->stack.sequence_parallel ? SEQUENCE_PARALLEL_ON : SEQUENCE_PARALLEL_OFF;
    for (uint32_t i = 0; i < lister->micro_batches.count; i++) {
        layout.micro_batch = lister->micro_batches.at[i];
        if (lister->layouts.count < MAX_LAYOUTS && is_valid(lister, &layout))
            LIST_ADD(lister->layouts, layout);
    }
}

/* Interleaving is worth trying only where it leaves the fullest stage no fuller. */
static void list_interleavings(struct layout_lister *lister, struct layout layout) {
    uint32_t layers = lister->job->model->transformer.layers;
    for (layout.vpp = 1; is_valid(lister, &layout); layout.vpp++)
        if (layout.vpp * divide_up(layers, layout.pp * layout.vpp) == divide_up(layers, layout.pp))
            list_micro_batches(lister, layout);
}

/* Share out what tp and cp leave. */
static void list_outer_degrees(struct layout_lister *lister, struct layout layout, uint32_t chips) {
    const struct divisors *divisors = &lister->of_chips;
    for (uint32_t p = 0; p < divisors->count; p++) {
        layout.pp = divisors->at[p];
        for (uint32_t f = 0; f < divisors->count && chips % layout.pp == 0; f++) {
            layout.fsdp = divisors->at[f];
            layout.dp = chips / layout.pp / layout.fsdp;
            if (chips / layout.pp % layout.fsdp == 0)
                list_interleavings(lister, layout);
        }
    }
}

static void list_all_degrees(struct layout_lister *lister) {
    const struct divisors *divisors = &lister->of_chips;
    const struct transformer *model = &lister->job->model->transformer;
    struct layout layout = *lister->given;
    layout.micro_batch = 1;
    for (uint32_t t = 0; t < divisors->count; t++) {
        layout.tp = divisors->at[t];
        for (uint32_t c = 0; c < divisors->count && model->heads % layout.tp == 0; c++) {
            layout.cp = divisors->at[c];
            if (lister->chips / layout.tp % layout.cp != 0 || lister->job->seq_len % layout.cp != 0)
                continue;
            for (uint32_t e = 0; e < divisors->count; e++) {
                layout.ep = divisors->at[e];
                if (max_u32(model->experts, 1) % layout.ep == 0)
                    list_outer_degrees(lister, layout, lister->chips / layout.tp / layout.cp);
            }
        }
    }
}

struct layout *valid_layouts(const struct training_job *job, uint32_t chips,
                             const struct layout *given, size_t *count) {
    struct layout_lister lister = {.job = job, .chips = chips, .given = given};
    find_divisors(chips, &lister.of_chips);
    if (given->micro_batch > 0)
        lister.micro_batches = (struct divisors){1, {given->micro_batch}};
    else
        find_divisors(job->batch, &lister.micro_batches);
    if (layout_has_degrees(given) || job->model->kind == MODEL_RECOMMENDER)
        list_micro_batches(&lister, layout_with_defaults(given, chips));
    else
        list_all_degrees(&lister);
    *count = lister.layouts.count;
    return lister.layouts.at;
}

/* A change to a count that was left open weighs this much of one to a count that was typed. */
#define OPEN_COUNT_WEIGHT 0.3

static double distance(const struct layout *layout, const struct layout *given,
                       const struct layout *implied) {
    double sum = 0;
    for (enum layout_count which = 0; which < LAYOUT_COUNTS; which++) {
        bool typed = given->counts[which] > 0;
        double ratio = (double)layout->counts[which] / implied->counts[which];
        if (typed || which != COUNT_DP) /* an open dp only follows from the others */
            sum += fabs(log(ratio)) * (typed ? 1 : OPEN_COUNT_WEIGHT);
    }
    return sum;
}

static void append_nearest(const struct training_job *job, uint32_t chips,
                           const struct layout *given, struct error *err) {
    size_t count = 0;
    struct layout *layouts = valid_layouts(job, chips, &(struct layout){0}, &count);
    if (!layouts) {
        error_append(err, "; no layout of this batch on %u chips is valid", chips);
        return;
    }
    struct layout implied = layout_with_defaults(given, chips), nearest = layouts[0];
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double own = distance(&layouts[i], given, &implied);
        if (own < least) {
            least = own;
            nearest = layouts[i];
        }
    }
    nearest.sequence_parallel = SEQUENCE_PARALLEL_AUTO;
    struct text text = {0};
    layout_describe(&nearest, &text);
    error_append(err, "; the nearest valid layout is %s", text_string(&text));
    text_free(&text);
    free(layouts);
}

static void append_suiting_batch(const struct training_job *job, uint32_t chips,
                                 const struct layout *layout, struct error *err) {
    struct training_job mended = *job;
    double multiple = (double)layout->dp * layout->fsdp * layout->micro_batch;
    double batch = fmax(round(job->batch / multiple), 1) * multiple;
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
