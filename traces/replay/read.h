/* read.h - read a trace of any format. */
#ifndef PODSIM_TRACES_REPLAY_READ_H
#define PODSIM_TRACES_REPLAY_READ_H

#include "traces/replay/trace.h"

/* `path` is a file, a folder or the start of several files' names. NULL on failure. */
struct trace *trace_read(const char *path, const struct read_options *options, struct error *err);

#endif
