/* partition.h - which layers each stage of a pipeline has. */
#ifndef PODSIM_WORKLOADS_TRAINING_PARTITION_H
#define PODSIM_WORKLOADS_TRAINING_PARTITION_H

#include "workloads/models/model.h"

struct stage_layers {
    struct layer_counts all, first_chunk;
    bool like_previous; /* both are those of the stage before */
};

/* Where the layers don't divide evenly, the chunks with the input and the output get fewer, as in
 * Llama 3, and with more chunks than layers none. */
struct layer_partition {
    uint32_t stage_count, chunks;
    bool mirrored;    /* see pipeline.h */
    uint32_t *starts; /* the first position of each chunk, and then the end of the last */
    struct layer_counts all;
    uint32_t most_layers; /* that a micro-batch meets on one stage, without the input and output */
    struct stage_layers *stages;
};

/* To balance the stages, the output counts as `output_layers` layers; 0 goes by their number alone.
 */
const struct layer_partition *partition_layers(struct arena *arena, const struct model *model,
                                               uint32_t stages, uint32_t vpp, bool mirrored,
                                               double output_layers);

/* A stage's chunks, in the order in which it first needs them. */
uint32_t partition_chunk(const struct layer_partition *partition, uint32_t stage, uint32_t index);

/* The input and the output may be chunks of their own, and a few chunks may stay empty. */
uint32_t most_chunks(uint32_t layers);

#endif
