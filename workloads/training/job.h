/* job.h - what is trained, and the arithmetic that a step of it needs. */
#ifndef PODSIM_WORKLOADS_TRAINING_JOB_H
#define PODSIM_WORKLOADS_TRAINING_JOB_H

#include "workloads/models/graph.h"
#include "workloads/training/layout.h"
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
    const struct pipeline_schedule *schedule; /* see pipeline.h; NULL is 1F1B */
    const char *placement; /* the user's override for workloads/placement/placement.h, or NULL */
};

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
