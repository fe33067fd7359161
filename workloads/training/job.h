/* job.h - what is trained, and the layouts in which it can be shared out over chips. */
#ifndef PODSIM_WORKLOADS_TRAINING_JOB_H
#define PODSIM_WORKLOADS_TRAINING_JOB_H

#include "base/text.h"
#include "workloads/models/graph.h"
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
    double expert_skew;                       /* see graph.h */
    const struct pipeline_schedule *schedule; /* see pipeline.h; NULL is 1F1B */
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

enum sequence_parallel {
    SEQUENCE_PARALLEL_AUTO,
    SEQUENCE_PARALLEL_OFF,
    SEQUENCE_PARALLEL_ON,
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
    LAYOUT_DEGREES,
    COUNT_MICRO_BATCH = LAYOUT_DEGREES,
    LAYOUT_COUNTS
};

/* chips = dp * fsdp * tp * pp * cp. In a layout that a user has *given*, what is zero is left to
 * podsim. `vpp` is the chunks of layers on each stage, and `ep` divides dp * fsdp. */
struct layout {
    union {
        struct {
            uint32_t dp, fsdp, tp, pp, vpp, cp, ep, micro_batch;
        };
        uint32_t counts[LAYOUT_COUNTS];
    };
    enum sequence_parallel sequence_parallel;
    enum recompute recompute;
};

extern const char *const layout_options[LAYOUT_COUNTS]; /* without the dashes */

bool layout_has_degrees(const struct layout *given);

/* The given layout with its open counts at 1, and an open dp on the chips that remain. */
struct layout layout_with_defaults(const struct layout *given, uint32_t chips);

/* Whether the degrees and the micro-batch, none of them zero, suit the job and the chips. The
 * message gives the numbers; `err` may be NULL. */
bool layout_check(const struct layout *layout, const struct training_job *job, uint32_t chips,
                  struct error *err);

/* Add the options that ask for this layout, as in "--fsdp 64 --tp 8 --micro-batch 2". */
void layout_describe(const struct layout *layout, struct text *text);

/* How many micro-batches each replica runs in a step. */
static inline uint32_t layout_micro_batches(const struct layout *layout,
                                            const struct training_job *job) {
    return job->batch / (layout->dp * layout->fsdp * layout->micro_batch);
}

/* The size of an activation, and of a weight or gradient as it is held and sent. */
static inline double job_value_bytes(const struct training_job *job) {
    return dtype_bytes(dtype_of_activations(job->dtype));
}

/* Of one step, as MFU counts them: the matmuls of both passes, with causal attention and
 * without recomputation. */
double training_flops(const struct training_job *job);

#endif
