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

/* How many ranks of this trace a chip of `system` runs. */
static inline uint32_t ranks_per_chip(const struct trace *trace, const struct system *system) {
    return trace->format == FORMAT_HLO ? max_u32(system->slice.devices_per_chip, 1) : 1;
}

/* For trace_lower(), where that is more than one: the system with one device's share of each chip,
 * and the trace with a rank for each chip, or NULL. Its costs stay in `trace`. */
struct system system_of_device(const struct system *system, uint32_t device_count);
struct trace *trace_on_chips(const struct trace *trace, const struct system *device,
                             uint32_t device_count, struct error *err);

#endif
