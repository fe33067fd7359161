/* sketch.h - a run's machine and timeline, small, in the notes of its result, for the report. */
#ifndef PODSIM_RUN_SIMULATE_SKETCH_H
#define PODSIM_RUN_SIMULATE_SKETCH_H

#include "run/result/result.h"
#include "sim/run.h"

/* "dimensions": the name, size, stride and kind of each dimension of result->machine. */
void sketch_dimensions(struct result *result);

/* Whether there is more to its timeline than one operation. */
bool worth_sketching(const struct program *program);

/* Collective, for a run that kept timeline chips. "timeline": every stream of the first chip and
 * the compute of the others, as lanes of [start, end, label, operations] in `tick_s`. Neighbours
 * too short to see are merged, so that its size does not grow with the program's. */
void sketch_timeline(struct result *result);

#endif
