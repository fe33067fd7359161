/* batch.h - what a serving step asks for, and the time that its operators take.
 *
 * A step passes one batch through the model: chunks of prompts, the next tokens of the requests
 * that are decoding, or both. */
#ifndef PODSIM_WORKLOADS_INFERENCE_BATCH_H
#define PODSIM_WORKLOADS_INFERENCE_BATCH_H

#include "workloads/inference/deployment.h"

/* What one batch asks for. Groups move in step, so all but `all_tokens` are the busiest group's.
 * A recommender's tokens are its samples. */
struct serving_step {
    union {
        struct {
            double tokens, all_tokens;
            double sampled;  /* tokens that need logits */
            double answered; /* requests that get a token */
            double decodes;
            double decode_keys[MAX_SPANS]; /* read by all decodes together, in one layer */
            double prompt_attention_s[MAX_ATTENTION_SHAPES]; /* in one layer of each, without the
                                                                kernel's latency */
        };
        double figures[5 + MAX_SPANS + MAX_ATTENTION_SHAPES];
    };
};

_Static_assert(sizeof(struct serving_step) == sizeof((struct serving_step *)0)->figures,
               "a figure is left out");

/* Add `chunk` tokens of a prompt, of which `cached` came before. */
void serving_step_add_prompt(struct serving_step *step, const struct deployment *deployment,
                             uint32_t cached, uint32_t chunk);

/* Add `count` decodes, each with its drafted tokens, which read `keys` of each span together. */
static inline void serving_step_add_decodes(struct serving_step *step,
                                            const struct deployment *deployment, double count,
                                            const double *keys) {
    double tokens = count * (1 + deployment->job.draft_tokens);
    step->tokens += tokens;
    step->all_tokens += tokens;
    step->sampled += tokens;
    step->answered += count;
    step->decodes += count;
    for (uint32_t span = 0; span < deployment->span_count; span++)
        step->decode_keys[span] += keys[span];
}

/* Add `count` times `part` to `sum`, figure by figure. */
static inline void serving_step_accumulate(struct serving_step *sum,
                                           const struct serving_step *part, double count) {
    for (size_t i = 0; i < COUNT_OF(sum->figures); i++)
        sum->figures[i] += count * part->figures[i];
}

/* Add another group to a step. */
static inline void serving_step_join(struct serving_step *step, const struct serving_step *group) {
    double all_tokens = step->all_tokens + group->all_tokens;
    for (size_t i = 0; i < COUNT_OF(step->figures); i++)
        step->figures[i] =
            step->figures[i] > group->figures[i] ? step->figures[i] : group->figures[i];
    step->all_tokens = all_tokens;
}

static inline bool serving_step_has_prompts(const struct serving_step *step,
                                            const struct deployment *deployment) {
    return step->tokens > step->decodes * (1 + deployment->job.draft_tokens);
}

/* One of two half-batches; of an odd count of tokens, the larger. */
struct serving_step serving_step_half(const struct serving_step *step);

/* The pass that drafts one token for each decode of `step`, through deployment_draft_types(). It
 * is empty where drafts cost nothing. */
struct serving_step serving_step_draft(const struct serving_step *step,
                                       const struct deployment *deployment);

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

#endif
