/* job.h - what is trained, and the layouts in which it can be shared out over chips. */
#ifndef PODSIM_WORKLOADS_TRAINING_JOB_H
#define PODSIM_WORKLOADS_TRAINING_JOB_H

#include "base/text.h"
#include "workloads/models/graph.h"
#include "workloads/training/pipeline.h"
#include "workloads/training/stack.h"

enum {
    MAX_BATCH = 1 << 30
};

struct training_job {
    const struct model *model;
    struct stack stack;
    enum dtype dtype;
    uint32_t batch;     /* sequences a step, or a recommender's samples */
    uint32_t seq_len;   /* 1 for a recommender */
    uint32_t lora_rank; /* 0 trains every weight */
    bool naive_attention;
    uint32_t node_chips;   /* that the system's nodes hold, whatever its size */
    double expert_skew;    /* see graph.h */
    const char *placement; /* the user's override for workloads/placement/placement.h, or NULL */
};

enum recompute {
    RECOMPUTE_AUTO,
    RECOMPUTE_NONE,
    RECOMPUTE_SELECTIVE,
    RECOMPUTE_FULL,
    RECOMPUTE_COUNT,
};

extern const char *const recompute_names[RECOMPUTE_COUNT + 1]; /* ends with NULL */

enum layout_switch {
    SWITCH_AUTO, /* as the stack does */
    SWITCH_OFF,
    SWITCH_ON,
};

/* The whole numbers of a layout, in the order in which they are shown. */
enum layout_count {
    COUNT_DP,
    COUNT_FSDP,
    COUNT_TP,
    COUNT_PP,
    COUNT_VPP,
    COUNT_CP,
    COUNT_EP,
    COUNT_ETP,
    LAYOUT_DEGREES,
    COUNT_MICRO_BATCH = LAYOUT_DEGREES,
    LAYOUT_COUNTS
};

/* chips = dp * fsdp * tp * pp * cp. In a layout that a user has *given*, what is zero is left to
 * podsim. `vpp` is the chunks of layers on each stage. The experts share a stage's chips out anew,
 * so that ep * etp divides dp * fsdp * cp * tp. */
struct layout {
    union {
        struct {
            uint32_t dp, fsdp, tp, pp, vpp, cp, ep, etp, micro_batch;
        };
        uint32_t counts[LAYOUT_COUNTS];
    };
    enum layout_switch sequence_parallel, shard_optimizer;
    enum schedule_kind schedule;
    enum recompute recompute;
    uint32_t recomputed_layers; /* of each stage; 0 is all */
    bool shards_over_cp;        /* weights, as over fsdp; the stack decides */
    bool schedule_is_open;      /* in a given layout */
    uint32_t axis_order;        /* of axis_orders; the job's own placement comes first */
};

/* The placements that a search tries, in the form of --placement. The first, NULL, is the usual. */
enum {
    AXIS_ORDERS = 7
};
extern const char *const axis_orders[AXIS_ORDERS];

extern const char *const layout_options[LAYOUT_COUNTS]; /* without the dashes */

bool layout_has_degrees(const struct layout *given);

/* The given layout with an open dp on the chips that remain, an open etp at tp, and its other open
 * counts at 1. */
struct layout layout_with_defaults(const struct layout *given, uint32_t chips);

/* The layout with its open switches as the stack has them. */
struct layout layout_on_stack(struct layout layout, const struct stack *stack);

/* Whether the degrees and the micro-batch, none of them zero, suit the job and the chips. The
 * message gives the numbers; `err` may be NULL. */
bool layout_check(const struct layout *layout, const struct training_job *job, uint32_t chips,
                  struct error *err);

/* Add the options that ask for this layout, as in "--fsdp 64 --tp 8 --micro-batch 2". */
void layout_describe(const struct layout *layout, const struct stack *stack, struct text *text);

/* How many micro-batches each replica runs in a step. */
static inline uint32_t layout_micro_batches(const struct layout *layout,
                                            const struct training_job *job) {
    return job->batch / (layout->dp * layout->fsdp * layout->micro_batch);
}

/* The size of an activation or a weight. */
static inline double job_value_bytes(const struct training_job *job) {
    return dtype_bytes(dtype_of_activations(job->dtype));
}

/* Of a value that only a matmul reads: a saved input, or a weight that is frozen or gathered. fp4
 * is kept both ways round, since its blocks of scales cannot be transposed. */
static inline double job_matmul_bytes(const struct training_job *job) {
    return job->stack.stores_quantized && dtype_is_quantized(job->dtype) ? 1 : job_value_bytes(job);
}

/* Of a gradient, as it is held. */
static inline double job_gradient_bytes(const struct training_job *job) {
    return job->stack.fp32_gradients ? dtype_bytes(DTYPE_FP32) : job_value_bytes(job);
}

/* Of one step, as MFU counts them: the matmuls of both passes, with causal attention and
 * without recomputation. */
double training_flops(const struct training_job *job);

/* Those of the output, over those of the mean layer. */
double output_in_layers(const struct training_job *job);

#endif
