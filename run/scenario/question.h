/* question.h - one run, as typed values: what the commands read, and what a search varies.
 *
 * A search reads a scenario once, changes copies of the question, and evaluates those. Only a run
 * that is to be shown or stored is written back as a scenario. */
#ifndef PODSIM_RUN_SCENARIO_QUESTION_H
#define PODSIM_RUN_SCENARIO_QUESTION_H

#include "run/scenario/scenario.h"
#include "topology/machine.h"
#include "workloads/inference/deployment.h"
#include "workloads/training/job.h"

/* In all of these, what is 0 or NULL was not given. */
struct training_question {
    const char *model, *stack, *placement;
    enum dtype dtype;
    uint32_t images, prediction_layers;
    uint32_t batch, seq_len, lora_rank;
    bool naive_attention;
    double expert_skew;
    double tokens; /* of the whole job */
};

/* Limits on the 99th percentile. */
struct latency_targets {
    double ttft_s, tpot_s;
};

enum batching {
    BATCHING_DEFAULT,       /* as the stack does */
    BATCHING_MIXED,         /* continuous: chunks of prompts join the steps that decode */
    BATCHING_PREFILL_FIRST, /* continuous: decoding waits while any prompt can be worked on */
    BATCHING_STATIC,        /* whole prompts at once, and no new batch until this one has ended */
};

struct serving_question {
    const char *model, *stack, *placement;
    enum dtype dtype, kv_dtype;
    double memory_fraction, expert_skew;
    uint32_t prefill_chips;
    struct serving_layout prefill_layout;
    uint32_t draft_tokens;
    double accepted_tokens;

    /* The load: a log, open arrivals at a rate, or a closed loop of clients. */
    const char *log;
    double speedup, rate_per_s, burstiness;
    size_t concurrency, count;
    uint32_t input_tokens, output_tokens, query_samples, block_tokens;
    double length_spread;
    double prefix_hit; /* NAN if not given */
    struct latency_targets targets;
    bool seeks_headroom; /* choose the layout that carries most, whatever the rate is */

    enum batching batching;
    uint32_t max_batch, step_tokens;
    double step_overhead_s; /* NAN if not given */
};

union parallelism {
    struct layout training;
    struct serving_layout serving;
};

/* In the order of --effort. */
enum search_effort {
    EFFORT_QUICK,
    EFFORT_NORMAL,
    EFFORT_FULL
};

/* All that podsim settles in a run where it is not given. Plain data. */
struct run_choice {
    union parallelism layout;
    uint32_t batch; /* in training */
    uint32_t max_batch, step_tokens,
        prefill_chips; /* in serving; 0 is as the stack has it, or none */
    struct serving_layout prefill_layout;
};

/* Of the candidates for a run_choice. */
struct search_tally {
    uint32_t simulated;
    uint32_t unsettled; /* neither simulated nor ruled out by a bound */
    bool had_choice;
    double figure; /* the best that was simulated (run/search/contest.h), or 0 */
};

struct question {
    /* Gives the command, and the options that have no member here. It holds the texts. */
    const struct scenario *scenario;
    struct machine_request machine;
    union parallelism layout;
    union {
        struct training_question training;
        struct serving_question serving;
    };
    enum search_effort effort;
    bool metrics_only; /* --sample and --timeline are passed over, and the highest rate at a load */
};

/* It points into the scenario. */
struct question question_read(const struct scenario *scenario);

/* Leave nothing to be chosen. A question of a command that chooses nothing stays as it is. */
void question_settle(struct question *question, const struct run_choice *choice);

/* A copy of a settled question's scenario with its system, slices and choice. NULL on failure. */
struct scenario *question_write(const struct question *question, struct error *err);

/* From --system, --set, --slices, --fault, --jitter and --seed. It points into the scenario. */
struct machine_request scenario_machine_request(const struct scenario *scenario);

static inline bool serving_has_load(const struct serving_question *serving) {
    return serving->log || serving->rate_per_s > 0 || serving->concurrency > 0;
}

static inline bool serving_has_targets(const struct serving_question *serving) {
    return serving->targets.ttft_s > 0 || serving->targets.tpot_s > 0;
}

#endif
