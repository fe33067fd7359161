/* train.c - the `train` command: settle the job, choose a layout, simulate one step, and report it.
 */

#include "base/integers.h"
#include "hardware/kernels/dtype.h"
#include "hardware/system.h"
#include "run/accuracy/expected_error.h"
#include "run/commands/commands.h"
#include "run/search/training.h"
#include "run/simulate/simulate.h"
#include "workloads/models/readers/load.h"
#include "workloads/models/readers/uses.h"
#include "workloads/training/mesh.h"
#include "workloads/training/step.h"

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
        {"recompute-layers", scenario_has(scenario, "recompute-layers")},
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
        job->seq_len = job->model->transformer.sample_tokens;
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

/* Small images come so many together that a chip has about the tokens of a usual sequence. */
static uint32_t default_micro_batch(const struct model *model) {
    uint32_t tokens = model->transformer.sample_tokens;
    if (model->kind == MODEL_RECOMMENDER)
        return DEFAULT_SAMPLES_PER_CHIP;
    return tokens ? 1U << floor_log2(max_u32(DEFAULT_SEQ_LEN / tokens, 1)) : 1;
}

/* One micro-batch for every chip, which suits any degrees. */
static uint32_t default_batch(const struct layout *layout, const struct model *model,
                              uint32_t chips) {
    double each = layout->micro_batch;
    if (each == 0)
        each = default_micro_batch(model);
    if (layout->schedule == SCHEDULE_DUALPIPE) /* it needs two for each stage */
        each *= 2;
    return (uint32_t)fmin(each * chips, MAX_BATCH);
}

bool question_training_job(const struct question *question, const struct machine *machine,
                           struct arena *arena, struct warnings *warnings, struct training_job *job,
                           struct error *err) {
    const struct training_question *asked = &question->training;
    *job = (struct training_job){
        .model = model_as_trained(arena, model_load(arena, asked->model, warnings, err),
                                  asked->images, asked->prediction_layers, err),
        .dtype = asked->dtype,
        .batch = asked->batch,
        .seq_len = asked->seq_len,
        .lora_rank = asked->lora_rank,
        .naive_attention = asked->naive_attention,
        .expert_skew = asked->expert_skew,
        .node_chips = machine->system->node.chips,
        .placement = asked->placement};
    if (!job->model || !model_check_skew(job->model, job->expert_skew, err) ||
        !check_types(machine, job->dtype, warnings, err) ||
        !stack_load(arena, asked->stack, &machine->system->chip, &job->stack, err))
        return false;
    if (question->layout.training.recomputed_layers > 0 &&
        question->layout.training.recompute == RECOMPUTE_NONE)
        return FAIL_INPUT(err, "--recompute-layers needs --recompute full or selective, not none");
    if (job->batch == 0)
        job->batch = default_batch(&question->layout.training, job->model, machine->chips);
    if (job->model->kind == MODEL_RECOMMENDER) {
        /* Its dense layers are small, and TorchRec and HugeCTR all-reduce their gradients. */
        job->stack.shards_optimizer = false;
        return read_recommender_job(question->scenario, job, err);
    }
    read_transformer_job(question, job, warnings);
    return true;
}

/* The best layout that fits once what was given is let go: first all but its degrees, then those
 * too. */
static bool find_fitting(const struct training_job *job, const struct machine *machine,
                         const struct layout *given, struct candidate *choice) {
    struct layout same_degrees = *given;
    same_degrees.micro_batch = 0;
    same_degrees.recompute = RECOMPUTE_AUTO;
    same_degrees.recomputed_layers = 0;
    same_degrees.sequence_parallel = SWITCH_ON;
    same_degrees.shard_optimizer = SWITCH_AUTO;
    same_degrees.schedule = SCHEDULE_1F1B;
    struct error ignored;
    if (layout_has_degrees(given) &&
        training_best_estimate(job, machine, &same_degrees, choice, &ignored) &&
        choice->footprint.fits)
        return true;
    return training_best_estimate(job, machine, &(struct layout){0}, choice, &ignored) &&
           choice->footprint.fits;
}

static const char *other_ways_to_fit(const struct training_job *job) {
    if (job->model->kind == MODEL_RECOMMENDER)
        return " or a smaller --batch";
    return job->lora_rank > 0 ? " or a shorter --seq-len" : ", a shorter --seq-len or --lora-rank";
}

