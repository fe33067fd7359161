/* perfetto.h - a run's timeline as a file that Perfetto opens. */
#ifndef PODSIM_RUN_SIMULATE_PERFETTO_H
#define PODSIM_RUN_SIMULATE_PERFETTO_H

#include "sim/run.h"

/* Collective. For --timeline, in the Trace Event Format: a chip is a process, and each of its
 * streams a thread. Rank 0 writes the file, whole or not at all, and only it can fail. */
bool perfetto_write(const char *path, struct ranks *ranks, const struct program *program,
                    const struct run *run, struct error *err);

#endif
