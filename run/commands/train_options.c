/* train_options.c - between the options of `train` and a job with its layout; see train.h. */
#include "run/commands/train.h"

#include "base/integers.h"
#include "hardware/kernels/dtype.h"
#include "hardware/system.h"

#include <math.h>

enum {
    DEFAULT_SEQ_LEN = 8192, /* or the model's context, if that is shorter */
    UNKNOWN_CONTEXT_SEQ_LEN = 2048,
    DEFAULT_SAMPLES_PER_CHIP = 1024,
};

/* Published runs take at most some 60 million tokens a step. */
static const double IMPLAUSIBLE_STEP_TOKENS = 1e9;

static uint32_t option_count(const struct scenario *scenario, const char *name) {
    return (uint32_t)scenario_whole(scenario, name);
}

struct layout scenario_layout_wish(const struct scenario *scenario) {
    struct layout wish = {.recompute = (enum recompute)scenario_choice(scenario, "recompute")};
    for (enum layout_count which = 0; which < LAYOUT_COUNTS; which++)
        layout_set_count(&wish, which, option_count(scenario, layout_count_option(which)));
    if (scenario_has(scenario, "sequence-parallel"))
        wish.sequence_parallel = scenario_switch(scenario, "sequence-parallel")
                                     ? SEQUENCE_PARALLEL_ON
                                     : SEQUENCE_PARALLEL_OFF;
    return wish;
}

bool scenario_set_layout(struct scenario *scenario, const struct layout *layout,
                         struct error *err) {
    for (enum layout_count which = 0; which < LAYOUT_COUNTS; which++)
        if (!scenario_set_number(scenario, layout_count_option(which), layout_count(layout, which),
                                 err))
            return false;
    const char *sequence_parallel =
        layout->sequence_parallel == SEQUENCE_PARALLEL_ON ? "true" : "false";
    return scenario_set(scenario, "recompute", recompute_names[layout->recompute], err) &&
           (layout->tp == 1 || scenario_set(scenario, "sequence-parallel", sequence_parallel, err));
}

static bool read_recommender_job(const struct scenario *scenario, struct training_job *job,
                                 struct error *err) {
    const struct {
        const char *name;
        bool asked;
    } refused[] = {
        {"seq-len", scenario_has(scenario, "seq-len")},
        {"lora-rank", scenario_has(scenario, "lora-rank")},
        {"attention", scenario_has(scenario, "attention")},
        {"sequence-parallel", scenario_switch(scenario, "sequence-parallel")},
        {"recompute", scenario_choice(scenario, "recompute") > RECOMPUTE_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (refused[i].asked)
            return FAIL_INPUT(err,
                              "--%s is for transformers, and %s is a recommender; leave it out",
                              refused[i].name, job->model->name);
    job->seq_len = 1;
    return true;
}

static void read_transformer_job(const struct scenario *scenario, struct training_job *job,
                                 struct warnings *warnings) {
    uint32_t context = job->model->transformer.context;
    job->naive_attention = scenario_is(scenario, "attention", "naive");
    job->lora_rank = option_count(scenario, "lora-rank");
    job->seq_len = option_count(scenario, "seq-len");
    if (job->seq_len == 0)
        job->seq_len = context > 0 ? min_u32(context, DEFAULT_SEQ_LEN) : UNKNOWN_CONTEXT_SEQ_LEN;
    if (context > 0 && job->seq_len > context)
        warnings_add(warnings, "--seq-len %u is past the context of %s, %u tokens", job->seq_len,
                     job->model->name, context);
    if (scenario_has(scenario, "batch") &&
        (double)job->batch * job->seq_len > IMPLAUSIBLE_STEP_TOKENS)
        warnings_add(warnings,
                     "--batch counts sequences, so a step has %s tokens; for %s tokens a step, "
                     "give --batch %.0f",
                     format_quantity((double)job->batch * job->seq_len, UNIT_NUMBER).text,
                     scenario_text(scenario, "batch"), ceil((double)job->batch / job->seq_len));
}

static bool check_types(const struct machine *machine, enum dtype dtype, struct warnings *warnings,
                        struct error *err) {
    const struct chip *chip = &machine->system->chip;
    if (!dtype_check(chip, DTYPE_BF16, NULL, err))
        return FAIL_INPUT(err, "%s cannot train: gradients need multiplies of 16 bits or more",
                          machine->name);
    return dtype_check(chip, dtype, warnings, err);
}

/* One micro-batch for every chip, which suits any degrees. */
static uint32_t default_batch(const struct scenario *scenario, const struct model *model,
                              uint32_t chips) {
    double each = option_count(scenario, "micro-batch");
    if (each == 0)
        each = model->kind == MODEL_RECOMMENDER ? DEFAULT_SAMPLES_PER_CHIP : 1;
    return (uint32_t)fmin(each * chips, MAX_BATCH);
}

bool scenario_training_job(const struct scenario *scenario, const struct machine *machine,
                           struct arena *arena, struct warnings *warnings, struct training_job *job,
                           struct error *err) {
    const struct chip *chip = &machine->system->chip;
    *job = (struct training_job){
        .model = model_load(arena, scenario_text(scenario, "model"), warnings, err),
        .batch = option_count(scenario, "batch"),
        .placement = scenario_text(scenario, "placement"),
    };
    if (!job->model || !dtype_parse(scenario_text(scenario, "dtype"), &job->dtype, err) ||
        !check_types(machine, job->dtype, warnings, err) ||
        !stack_load(arena, scenario_text(scenario, "stack"), chip, &job->stack, err))
        return false;
    if (job->batch == 0)
        job->batch = default_batch(scenario, job->model, machine->chips);
    if (job->model->kind == MODEL_RECOMMENDER)
        return read_recommender_job(scenario, job, err);
    read_transformer_job(scenario, job, warnings);
    return true;
}
