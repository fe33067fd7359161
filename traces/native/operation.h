/* operation.h - what one entry of a native trace's `ops` does. */
#ifndef PODSIM_TRACES_NATIVE_OPERATION_H
#define PODSIM_TRACES_NATIVE_OPERATION_H

#include "traces/native/job.h"

/* Checks all the entry's keys, but leaves `name`, `after`, `rank` and `ops` unread. For a repeat,
 * `*op` does nothing and `*repeats` is its count; otherwise that is NULL. */
bool operation_read(struct job *job, const struct item *entry, struct trace_op *op,
                    const struct item **repeats, struct error *err);

#endif
