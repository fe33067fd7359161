/* replay.h - read a trace of any format, summarise it, and turn it into a program for a machine. */
#ifndef PODSIM_TRACES_REPLAY_REPLAY_H
#define PODSIM_TRACES_REPLAY_REPLAY_H

#include "topology/machine.h"
#include "traces/trace.h"

/* `path` is a file, a folder or the start of several files' names. NULL on failure. */
struct trace *trace_read(const char *path, const struct read_options *options, struct error *err);

/* Every file that trace_read() would read, in `arena` and ended by NULL. `format` may be NULL.
 * There are none if it would find no trace. */
const char **trace_paths(struct arena *arena, const char *path, const char *format);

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

/* How many ranks of this trace a chip of `system` runs. */
static inline uint32_t ranks_per_chip(const struct trace *trace, const struct system *system) {
    return trace->format == FORMAT_HLO ? max_u32(system->slice.devices_per_chip, 1) : 1;
}

/* What the first rank does, without simulating it. */

struct transfer_total {
    uint64_t count;
    double bytes; /* of input */
};

struct trace_summary {
    /* By action. Sends, permutes and shifts are all under ACTION_SEND; receives are left out. */
    struct transfer_total transfers[ACTION_COUNT];
    uint64_t unsized_count; /* of communication that has only a recorded time */
    double unsized_s;
    double flops;
    double timed_compute_s;
};

/* `chips` stands in for a rank count that the trace leaves open; it may be 0. */
struct trace_summary trace_summarise(const struct trace *trace, uint32_t chips);

/* For a trace that was lowered for `machine`, and whose run failed. If there is such a circle, put
 * it in `err` and return true; otherwise leave `err` as it is. */
bool trace_explain_deadlock(const struct trace *trace, const struct machine *machine,
                            struct error *err);

#endif
