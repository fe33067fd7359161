/* policy.h - how the serving software forms batches, and what it costs by itself. */
#ifndef PODSIM_RUN_SERVING_POLICY_H
#define PODSIM_RUN_SERVING_POLICY_H

#include "hardware/chip.h"
#include "run/scenario/question.h"

/* Limits are for each group of the deployment. */
struct batching_policy {
    enum batching batching;
    uint32_t max_batch;   /* requests in one batch */
    uint32_t step_tokens; /* in one continuous step, prompts and decodes together */

    /* The host's work between steps, during which the chips wait. */
    double step_overhead_s;
    double prompt_overhead_s; /* more for a step with prompts, which replays no recorded graph */
};

/* That of the software which is usual on such a chip, with the limits left at 0. */
struct batching_policy usual_policy(const struct chip *chip, const struct model *model);

#endif
