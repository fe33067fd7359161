/* stack.h - a serving engine: how it forms batches, what its host costs, and which kernels it has.
 *
 * Stacks are data. The presets in stacks/ are in the format that users write, where every key may
 * be left out and is then as in an ideal engine. */
#ifndef PODSIM_WORKLOADS_INFERENCE_STACK_H
#define PODSIM_WORKLOADS_INFERENCE_STACK_H

#include "hardware/system.h"

/* What the software around the chips takes. */
struct host_costs {
    double step_s, request_s; /* to plan a step: once, and for each request in it */
    double hidden;            /* the share of that which runs beside the step before */
    double launch_s;          /* for each kernel of a step that replays no recorded graph */
    double expert_launch_s;   /* more, for each layer with experts */
    double graph_tokens;      /* a step with prompts replays one only up to so many tokens */
    double front_end_s, front_end_token_s; /* to receive a request, and each token of its prompt */
    double handoff_s; /* to agree with the decode pool on a prompt's KV cache */
};

struct serving_stack {
    const char *name;

    bool prefills_first;
    double max_batch, step_tokens;
    double reserved_output; /* the share of the tokens to come for which admission leaves room */
    struct host_costs host;

    /* Kernels that write straight into their peers' memory, without the collective library. A
     * latency of 0 means that there are none. */
    double all_reduce_latency_s, all_reduce_limit_bytes, dispatch_latency_s;
    double all_reduce_Bps; /* of copying and adding, beside the time on the links; 0 is free */
    bool overlaps_experts; /* one half of a batch computes while the other's tokens travel */

    /* Against the chip's own figures. */
    double matmul_speed, tpu_decode_speed, kernel_latency;
    double expert_speed;    /* a further factor on the useful arithmetic of experts */
    double routing_latency; /* the small kernels that sort tokens by expert, and as many back */

    /* Tokens of one batch tend to choose alike: n of them touch as many experts as n to this power
     * would if they chose independently. */
    double routing_variety;
    bool pays_for_drafts; /* a drafted token takes a pass through one more layer and the logits */
};

const char **serving_stack_names(struct arena *arena, size_t *count);

/* A preset's name or a YAML file, with or without a date; NULL is the best current stack for the
 * system. The name lives in `arena`. */
bool serving_stack_load(struct arena *arena, const char *name, const struct system *system,
                        struct serving_stack *stack, struct error *err);

/* The chip as that engine's kernels drive it. */
struct chip serving_stack_chip(const struct serving_stack *stack, const struct chip *chip);

#endif
