/* files.h - find the files that make up a trace. */
#ifndef PODSIM_TRACES_READING_FILES_H
#define PODSIM_TRACES_READING_FILES_H

#include "traces/trace.h"

/* At least one, in the order of their names, in the trace's arena. */
struct trace_files {
    const char **paths;
    size_t count;
};

/* Those that `trace->path` stands for, and that are of `trace->format`. If that is FORMAT_UNKNOWN,
 * it is set from their content. */
bool trace_find_files(struct trace *trace, struct trace_files *files, struct error *err);

#endif
