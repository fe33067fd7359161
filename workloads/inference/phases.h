/* phases.h - a serving step as a sequence of phases, each computing or communicating.
 *
 * A step passes one batch through the model: chunks of prompts, one new token for each request
 * that is decoding, or both. Its phases run one after another, with no overlap. */
#ifndef PODSIM_WORKLOADS_INFERENCE_PHASES_H
#define PODSIM_WORKLOADS_INFERENCE_PHASES_H

#include "workloads/inference/deployment.h"

enum phase {
    /* Computing; the time depends on phase_tokens() alone. */
    PHASE_PROJECTIONS, /* those of attention, with both norms */
    PHASE_MLP,
    PHASE_SHARED_MLP, /* the router and the shared experts */
    PHASE_EXPERTS,
    PHASE_LOGITS,
    PHASE_LOOKUP,
    PHASE_DENSE_LAYERS,

    /* Computing; the time depends on the contexts. */
    PHASE_FULL_ATTENTION,
    PHASE_WINDOW_ATTENTION,

    /* Communicating; the size depends on phase_tokens() alone. */
    PHASE_TENSOR_SUM,
    PHASE_EXPERT_EXCHANGE,
    PHASE_LOGITS_GATHER,
    PHASE_POOLED_EXCHANGE,
    PHASE_HANDOVER, /* to the next stage */

    PHASE_COUNT,
    FIRST_ATTENTION_PHASE = PHASE_FULL_ATTENTION,
    FIRST_TRANSFER_PHASE = PHASE_TENSOR_SUM,
};

enum reach {
    REACH_FULL,
    REACH_WINDOW,
    REACHES
};

/* What one batch asks for. Groups move in step, so all but `all_tokens` are the busiest group's.
 * A recommender's tokens are its samples. */
struct serving_step {
    double tokens, all_tokens;
    double sampled; /* requests that get a token */
    double decodes;
    double decode_keys[REACHES];        /* read by all decodes together, in one layer */
    double prompt_attention_s[REACHES]; /* in one layer, without the kernel's latency */
};

/* Add `chunk` tokens of a prompt, of which `cached` came before. */
void serving_step_add_prompt(struct serving_step *step, const struct deployment *deployment,
                             uint32_t cached, uint32_t chunk);

/* Add one decode, whose new token makes the context `keys` long. */
static inline void serving_step_add_decode(struct serving_step *step, uint32_t keys,
                                           uint32_t window) {
    step->tokens++;
    step->all_tokens++;
    step->sampled++;
    step->decodes++;
    step->decode_keys[REACH_FULL] += keys;
    step->decode_keys[REACH_WINDOW] += keys < window ? keys : window;
}

/* Add `count` times `part` to `sum`, figure by figure. */
void serving_step_accumulate(struct serving_step *sum, const struct serving_step *part,
                             double count);

/* Add another group to a step. */
void serving_step_join(struct serving_step *step, const struct serving_step *group);

/* Call `visit` for each phase of a stage in turn. Transfers within one chip are left out. */
void stage_each_phase(const struct deployment *deployment, uint32_t stage,
                      void (*visit)(void *context, enum phase phase), void *context);

uint64_t phase_tokens(const struct serving_step *step, enum phase phase);

/* On a healthy chip. */
double phase_compute_s(const struct deployment *deployment, enum phase phase,
                       const struct serving_step *step);

#endif
