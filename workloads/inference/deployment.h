/* deployment.h - copies of a model laid out on a machine for serving, and their memory.
 *
 * A *replica* is one copy: `pp` stages, each of max(tp, ep) chips. Experts are spread over `ep`
 * chips of a stage and cut over the rest, as serving engines do. Where `ep` exceeds `tp`, a stage
 * has ep / tp *groups* of `tp` chips, each with its own requests and cache, which share the
 * experts. A recommender's replica is `tp` chips, over which its tables are sharded. */
#ifndef PODSIM_WORKLOADS_INFERENCE_DEPLOYMENT_H
#define PODSIM_WORKLOADS_INFERENCE_DEPLOYMENT_H

#include "hardware/chip.h"
#include "workloads/models/model.h"
#include "workloads/placement/placement.h"

enum serving_axis {
    SERVING_TENSOR,
    SERVING_GROUP,
    SERVING_STAGE,
    SERVING_REPLICA,
    SERVING_AXES
};

struct serving_layout {
    uint32_t tp, pp, ep; /* all 0 lets podsim choose; otherwise 0 is 1 */
};

struct serving_job {
    const struct machine *machine;
    const struct model *model;
    enum dtype dtype, kv_dtype;
    double memory_fraction;  /* of a chip's memory that weights and cache may take */
    uint64_t longest_tokens; /* a layout is chosen to hold a request of this length, if any can */
    uint64_t needed_tokens;  /* a layout must hold one of this length */
    struct serving_layout layout;
    const char *placement; /* as in workloads/placement/placement.h; may be NULL */
};

/* Sizes are those on one chip. */
struct stage {
    uint32_t first_layer, layer_count;
    double weights_bytes;
    double cache_room_bytes;                     /* negative if the weights do not fit */
    double full_token_bytes, window_token_bytes; /* of cache, over the layers of either sort */
};

struct deployment {
    struct serving_job job; /* with its layout complete */
    const struct chip *chip;
    uint32_t groups, replicas;
    struct mesh_axis axes[SERVING_AXES];
    struct stage *stages;
};

/* Fails with the nearest layout if the degrees do not divide, and with the chips that the model
 * needs if it does not fit. The stages live in `arena`. */
bool deployment_plan(struct deployment *deployment, struct arena *arena,
                     const struct serving_job *job, struct error *err);

/* The cache that a request of `tokens` in all holds on each chip of its group. */
double stage_cache_bytes(const struct deployment *deployment, const struct stage *stage,
                         uint64_t tokens);

/* How many requests of that length one group holds at once; infinite if they need no cache. */
double deployment_requests_held(const struct deployment *deployment, uint64_t tokens);

/* The stage whose cache such requests fill first. */
const struct stage *deployment_fullest_stage(const struct deployment *deployment, uint64_t tokens);

/* "--tp 8 --pp 2" */
struct short_text serving_layout_flags(struct serving_layout layout);

/* The chips that one expert is cut over. */
static inline uint32_t layout_expert_tp(struct serving_layout layout) {
    return layout.tp > layout.ep ? layout.tp / layout.ep : 1;
}

#endif
