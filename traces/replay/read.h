/* read.h - read a trace of any format. */
#ifndef PODSIM_TRACES_REPLAY_READ_H
#define PODSIM_TRACES_REPLAY_READ_H

#include "traces/trace.h"

/* `path` is a file, a folder or the start of several files' names. NULL on failure. */
struct trace *trace_read(const char *path, const struct read_options *options, struct error *err);

/* Every file that trace_read() would read, in `arena` and ended by NULL. `format` may be NULL.
 * There are none if it would find no trace. */
const char **trace_paths(struct arena *arena, const char *path, const char *format);

#endif
