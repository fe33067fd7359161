/* lower.h - turn a trace into a program for one machine. */
#ifndef PODSIM_TRACES_REPLAY_LOWER_H
#define PODSIM_TRACES_REPLAY_LOWER_H

#include "topology/machine.h"
#include "traces/trace.h"

/* Either may be NULL. */
struct replay_options {
    const char *algorithm;   /* for collectives that name none */
    const char *recorded_on; /* the system whose kernel times the trace holds */
};

/* A finished program, whose labels have the operation's job as their group; or NULL. What it
 * assumes goes to `notes`. The program does not point into the trace. */
struct program *trace_lower(const struct trace *trace, const struct machine *machine,
                            const struct replay_options *options, struct warnings *notes,
                            struct error *err);

#endif
