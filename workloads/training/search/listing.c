#include "workloads/training/search/listing.h"

#include "base/integers.h"

enum {
    MAX_DIVISORS = 1920, /* of any number below 2^32 */
};

struct divisors {
    uint32_t count, at[MAX_DIVISORS];
};

struct lister {
    const struct training_job *job;
    uint32_t chips;
    const struct layout *wish;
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

static bool is_valid(const struct lister *lister, const struct layout *layout) {
    return layout_check(layout, lister->job, lister->chips, NULL);
}

static void list_micro_batches(struct lister *lister, struct layout layout) {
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
static void list_interleavings(struct lister *lister, struct layout layout) {
    uint32_t layers = lister->job->model->transformer.layers;
    for (layout.vpp = 1; is_valid(lister, &layout); layout.vpp++)
        if (layout.vpp * divide_up(layers, layout.pp * layout.vpp) == divide_up(layers, layout.pp))
            list_micro_batches(lister, layout);
}

/* Share out what tp and cp leave. */
static void list_outer_degrees(struct lister *lister, struct layout layout, uint32_t chips) {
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

static void list_all_degrees(struct lister *lister) {
    const struct divisors *divisors = &lister->of_chips;
    const struct transformer *model = &lister->job->model->transformer;
    struct layout layout = *lister->wish;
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
                             const struct layout *wish, size_t *count) {
    struct lister lister = {.job = job, .chips = chips, .wish = wish};
    find_divisors(chips, &lister.of_chips);
    if (wish->micro_batch > 0)
        lister.micro_batches = (struct divisors){1, {wish->micro_batch}};
    else
        find_divisors(job->batch, &lister.micro_batches);
    if (wish_has_degrees(wish) || job->model->kind == MODEL_RECOMMENDER)
        list_micro_batches(&lister, wish_spelled_out(wish, chips));
    else
        list_all_degrees(&lister);
    *count = lister.layouts.count;
    return lister.layouts.at;
}
