#include "workloads/training/pipeline.h"

struct pipeline pipeline_of(const struct layout *layout, const struct training_job *job) {
    return (struct pipeline){layout->pp, layout->vpp, layout_micro_batches(layout, job)};
}

static uint64_t forward_count(const struct pipeline *pipeline) {
    return (uint64_t)pipeline->micro_batches * pipeline->chunks_per_stage;
}

uint64_t pipeline_visit_count(const struct pipeline *pipeline) {
    return DIRECTIONS * forward_count(pipeline);
}

static uint32_t first_wave(const struct pipeline *pipeline) {
    uint32_t left_over = pipeline->micro_batches % pipeline->stages;
    return pipeline->micro_batches < pipeline->stages ? left_over : pipeline->stages + left_over;
}

uint64_t pipeline_in_flight(const struct pipeline *pipeline, uint32_t stage) {
    uint64_t later_stages = pipeline->stages - 1 - stage, ahead = later_stages;
    if (pipeline->chunks_per_stage > 1)
        ahead += later_stages + (uint64_t)(pipeline->chunks_per_stage - 1) * first_wave(pipeline);
    return ahead < forward_count(pipeline) ? ahead + 1 : forward_count(pipeline);
}

/* The stage's `index`th pass in one direction. */
static struct visit nth_pass(const struct pipeline *pipeline, uint32_t stage,
                             enum direction direction, uint64_t index) {
    uint64_t rounds = pipeline->chunks_per_stage, wave = first_wave(pipeline), earlier = 0;
    if (index >= wave * rounds) {
        index -= wave * rounds;
        earlier = wave + index / (pipeline->stages * rounds) * pipeline->stages;
        wave = pipeline->stages;
        index %= wave * rounds;
    }
    uint64_t round = direction == FORWARD ? index / wave : rounds - 1 - index / wave;
    return (struct visit){direction, (uint32_t)round * pipeline->stages + stage,
                          (uint32_t)(earlier + index % wave)};
}

struct visit pipeline_visit(const struct pipeline *pipeline, uint32_t stage, uint64_t index) {
    uint64_t in_flight = pipeline_in_flight(pipeline, stage);
    if (index < in_flight)
        return nth_pass(pipeline, stage, FORWARD, index);
    if (index >= pipeline_visit_count(pipeline) - in_flight)
        return nth_pass(pipeline, stage, BACKWARD, index - forward_count(pipeline));
    uint64_t steady = index - in_flight;
    return steady % 2 == 0 ? nth_pass(pipeline, stage, BACKWARD, steady / 2)
                           : nth_pass(pipeline, stage, FORWARD, in_flight + steady / 2);
}
