#include "workloads/training/search/refusal.h"

#include "workloads/training/search/listing.h"

#include <math.h>
#include <stdlib.h>

/* A change to a count that was left open weighs this much of one to a count that was typed. */
#define OPEN_COUNT_WEIGHT 0.3

static double distance(const struct layout *layout, const struct layout *wish,
                       const struct layout *implied) {
    double sum = 0;
    for (enum layout_count which = 0; which < LAYOUT_COUNTS; which++) {
        bool typed = layout_count(wish, which) > 0;
        double ratio = (double)layout_count(layout, which) / layout_count(implied, which);
        if (typed || which != COUNT_DP) /* an open dp only follows from the others */
            sum += fabs(log(ratio)) * (typed ? 1 : OPEN_COUNT_WEIGHT);
    }
    return sum;
}

static void append_nearest(const struct training_job *job, uint32_t chips,
                           const struct layout *wish, struct error *err) {
    size_t count = 0;
    struct layout *layouts = valid_layouts(job, chips, &(struct layout){0}, &count);
    if (!layouts) {
        error_append(err, "; no layout of this batch on %u chips is valid", chips);
        return;
    }
    struct layout implied = wish_spelled_out(wish, chips), nearest = layouts[0];
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double own = distance(&layouts[i], wish, &implied);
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

void explain_refusal(const struct training_job *job, uint32_t chips, const struct layout *wish,
                     struct error *err) {
    struct layout layout = wish_spelled_out(wish, chips);
    double others = (double)layout.fsdp * layout.tp * layout.pp * layout.cp;
    if (wish->dp == 0 && fmod(chips, others) != 0)
        error_set(err, ERROR_INPUT,
                  "fsdp %u x tp %u x pp %u x cp %u is %.0f, which does not divide the %u chips",
                  layout.fsdp, layout.tp, layout.pp, layout.cp, others, chips);
    else
        layout_check(&layout, job, chips, err);
    append_suiting_batch(job, chips, &layout, err);
    append_nearest(job, chips, wish, err);
}
