/* graph.h - work out from a profile's times what waited for what.
 *
 * The host is one chain of waits, with a link for each launch. Time that it spent blocked on the
 * device is cut out and becomes a dependency. Device work comes after its launch, after the work
 * before it on its stream, and after what it awaited on other streams. What is left of a gap stays
 * as it was, so with the recorded durations the graph gives back the recorded times. */
#ifndef PODSIM_TRACES_KINETO_GRAPH_H
#define PODSIM_TRACES_KINETO_GRAPH_H

#include "traces/kineto/profile.h"

/* From the start of the first step, launch or work to the end of the last step or work. */
struct span profile_window(const struct profile *profile);

/* Fill the sequence from a linked profile. `transfers` holds the operation for each of the
 * profile's transfers. The first operation lasts no time, and all others come after it. */
void graph_build(struct trace *trace, struct sequence *sequence, const struct profile *profile,
                 const struct trace_op *transfers, bool marks_steps);

#endif
