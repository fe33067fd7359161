#include "run/scenario/question.h"

#include "workloads/models/precision.h"

#include <math.h>

static uint32_t option_count(const struct scenario *scenario, const char *name) {
    return (uint32_t)scenario_whole(scenario, name);
}

static enum dtype read_dtype(const struct scenario *scenario, const char *name, enum dtype dtype) {
    struct error ignored; /* the option's choices are all known */
    if (scenario_has(scenario, name))
        dtype_parse(scenario_text(scenario, name), &dtype, &ignored);
    return dtype;
}

struct machine_request scenario_machine_request(const struct scenario *scenario) {
    struct machine_request request = {.system = scenario_text(scenario, "system"),
                                      .slices = (uint32_t)scenario_whole(scenario, "slices"),
                                      .sites = (uint32_t)scenario_whole(scenario, "sites"),
                                      .jitter = scenario_number(scenario, "jitter"),
                                      .seed = scenario_whole(scenario, "seed")};
    request.overrides = scenario_texts(scenario, "set", &request.override_count);
    request.faults = scenario_texts(scenario, "fault", &request.fault_count);
    return request;
}

static enum layout_switch read_switch(const struct scenario *scenario, const char *name) {
    if (!scenario_has(scenario, name))
        return SWITCH_AUTO;
    return scenario_switch(scenario, name) ? SWITCH_ON : SWITCH_OFF;
}

static struct layout read_layout(const struct scenario *scenario) {
    struct layout layout = {
        .sequence_parallel = read_switch(scenario, "sequence-parallel"),
        .shard_optimizer = read_switch(scenario, "shard-optimizer"),
        .schedule = (enum schedule_kind)scenario_choice(scenario, "schedule"),
        .schedule_is_open = !scenario_has(scenario, "schedule"),
        .recompute = (enum recompute)scenario_choice(scenario, "recompute"),
        .recomputed_layers = option_count(scenario, "recompute-layers"),
    };
    for (enum layout_count which = 0; which < LAYOUT_COUNTS; which++)
        layout.counts[which] = option_count(scenario, layout_options[which]);
    if (scenario_has(scenario, "recompute-layers") && layout.recomputed_layers == 0)
        layout.recompute = RECOMPUTE_NONE;
    else if (layout.recomputed_layers > 0 && layout.recompute == RECOMPUTE_AUTO)
        layout.recompute = RECOMPUTE_FULL;
    return layout;
}

static void read_training(const struct scenario *scenario, struct question *question) {
    question->layout.training = read_layout(scenario);
    question->training = (struct training_question){
        .model = scenario_text(scenario, "model"),
        .stack = scenario_text(scenario, "stack"),
        .placement = scenario_text(scenario, "placement"),
        .dtype = read_dtype(scenario, "dtype", DTYPE_BF16),
        .batch = option_count(scenario, "batch"),
        .seq_len = option_count(scenario, "seq-len"),
        .images = option_count(scenario, "images"),
        .prediction_layers = option_count(scenario, "mtp-layers"),
        .lora_rank = option_count(scenario, "lora-rank"),
        .naive_attention = scenario_is(scenario, "attention", "naive"),
        .expert_skew = scenario_number(scenario, "expert-skew"),
        .tokens = scenario_number(scenario, "tokens"),
    };
}

static enum batching read_batching(const struct scenario *scenario) {
    if (scenario_is(scenario, "batching", "static"))
        return BATCHING_STATIC;
    if (!scenario_has(scenario, "prefill"))
        return BATCHING_DEFAULT;
    return scenario_is(scenario, "prefill", "first") ? BATCHING_PREFILL_FIRST : BATCHING_MIXED;
}

static void read_serving(const struct scenario *scenario, struct question *question) {
    question->layout.serving = (struct serving_layout){.tp = option_count(scenario, "tp"),
                                                       .pp = option_count(scenario, "pp"),
                                                       .ep = option_count(scenario, "ep")};
    question->serving = (struct serving_question){
        .model = scenario_text(scenario, "model"),
        .placement = scenario_text(scenario, "placement"),
        .dtype = read_dtype(scenario, "dtype", DTYPE_UNSTATED),
        .kv_dtype = read_dtype(scenario, "kv-dtype", DTYPE_UNSTATED),
        .memory_fraction = scenario_number(scenario, "memory-fraction"),
        .stack = scenario_text(scenario, "stack"),
        .expert_skew = scenario_number(scenario, "expert-skew"),
        .prefill_chips = option_count(scenario, "prefill-chips"),
        .prefill_layout = {.tp = option_count(scenario, "prefill-tp"),
                           .ep = option_count(scenario, "prefill-ep")},
        .draft_tokens = option_count(scenario, "draft-tokens"),
        .accepted_tokens = scenario_number(scenario, "accepted-tokens"),
        .block_tokens = option_count(scenario, "block-tokens"),
        .length_spread = scenario_number(scenario, "length-spread"),
        .prefix_hit =
            scenario_has(scenario, "prefix-hit") ? scenario_number(scenario, "prefix-hit") : NAN,
        .log = scenario_text(scenario, "requests"),
        .speedup = scenario_number(scenario, "speedup"),
        .rate_per_s = scenario_number(scenario, "rate"),
        .burstiness = scenario_number(scenario, "burstiness"),
        .concurrency = scenario_whole(scenario, "concurrency"),
        .count = scenario_whole(scenario, "count"),
        .input_tokens = option_count(scenario, "input-len"),
        .output_tokens = option_count(scenario, "output-len"),
        .query_samples = option_count(scenario, "query-size"),
        .targets = {scenario_number(scenario, "ttft"), scenario_number(scenario, "tpot")},
        .batching = read_batching(scenario),
        .max_batch = option_count(scenario, "max-batch"),
        .step_tokens = option_count(scenario, "step-tokens"),
        .step_overhead_s = scenario_has(scenario, "step-overhead")
                               ? scenario_number(scenario, "step-overhead")
                               : NAN,
    };
}

