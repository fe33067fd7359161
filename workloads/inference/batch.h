/* batch.h - what a serving step asks for, the time that its operators take, and its program.
 *
 * A step passes one batch through the model: chunks of prompts, one new token for each request
 * that is decoding, or both. Its kernels and transfers run one after another, with no overlap. */
#ifndef PODSIM_WORKLOADS_INFERENCE_BATCH_H
#define PODSIM_WORKLOADS_INFERENCE_BATCH_H

#include "sim/program.h"
#include "workloads/inference/deployment.h"

enum attention_span {
    SPAN_FULL,
    SPAN_WINDOW,
    SPANS
};

/* What one batch asks for. Groups move in step, so all but `all_tokens` are the busiest group's.
 * A recommender's tokens are its samples. */
struct serving_step {
    union {
        struct {
            double tokens, all_tokens;
            double sampled; /* requests that get a token */
            double decodes;
            double decode_keys[SPANS]; /* read by all decodes together, in one layer */
            double prompt_attention_s[MAX_ATTENTION_SHAPES]; /* in one layer of each, without the
                                                                kernel's latency */
        };
        double figures[4 + SPANS + MAX_ATTENTION_SHAPES];
    };
};

_Static_assert(sizeof(struct serving_step) == sizeof((struct serving_step *)0)->figures,
               "a figure is left out");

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
    step->decode_keys[SPAN_FULL] += keys;
    step->decode_keys[SPAN_WINDOW] += keys < window ? keys : window;
}

/* Add `count` times `part` to `sum`, figure by figure. */
void serving_step_accumulate(struct serving_step *sum, const struct serving_step *part,
                             double count);

/* Add another group to a step. */
void serving_step_join(struct serving_step *step, const struct serving_step *group);

/* The tokens that a kind of row counts. */
static inline uint64_t serving_step_tokens(const struct serving_step *step, enum row_kind rows) {
    return (uint64_t)(rows == ROWS_TOKENS   ? step->tokens
                      : rows == ROWS_ROUTED ? step->all_tokens
                                            : step->sampled);
}

/* On a healthy chip. The first leaves out attention, which depends on more than the tokens; the
 * second is that of one of the deployment's `attentions`. */
double serving_operator_s(const struct deployment *deployment, const struct layer_graph *graph,
                          const struct graph_op *op, uint64_t tokens);
double serving_attention_s(const struct deployment *deployment, uint32_t index,
                           const struct serving_step *step);

/* Whether there is a forward transfer that leaves the chip. */
bool serving_sends(const struct deployment *deployment, const struct operator_transfer *transfer);

/* From a stage to the next. */
struct operator_transfer serving_handover(const struct deployment *deployment);

/* Both give a finished program, or NULL. Every replica does the same at the same time, so replicas
 * that share links slow each other. The first is one batch through all stages, and the second one
 * transfer of `tokens` on all stages at once. */
struct program *serving_step_program(const struct deployment *deployment,
                                     const struct serving_step *step, struct error *err);
struct program *serving_transfer_program(const struct deployment *deployment,
                                         const struct operator_transfer *transfer, uint64_t tokens,
                                         struct error *err);

#endif
