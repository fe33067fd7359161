/* rescale.h - how long a recorded kernel takes on another chip.
 *
 * A multiply, convolution or attention kernel follows the sustained FLOP/s in its type, and any
 * other kernel the sustained HBM bandwidth. The host and its copies take as long as they did. */
#ifndef PODSIM_TRACES_REPLAY_RESCALE_H
#define PODSIM_TRACES_REPLAY_RESCALE_H

#include "traces/trace.h"

/* Factors on recorded durations. */
struct rescale {
    double arithmetic[DTYPE_COUNT];
    double memory;
};

/* `recorded_on` names the recorded system, or is NULL to go by the trace's own word. Where the
 * recorded chip is unknown, durations stay. The rule used goes to `notes`. */
bool rescale_find(struct rescale *rescale, const struct trace *trace, const char *recorded_on,
                  const struct chip *target, struct warnings *notes, struct error *err);

int64_t rescale_duration_ps(const struct rescale *rescale, const struct trace_op *op);

#endif