static void warn_of_overflow(const struct training_job *job, const struct machine *machine,
                             const struct layout *given, struct candidate choice,
                             struct warnings *warnings) {
    double capacity_bytes = (double)machine->system->chip.hbm_capacity_bytes;
    struct text message = {0};
    text_printf(&message, "the layout does not fit in memory: it needs %s a chip, of %s; ",
                format_quantity(choice.footprint.total_bytes, UNIT_BYTES).text,
                format_quantity(capacity_bytes, UNIT_BYTES).text);
    if (find_fitting(job, machine, given, &choice)) {
        text_add(&message, "it would with ");
        layout_describe(&choice.layout, &job->stack, &message);
        text_add(&message, choice.footprint.offloaded_bytes > 0 ? ", by offloading" : "");
    } else {
        text_printf(&message, "none does on %s, so use more chips (about %.0f)%s", machine->name,
                    ceil(machine->chips * choice.footprint.total_bytes / capacity_bytes),
                    other_ways_to_fit(job));
    }
    warnings_add(warnings, "%s", text_string(&message));
    text_free(&message);
}

static json_t *layout_json(const struct training_job *job, const struct layout *layout) {
    json_t *object = json_object();
    for (enum layout_count degree = 0; degree < LAYOUT_DEGREES; degree++)
        json_object_set_new(object, layout_options[degree], whole_to_json(layout->counts[degree]));
    json_object_set_new(object, "micro_batch", whole_to_json(layout->micro_batch));
    json_object_set_new(object, "micro_batches", whole_to_json(layout_micro_batches(layout, job)));
    json_object_set_new(object, "sequence_parallel",
                        json_boolean(layout->tp > 1 && layout->sequence_parallel == SWITCH_ON));
    json_object_set_new(object, "recompute", text_to_json(recompute_names[layout->recompute]));
    json_object_set_new(object, "shard_optimizer",
                        json_boolean(layout->shard_optimizer == SWITCH_ON));
    json_object_set_new(object, "schedule", text_to_json(schedule_names[layout->schedule]));
    if (layout->recomputed_layers > 0)
        json_object_set_new(object, "recompute_layers", whole_to_json(layout->recomputed_layers));
    return object;
}

static void report_layout(struct result *result, const struct training_job *job,
                          const struct layout *layout) {
    result_set_json(result, "layout", layout_json(job, layout));
    struct text text = {0};
    layout_describe(layout, &job->stack, &text);
    result_set_text(result, "layout_options", text_string(&text));

    struct mesh mesh;
    struct error ignored;
    text_truncate(&text, 0);
    if (mesh_place(&mesh, job, result->machine, layout, &ignored))
        placement_describe(result->machine, mesh.axes, MESH_AXES, &text);
    result_set_text(result, "placement", text_string(&text));
    text_free(&text);
}

/* Exact as far as a double is, and a real beyond that. */
static json_t *bytes_json(double bytes) {
    return bytes < 0x1p53 ? whole_to_json((uint64_t)bytes) : number_to_json(bytes);
}

static void report_memory(struct result *result, const struct training_footprint *footprint) {
    result_set_json(result, "memory_bytes", bytes_json(footprint->total_bytes));
    result_set_flag(result, "fits", footprint->fits);
    result_set_json(result, "memory",
                    json_pack("{so so so so so so}", "weights_bytes",
                              bytes_json(footprint->weights_bytes), "gradients_bytes",
                              bytes_json(footprint->gradients_bytes), "optimizer_bytes",
                              bytes_json(footprint->optimizer_bytes), "activations_bytes",
                              bytes_json(footprint->activations_bytes), "runtime_bytes",
                              bytes_json(footprint->runtime_bytes), "capacity_bytes",
                              whole_to_json(result->machine->system->chip.hbm_capacity_bytes)));
    if (footprint->offloaded_bytes > 0)
        result_set_json(result, "offloaded_bytes", bytes_json(footprint->offloaded_bytes));
}

