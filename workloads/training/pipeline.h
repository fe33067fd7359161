/* pipeline.h - the order of a stage's passes: one forward, one backward (1F1B), and with vpp above
 * 1 the interleaved schedule of arXiv:2104.04473.
 *
 * Interleaving takes the micro-batches through the chunks in waves of pp. Those left over join the
 * first wave, since a wave shorter than the pipeline would leave it partly empty. */
#ifndef PODSIM_WORKLOADS_TRAINING_PIPELINE_H
#define PODSIM_WORKLOADS_TRAINING_PIPELINE_H

#include "workloads/training/modules/module.h"

struct pipeline {
    uint32_t stages, chunks_per_stage, micro_batches;
};

struct visit {
    enum direction direction;
    uint32_t chunk, micro_batch;
};

struct pipeline pipeline_of(const struct layout *layout, const struct training_job *job);

/* On each stage, in both directions together. */
uint64_t pipeline_visit_count(const struct pipeline *pipeline);
struct visit pipeline_visit(const struct pipeline *pipeline, uint32_t stage, uint64_t index);

/* The most forward passes that wait for their backward pass at once. */
uint64_t pipeline_in_flight(const struct pipeline *pipeline, uint32_t stage);

#endif
