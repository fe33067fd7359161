/* deadlock.h - say where in its files the ranks of a trace wait for each other in a circle. */
#ifndef PODSIM_TRACES_REPLAY_DEADLOCK_H
#define PODSIM_TRACES_REPLAY_DEADLOCK_H

#include "topology/machine.h"
#include "traces/trace.h"

/* For a trace that was lowered for `machine`, and whose run failed. If there is such a circle, put
 * it in `err` and return true; otherwise leave `err` as it is. */
bool trace_explain_deadlock(const struct trace *trace, const struct machine *machine,
                            struct error *err);

#endif
