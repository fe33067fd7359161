/* deployment.h - copies of a model laid out on a machine for serving, and their memory.
 *
 * A *replica* is one copy: `pp` stages, each of max(tp, ep) chips. Experts are spread over `ep`
 * chips of a stage and split over the rest, as serving engines do. Where `ep` exceeds `tp`, a stage
 * has ep / tp *groups* of `tp` chips, each with its own requests and KV cache, which share the
 * experts. A recommender's replica is `tp` chips, over which its tables are sharded. */
#ifndef PODSIM_WORKLOADS_INFERENCE_DEPLOYMENT_H
#define PODSIM_WORKLOADS_INFERENCE_DEPLOYMENT_H

#include "workloads/models/graph.h"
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
    double memory_fraction;  /* of a chip's memory that weights and KV cache may take */
    uint64_t longest_tokens; /* a layout is chosen to hold a request of this length, if any can */
    uint64_t needed_tokens;  /* a layout must hold one of this length */
    struct serving_layout layout;
    const char *placement;             /* as in workloads/placement/placement.h; may be NULL */
    const struct precision *precision; /* of each part; NULL is `dtype` throughout */
};

/* Sizes are those on one chip. */
struct serving_stage {
    uint32_t first, end; /* positions of layers */
    struct layer_counts layers;
    double weights_bytes;
    double cache_room_bytes; /* negative if the weights do not fit */
    double token_bytes;      /* of KV cache, in the blocks that keep every token */
    uint32_t window_count;
    struct cache_window {
        double tokens, token_bytes;
    } * windows; /* likewise, for each window that any block has */
};

enum {
    MAX_ATTENTION_SHAPES = 4
};

struct deployment {
    struct serving_job job; /* with its layout complete */
    const struct chip *chip;
    uint32_t groups, replicas;
    struct mesh_axis axes[SERVING_AXES];
    const struct layer_graph *graphs; /* by type of layer */
    const struct serving_stage *stages;
    uint32_t attention_count;
    const struct kernel_call *attentions[MAX_ATTENTION_SHAPES]; /* one of each shape */
};

/* Fails with the nearest layout if the degrees do not divide, and with the chips that the model
 * needs if it does not fit. The stages live in `arena`. */
bool deployment_plan(struct deployment *deployment, struct arena *arena,
                     const struct serving_job *job, struct error *err);

/* The KV cache that a request of `tokens` in all holds on each chip of its group. */
static inline double stage_cache_bytes(const struct serving_stage *stage, uint64_t tokens) {
    double all = (double)tokens, bytes = all * stage->token_bytes;
    for (const struct cache_window *window = stage->windows;
         window < stage->windows + stage->window_count; window++)
        bytes += (all < window->tokens ? all : window->tokens) * window->token_bytes;
    return bytes;
}

/* The place in `attentions` of the shape of this KERNEL_ATTENTION. */
uint32_t deployment_attention_index(const struct deployment *deployment,
                                    const struct kernel_call *call);

/* How many requests of that length one group holds at once; infinite if they need no KV cache. */
double deployment_requests_held(const struct deployment *deployment, uint64_t tokens);

/* The stage whose KV cache such requests fill first. */
const struct serving_stage *deployment_fullest_stage(const struct deployment *deployment,
                                                     uint64_t tokens);

/* "--tp 8 --pp 2" */
struct short_text serving_layout_flags(struct serving_layout layout);

#endif
