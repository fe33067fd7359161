#include "run/serving/policy.h"

/* GPUs follow vLLM and TensorRT-LLM, TPUs SGLang-JAX. The overheads are fitted to
 * measurements/serving.csv. */
static const struct batching_policy policies[] = {
    [CHIP_IDEAL] = {BATCHING_MIXED},
    [CHIP_SYSTOLIC] = {BATCHING_PREFILL_FIRST, .step_overhead_s = 1e-3},
    [CHIP_GPU] = {BATCHING_MIXED, .step_overhead_s = 1e-3, .prompt_overhead_s = 2.5e-3},
};

/* Assumed: a recommender's server has no KV cache to manage and no tokens to sample. */
static const double RECOMMENDER_STEP_OVERHEAD_S = 100e-6;

struct batching_policy usual_policy(const struct chip *chip, const struct model *model) {
    if (model->kind == MODEL_RECOMMENDER && chip->kind != CHIP_IDEAL)
        return (struct batching_policy){BATCHING_MIXED,
                                        .step_overhead_s = RECOMMENDER_STEP_OVERHEAD_S};
    return policies[chip->kind];
}
