/* timeline.h - the operations of a few chips that stand for all, as spans of time: in a file for
 * Perfetto, and sketched small in the notes of a result, for the report. */
#ifndef PODSIM_RUN_SIMULATE_TIMELINE_H
#define PODSIM_RUN_SIMULATE_TIMELINE_H

#include "run/result/result.h"
#include "sim/run.h"

enum {
    MAX_TIMELINE_CHIPS = 17
};

/* Chips that stand for all: the first of each role, or of 16 roles spread evenly from the first to
 * the last, and the slowest chip. Returns how many; pass them in `struct run_options`. */
uint32_t timeline_choose_chips(const struct fabric *fabric, const struct program *program,
                               uint32_t chips[MAX_TIMELINE_CHIPS]);

/* Collective. For --timeline, in the Trace Event Format: a chip is a process, and each of its
 * streams a thread. Rank 0 writes the file, whole or not at all, and only it can fail. */
bool perfetto_write(const char *path, struct ranks *ranks, const struct program *program,
                    const struct run *run, struct error *err);

/* "dimensions": the name, size, stride and kind of each dimension of result->machine. */
void sketch_dimensions(struct result *result);

/* Whether there is more to its timeline than one operation. */
bool worth_sketching(const struct program *program);

/* Collective, for a run that kept timeline chips. "timeline": every stream of the first chip and
 * the compute of the others, as lanes of [start, end, label, operations] in `tick_s`. Neighbours
 * too short to see are merged, so that its size does not grow with the program's. */
void sketch_timeline(struct result *result);

#endif
