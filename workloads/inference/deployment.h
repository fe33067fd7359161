/* deployment.h - copies of a model laid out on a machine for serving, and their memory.
 *
 * A *replica* is one copy: `pp` stages, each of max(tp, ep) chips. Experts are spread over `ep`
 * chips of a stage and split over the rest, as serving engines do. Where `ep` exceeds `tp`, a stage
 * has ep / tp *groups* of `tp` chips, each with its own requests and KV cache, which share the
 * experts. A recommender's replica is `tp` chips, over which its tables are sharded.
 *
 * A deployment has the whole machine, or is a *pool*: a run of chip ids, in which the groups,
 * stages and replicas follow each other in that order. */
#ifndef PODSIM_WORKLOADS_INFERENCE_DEPLOYMENT_H
#define PODSIM_WORKLOADS_INFERENCE_DEPLOYMENT_H

#include "workloads/inference/stack.h"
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
    uint32_t tp, pp, ep; /* all 0 is the smallest that has room; otherwise 0 is 1 */
};

static inline bool serving_has_degrees(struct serving_layout layout) {
    return layout.tp || layout.pp || layout.ep;
}

static inline bool same_serving_layout(struct serving_layout a, struct serving_layout b) {
    return a.tp == b.tp && a.pp == b.pp && a.ep == b.ep;
}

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
    const struct serving_stack *stack;
    double expert_skew; /* as in struct graph_options */
    uint32_t draft_tokens;

    bool is_pool, only_prefills;
    uint32_t first_chip, chips; /* of a pool */
};

/* Sizes are those on one chip. */
struct serving_stage {
    uint32_t first, end; /* positions of layers */
    struct layer_counts layers;
    uint32_t kernels, expert_layers; /* in one step */
    double weights_bytes;
    double cache_room_bytes; /* negative if the weights do not fit */
    double token_bytes;      /* of KV cache, in the blocks that keep every token */
    uint32_t window_count;
    struct cache_window {
        double tokens, token_bytes;
    } * windows; /* likewise, for each window that any block has */
};

enum {
    MAX_ATTENTION_SHAPES = 4,
    MAX_SPANS = MAX_ATTENTION_SHAPES + 2,
    DRAFT_LAYERS = 2, /* one like the last, and the output */
};

/* The last `tokens` of a context, to which some attention or some part of the KV cache keeps. */
struct context_span {
    double tokens;
    double token_bytes; /* of KV cache on the `cache_stage`, in the blocks that keep just those */
};

struct deployment {
    struct serving_job job;  /* with its layout and its chips complete */
    const struct chip *chip; /* as the stack drives it */
    uint32_t groups, replicas;
    struct mesh_axis axes[SERVING_AXES]; /* a pool's have no coordinates */
    const struct layer_graph *graphs;    /* by type of layer */
    const struct serving_stage *stages;
    const struct serving_stage *cache_stage; /* the one that the longest requests fill first */

    uint32_t span_count;
    struct context_span spans[MAX_SPANS]; /* shortest first; the last has no end */
    uint32_t attention_count;
    const struct kernel_call *attentions[MAX_ATTENTION_SHAPES]; /* one of each shape */
    uint32_t attention_spans[MAX_ATTENTION_SHAPES];
};

/* Fails with the nearest layout if the degrees do not divide, and with the chips that the model
 * needs if it does not fit. The stages live in `arena`. */
bool deployment_plan(struct deployment *deployment, struct arena *arena,
                     const struct serving_job *job, struct error *err);

/* The KV cache that a request of `tokens` in all holds on each chip of its group. */
static inline double stage_cache_bytes(const struct serving_stage *stage, double tokens) {
    double bytes = tokens * stage->token_bytes;
    for (const struct cache_window *window = stage->windows;
         window < stage->windows + stage->window_count; window++)
        bytes += (tokens < window->tokens ? tokens : window->tokens) * window->token_bytes;
    return bytes;
}

/* The place in `attentions` of the shape of this KERNEL_ATTENTION. */
uint32_t deployment_attention_index(const struct deployment *deployment,
                                    const struct kernel_call *call);

/* How many requests of that length one group holds at once; infinite if they need no KV cache. */
double deployment_requests_held(const struct deployment *deployment, uint64_t tokens);

static inline bool deployment_is_pool(const struct deployment *deployment) {
    return deployment->job.is_pool;
}

static inline uint32_t deployment_stage_chips(const struct deployment *deployment) {
    return deployment->groups * deployment->job.layout.tp;
}

/* Those that hold a request's KV cache, stage by stage. */
static inline uint32_t deployment_cache_chips(const struct deployment *deployment) {
    return deployment->job.layout.tp * deployment->job.layout.pp;
}

/* The replica of one of the deployment's chips, times `pp`, plus its stage. */
uint32_t deployment_worker_of(const struct deployment *deployment, uint32_t chip);

static inline bool serving_pays_for_drafts(const struct serving_job *job) {
    return job->draft_tokens && job->stack->pays_for_drafts;
}

/* The types of the DRAFT_LAYERS layers that the last stage passes a drafted token through. */
static inline const uint8_t *deployment_draft_types(const struct deployment *deployment) {
    const struct model *model = deployment->job.model;
    return &model->type_at[model->positions - DRAFT_LAYERS];
}

/* A request's KV cache on its way from a group of one pool to a group of another, each numbered as
 * its place in the replica, times the replicas, plus the replica. Every chip that decodes gets its
 * own part, even where several have the same. */
struct cache_move {
    const struct deployment *from, *to;
    uint32_t from_cache, to_cache;
};

struct cache_piece {
    uint32_t from_chip, to_chip;
    double bytes;
};

uint32_t cache_move_pieces(struct cache_move move);
struct cache_piece cache_move_piece(struct cache_move move, uint32_t index, uint64_t tokens);
double deployment_moved_bytes(const struct deployment *to, uint64_t tokens); /* of all pieces */

/* "--tp 8 --pp 2" */
struct short_text serving_layout_flags(struct serving_layout layout);

/* "--prefill-tp 1 --prefill-ep 8" */
struct short_text prefill_layout_flags(struct serving_layout layout);

#endif
