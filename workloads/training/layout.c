#include "workloads/training/layout.h"

#include "base/integers.h"
#include "workloads/training/job.h"

const char *const recompute_names[RECOMPUTE_COUNT + 1] = {"auto", "none", "selective", "full",
                                                          NULL};

static const struct {
    const char *option;
    size_t offset;
} counts[LAYOUT_COUNTS] = {
    [COUNT_DP] = {"dp", offsetof(struct layout, dp)},
    [COUNT_FSDP] = {"fsdp", offsetof(struct layout, fsdp)},
    [COUNT_TP] = {"tp", offsetof(struct layout, tp)},
    [COUNT_PP] = {"pp", offsetof(struct layout, pp)},
    [COUNT_VPP] = {"vpp", offsetof(struct layout, vpp)},
    [COUNT_CP] = {"cp", offsetof(struct layout, cp)},
    [COUNT_EP] = {"ep", offsetof(struct layout, ep)},
    [COUNT_MICRO_BATCH] = {"micro-batch", offsetof(struct layout, micro_batch)},
};

const char *layout_count_option(enum layout_count which) {
    return counts[which].option;
}

uint32_t layout_count(const struct layout *layout, enum layout_count which) {
    return *(const uint32_t *)((const char *)layout + counts[which].offset);
}

void layout_set_count(struct layout *layout, enum layout_count which, uint32_t value) {
    *(uint32_t *)((char *)layout + counts[which].offset) = value;
}

bool layout_has_degrees(const struct layout *given) {
    for (enum layout_count degree = 0; degree < LAYOUT_DEGREES; degree++)
        if (layout_count(given, degree) > 0)
            return true;
    return false;
}

struct layout layout_with_defaults(const struct layout *given, uint32_t chips) {
    struct layout layout = *given;
    for (enum layout_count which = 0; which < LAYOUT_COUNTS; which++)
        layout_set_count(&layout, which, max_u32(layout_count(given, which), 1));
    if (given->dp == 0)
        layout.dp = max_u32(chips / layout.fsdp / layout.tp / layout.pp / layout.cp, 1);
    return layout;
}

/* The search checks many layouts and needs no reasons. */
#define REFUSE(err, ...) ((err) ? FAIL_INPUT(err, __VA_ARGS__) : false)

static bool check_batch(const struct layout *layout, const struct training_job *job,
                        struct error *err) {
    uint32_t replicas = layout->dp * layout->fsdp;
    if (job->batch % replicas != 0)
        return REFUSE(err, "a batch of %u does not divide over %u replicas (dp %u x fsdp %u)",
                      job->batch, replicas, layout->dp, layout->fsdp);
    if (job->batch / replicas % layout->micro_batch != 0)
        return REFUSE(err,
                      "a batch of %u gives each of %u replicas %u, which --micro-batch %u does "
                      "not divide",
                      job->batch, replicas, job->batch / replicas, layout->micro_batch);
    return true;
}

static bool check_experts(const struct layout *layout, const struct transformer *model,
                          struct error *err) {
    if (layout->ep > 1 && model->experts == 0)
        return REFUSE(err, "--ep %u needs a model with experts", layout->ep);
    if (model->experts % layout->ep != 0)
        return REFUSE(err, "--ep %u does not divide the %u experts", layout->ep, model->experts);
    if (layout->dp * layout->fsdp % layout->ep != 0)
        return REFUSE(err, "--ep %u does not divide the %u replicas (dp %u x fsdp %u)", layout->ep,
                      layout->dp * layout->fsdp, layout->dp, layout->fsdp);
    return true;
}

static bool check_transformer(const struct layout *layout, const struct training_job *job,
                              struct error *err) {
    const struct transformer *model = &job->model->transformer;
    if (model->heads % layout->tp != 0)
        return REFUSE(err, "--tp %u does not divide the %u heads", layout->tp, model->heads);
    if (job->seq_len % layout->cp != 0)
        return REFUSE(err, "--cp %u does not divide the sequence length of %u", layout->cp,
                      job->seq_len);
    if (layout->vpp > 1 && layout->pp == 1)
        return REFUSE(err, "--vpp %u needs a pipeline, with --pp above 1", layout->vpp);
    if ((uint64_t)layout->pp * layout->vpp > model->layers)
        return REFUSE(err, "the %u layers are too few for pp %u x vpp %u", model->layers,
                      layout->pp, layout->vpp);
    return check_experts(layout, model, err);
}

static bool check_recommender(const struct layout *layout, uint32_t chips, struct error *err) {
    if (layout->dp != chips || layout->ep > 1 || layout->vpp > 1)
        return REFUSE(err, "a recommender takes only --dp: its tables are sharded over all chips");
    return true;
}

bool layout_check(const struct layout *layout, const struct training_job *job, uint32_t chips,
                  struct error *err) {
    double used = (double)layout->dp * layout->fsdp * layout->tp * layout->pp * layout->cp;
    if (used != chips)
        return REFUSE(err,
                      "dp %u x fsdp %u x tp %u x pp %u x cp %u is %.0f chips, not the %u there are",
                      layout->dp, layout->fsdp, layout->tp, layout->pp, layout->cp, used, chips);
    bool suits_model = job->model->kind == MODEL_RECOMMENDER ? check_recommender(layout, chips, err)
                                                             : check_transformer(layout, job, err);
    return suits_model && check_batch(layout, job, err);
}

void layout_describe(const struct layout *layout, struct text *text) {
    for (enum layout_count degree = 0; degree < LAYOUT_DEGREES; degree++)
        if (layout_count(layout, degree) > 1)
            text_printf(text, "--%s %u ", counts[degree].option, layout_count(layout, degree));
    text_printf(text, "--micro-batch %u", layout->micro_batch);
    if (layout->tp > 1 && layout->sequence_parallel != SEQUENCE_PARALLEL_AUTO)
        text_printf(text, " --sequence-parallel%s",
                    layout->sequence_parallel == SEQUENCE_PARALLEL_ON ? "" : "=false");
    if (layout->recompute != RECOMPUTE_AUTO)
        text_printf(text, " --recompute %s", recompute_names[layout->recompute]);
}
