/* pipeline.h - the order of each stage's passes.
 *
 * The layers are split into *chunks*, and chunk c runs on stage c mod pp. A *schedule* lists the
 * passes of each stage, and the step's program follows the list, whatever it is. */
#ifndef PODSIM_WORKLOADS_TRAINING_PIPELINE_H
#define PODSIM_WORKLOADS_TRAINING_PIPELINE_H

#include "base/memory.h"

#include <stdint.h>

enum schedule_kind {
    SCHEDULE_1F1B, /* with several chunks a stage, the interleaved schedule of arXiv:2104.04473 */
    SCHEDULE_GPIPE,
    SCHEDULE_ZERO_BUBBLE, /* ZB-H1 of arXiv:2401.10241 */
    SCHEDULE_DUALPIPE,    /* arXiv:2412.19437 */
    SCHEDULE_COUNT,
};

extern const char *const schedule_names[SCHEDULE_COUNT + 1]; /* ends with NULL */

/* DualPipe feeds half of the micro-batches to a *mirrored* copy of the model, whose chunk c runs on
 * stage pp - 1 - c. So a stage has two chunks, and `micro_batches` is the half that each sees. */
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
    bool mirrored;
    bool paired;     /* a pass of another micro-batch, going the other way, can run beside it */
    bool joins_next; /* the two receive before either starts, and send once both have ended */
};

typedef LIST_OF(struct stage_pass) stage_pass_list;

/* Of one micro-batch, through all the chunks of a stage that it visits. */
struct stage_times {
    double forward_s, input_gradient_s, weight_gradient_s;
};

/* The search cannot afford to list passes, so a schedule also states what its lists come to. */
struct pipeline_schedule {
    /* Each chunk takes its micro-batches in rising order. */
    void (*list_passes)(const struct pipeline_shape *shape, uint32_t stage,
                        stage_pass_list *passes);

    /* The most forward passes whose weight gradients are still to come, and no more than on the
     * stage before. */
    uint64_t (*in_flight)(const struct pipeline_shape *shape, uint32_t stage);

    /* The share of the passes that are paired, on the stage that sets the pace. */
    double (*paired_share)(const struct pipeline_shape *shape);

    /* The idle time of equal stages with free sends, and at least a micro-batch for each. */
    double (*bubble_s)(const struct pipeline_shape *shape, struct stage_times times);

    bool splits_backward;
    bool keeps_outputs; /* the logits of every micro-batch wait for their backward pass */
};

extern const struct pipeline_schedule pipeline_schedules[SCHEDULE_COUNT];

#endif