/* Means over chips, by collective and parallel axis. */
static void report_traffic(struct result *result) {
    json_t *rows = json_array();
    double chips = result->machine->chips;
    for (uint32_t label = 0; label < program_label_count(result->program); label++) {
        const struct label_stats *stats = run_label_stats(result->run, label);
        if (stats->sent_bytes > 0)
            json_array_append_new(rows,
                                  json_pack("{ss ss sf sf sf}", "axis",
                                            program_label_group(result->program, label), "op",
                                            program_label_name(result->program, label), "count",
                                            (double)stats->count / chips, "sent_bytes",
                                            (double)stats->sent_bytes / chips, "time_s",
                                            (double)stats->duration_ps / PS_PER_S / chips));
    }
    result_set_json(result, "traffic", rows);
}

static void report_step(struct result *result, const struct training_job *job, double tokens) {
    const struct run_totals *totals = run_totals(result->run);
    double step_s = s_from_ps(totals->time_ps), step_tokens = (double)job->batch * job->seq_len;
    double peak_flops_per_s =
        result->machine->chips * chip_peak_flops_per_s(&result->machine->system->chip, job->dtype);
    result_set_text(result, "model", job->model->name);
    likeness_note_model(result, job->model);
    result_set_text(result, "stack", job->stack.name);
    result_set_text(result, "dtype", dtype_names[job->dtype]);
    result_set_whole(result, "batch", job->batch);
    if (job->model->kind == MODEL_RECOMMENDER)
        result_set_number(result, "samples_per_s", step_tokens / step_s);
    else
        result_set_whole(result, "seq_len", job->seq_len);
    result->metrics.tokens_per_s = step_tokens / step_s;
    result_set_number(result, "tokens_per_s", result->metrics.tokens_per_s);
    result_set_number(result, "mfu", training_flops(job) / step_s / peak_flops_per_s);
    result_set_number(result, "compute_s", totals->compute_s);
    result_set_number(result, "exposed_comm_s", totals->exposed_comm_s);
    result_set_number(result, "bubble_s", totals->idle_s);
    if (tokens > 0) {
        double steps = ceil(tokens / step_tokens);
        result_set_whole(result, "steps", (uint64_t)steps);
        result->metrics.job_s = steps * step_s;
        result_set_number(result, "total_s", result->metrics.job_s);
    }
}

static bool choose_layout(const struct session *session, const struct question *question,
                          const struct training_job *job, struct result *result,
                          struct candidate *choice, struct error *err) {
    const struct machine *machine = result->machine;
    const struct layout *given = &question->layout.training;
    if (!training_choose(session, question, job, machine, choice, &result->metrics.tally, err))
        return false;
    result->metrics.choice = (struct run_choice){{choice->layout}, job->batch};
    if (!choice->footprint.fits && session->warnings)
        warn_of_overflow(job, machine, given, *choice, session->warnings);
    if (choice->footprint.offloaded_bytes > 0)
        warnings_add(session->warnings,
                     "the layout fits only with %s a chip of activations in the host's memory, "
                     "which cross PCIe both ways",
                     format_quantity(choice->footprint.offloaded_bytes, UNIT_BYTES).text);
    return true;
}

static bool train(struct session *session, const struct question *question, struct result *result,
                  struct arena *arena, struct error *err) {
    const struct machine *machine = result->machine;
    struct layout given = question->layout.training;
    struct training_job job;
    if (!question_training_job(question, machine, arena, session->warnings, &job, err))
        return false;

    /* A search over all degrees takes about as long as a folded step, and any other no time. */
    size_t searches = !layout_has_degrees(&given);
    struct session searching = session_parts(session, 0, searches, searches + 1);
    struct session running = session_part(session, searches, searches + 1);
    struct candidate choice;
    struct program *program = NULL;
    if (choose_layout(&searching, question, &job, result, &choice, err))
        program = training_program(&job, machine, &choice.layout, err);
    if (!session_agree(session, program, err) || !program) {
        program_free(program);
        return false;
    }
    if (!simulate(&running, result, program, err))
        return false;
    report_step(result, &job, question->training.tokens);
    report_memory(result, &choice.footprint);
    report_layout(result, &job, &choice.layout);
    report_traffic(result);
    return true;
}

bool evaluate_train(struct session *session, const struct question *question, struct result *result,
                    struct error *err) {

    struct arena arena = {0};
    bool done = build_machine(session, question, result, err) &&
                train(session, question, result, &arena, err);
    arena_free(&arena);
    return done;
}