struct question question_read(const struct scenario *scenario) {
    struct question question = {scenario, scenario_machine_request(scenario)};
    if (scenario_command_id(scenario) == COMMAND_TRAIN)
        read_training(scenario, &question);
    else if (scenario_command_id(scenario) == COMMAND_INFER)
        read_serving(scenario, &question);
    else
        return question;
    question.effort = (enum search_effort)scenario_choice(scenario, "effort");
    return question;
}

void question_settle(struct question *question, const struct run_choice *choice) {
    question->layout = choice->layout;
    if (scenario_command_id(question->scenario) == COMMAND_TRAIN) {
        question->training.batch = choice->batch;
    } else if (scenario_command_id(question->scenario) == COMMAND_INFER) {
        question->serving.max_batch = choice->max_batch;
        question->serving.step_tokens = choice->step_tokens;
        question->serving.prefill_chips = choice->prefill_chips;
        question->serving.prefill_layout = choice->prefill_layout;
    }
}

static bool write_layout(struct scenario *scenario, const struct layout *layout,
                         struct error *err) {
    for (enum layout_count which = 0; which < LAYOUT_COUNTS; which++) {
        bool implied =
            which == COUNT_ETP && layout->etp == layout->tp && !scenario_has(scenario, "etp");
        if (!implied &&
            !scenario_set_number(scenario, layout_options[which], layout->counts[which], err))
            return false;
    }
    bool usual_schedule = layout->schedule == SCHEDULE_1F1B && !scenario_has(scenario, "schedule");
    const char *sequence_parallel = layout->sequence_parallel == SWITCH_ON ? "true" : "false";
    return scenario_set(scenario, "recompute", recompute_names[layout->recompute], err) &&
           (usual_schedule ||
            scenario_set(scenario, "schedule", schedule_names[layout->schedule], err)) &&
           (layout->recomputed_layers == 0 ||
            scenario_set_number(scenario, "recompute-layers", layout->recomputed_layers, err)) &&
           (layout->axis_order == 0 ||
            scenario_set(scenario, "placement", axis_orders[layout->axis_order], err)) &&
           (layout->tp == 1 || scenario_set(scenario, "sequence-parallel", sequence_parallel, err));
}

static bool write_above_one(struct scenario *scenario, const char *name, uint32_t count,
                            struct error *err) {
    return count <= 1 || scenario_set_number(scenario, name, count, err);
}

static bool write_given(struct scenario *scenario, const char *name, uint32_t count,
                        struct error *err) {
    return count == 0 || scenario_set_number(scenario, name, count, err);
}

static bool write_serving(struct scenario *scenario, const struct question *question,
                          struct error *err) {
    const struct serving_layout *layout = &question->layout.serving;
    const struct serving_question *serving = &question->serving;
    return write_given(scenario, "tp", layout->tp, err) &&
           write_above_one(scenario, "pp", layout->pp, err) &&
           write_above_one(scenario, "ep", layout->ep, err) &&
           write_given(scenario, "max-batch", serving->max_batch, err) &&
           write_given(scenario, "step-tokens", serving->step_tokens, err) &&
           write_given(scenario, "prefill-chips", serving->prefill_chips, err) &&
           write_given(scenario, "prefill-tp", serving->prefill_layout.tp, err) &&
           write_above_one(scenario, "prefill-ep", serving->prefill_layout.ep, err);
}

struct scenario *question_write(const struct question *question, struct error *err) {
    struct scenario *scenario = scenario_copy(question->scenario);
    bool ok = scenario_set(scenario, "system", question->machine.system, err) &&
              write_above_one(scenario, "slices", question->machine.slices, err);
    if (ok && scenario_command_id(scenario) == COMMAND_TRAIN)
        ok = write_given(scenario, "batch", question->training.batch, err) &&
             write_layout(scenario, &question->layout.training, err);
    else if (ok && scenario_command_id(scenario) == COMMAND_INFER)
        ok = write_serving(scenario, question, err);
    if (ok)
        return scenario;
    scenario_free(scenario);
    return NULL;
}
