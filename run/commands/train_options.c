/* train_options.c - from a question of `train` to its job, with the defaults and the checks. */
#include "run/commands/commands.h"

#include "base/integers.h"
#include "hardware/kernels/dtype.h"
#include "hardware/system.h"
#include "workloads/models/readers/load.h"

#include <math.h>

enum {
    DEFAULT_SEQ_LEN = 8192, /* or the model's context, if that is shorter */
    UNKNOWN_CONTEXT_SEQ_LEN = 2048,
    DEFAULT_SAMPLES_PER_CHIP = 1024,
};

/* Published runs take at most some 60 million tokens a step. */
static const double IMPLAUSIBLE_STEP_TOKENS = 1e9;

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

static void read_transformer_job(const struct question *question, struct training_job *job,
                                 struct warnings *warnings) {
    uint32_t context = job->model->transformer.context;

    if (job->seq_len == 0)
        job->seq_len = context > 0 ? min_u32(context, DEFAULT_SEQ_LEN) : UNKNOWN_CONTEXT_SEQ_LEN;
    if (context > 0 && job->seq_len > context)
        warnings_add(warnings, "--seq-len %u is past the context of %s, %u tokens", job->seq_len,
                     job->model->name, context);
    if (question->training.batch > 0 && (double)job->batch * job->seq_len > IMPLAUSIBLE_STEP_TOKENS)
        warnings_add(warnings,
                     "--batch counts sequences, so a step has %s tokens; for %s tokens a step, "
                     "give --batch %.0f",
                     format_quantity((double)job->batch * job->seq_len, UNIT_NUMBER).text,
                     scenario_text(question->scenario, "batch"),
                     ceil((double)job->batch / job->seq_len));
}

static bool check_types(const struct machine *machine, enum dtype dtype, struct warnings *warnings,
                        struct error *err) {
    const struct chip *chip = &machine->system->chip;
    if (!dtype_check(chip, DTYPE_BF16, NULL, err))
        return FAIL_INPUT(err, "%s cannot train: gradients need matmuls of 16 bits or more",
                          machine->name);
    return dtype_check(chip, dtype, warnings, err);
}

/* One micro-batch for every chip, which suits any degrees. */
static uint32_t default_batch(const struct layout *layout, const struct model *model,
                              uint32_t chips) {
    double each = layout->micro_batch;
    if (each == 0)
        each = model->kind == MODEL_RECOMMENDER ? DEFAULT_SAMPLES_PER_CHIP : 1;
    return (uint32_t)fmin(each * chips, MAX_BATCH);
}

bool question_training_job(const struct question *question, const struct machine *machine,
                           struct arena *arena, struct warnings *warnings, struct training_job *job,
                           struct error *err) {
    const struct training_question *asked = &question->training;
    *job = (struct training_job){.model = model_load(arena, asked->model, warnings, err),
                                 .dtype = asked->dtype,
                                 .batch = asked->batch,
                                 .seq_len = asked->seq_len,
                                 .lora_rank = asked->lora_rank,
                                 .naive_attention = asked->naive_attention,
                                 .placement = asked->placement};
    if (!job->model || !check_types(machine, job->dtype, warnings, err) ||
        !stack_load(arena, asked->stack, &machine->system->chip, &job->stack, err))
        return false;
    if (job->batch == 0)
        job->batch = default_batch(&question->layout.training, job->model, machine->chips);
    if (job->model->kind == MODEL_RECOMMENDER)
        return read_recommender_job(question->scenario, job, err);
    read_transformer_job(question, job, warnings);
    return true;
}
