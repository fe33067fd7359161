/* pipeline.h - which layers each stage of a pipeline has, and the order of its passes.
 *
 * The layers are split into *chunks*, and chunk c runs on stage c mod pp. A *schedule* lists the
 * passes of each stage, and the step's program follows the list, whatever it is. */
#ifndef PODSIM_WORKLOADS_TRAINING_PIPELINE_H
#define PODSIM_WORKLOADS_TRAINING_PIPELINE_H

#include "workloads/models/model.h"

struct stage_layers {
    struct layer_counts all, first_chunk;
    bool like_previous; /* both are those of the stage before */
};

/* Where the layers don't divide evenly, the chunks with the input and the output get fewer, as in
 * Llama 3. There are no more chunks than layers between those two, or else one. */
struct layer_partition {
    uint32_t chunks;
    uint32_t *starts; /* the first position of each chunk, and then the end of the last */
    struct layer_counts all;
    struct stage_layers *stages;
};

const struct layer_partition *partition_layers(struct arena *arena, const struct model *model,
                                               uint32_t stages, uint32_t chunks_per_stage);

struct pipeline_shape {
    uint32_t stages, chunks_per_stage, micro_batches;
};

/* A backward pass runs whole or as its halves. Only the input half holds up the stage before. */
enum pass_kind {
    PASS_FORWARD = 1,
    PASS_INPUT_GRADIENT = 2,
    PASS_WEIGHT_GRADIENT = 4,
    PASS_BACKWARD = PASS_INPUT_GRADIENT | PASS_WEIGHT_GRADIENT,
};

struct stage_pass {
    enum pass_kind kind;
    uint32_t chunk, micro_batch;
};

typedef LIST_OF(struct stage_pass) stage_pass_list;

struct pipeline_schedule {
    /* Each chunk takes its micro-batches in rising order. */
    void (*list_passes)(const struct pipeline_shape *shape, uint32_t stage,
                        stage_pass_list *passes);

    /* The most forward passes in that list whose weight gradients are still to come, and no more
     * than on the stage before. The search cannot afford to count them. */
    uint64_t (*in_flight)(const struct pipeline_shape *shape, uint32_t stage);
};

/* 1F1B, and with several chunks a stage the interleaved schedule of arXiv:2104.04473. */
extern const struct pipeline_schedule one_forward_one_backward;

#endif
