#include "traces/replay/read.h"

#include "base/suggest.h"
#include "traces/replay/reading/reader.h"

static bool (*const readers[FORMAT_COUNT])(struct trace *, const struct trace_files *,
                                           struct error *) = {
    [FORMAT_CHAKRA] = chakra_read,
    [FORMAT_KINETO] = kineto_read,
    [FORMAT_HLO] = hlo_read,
    [FORMAT_NATIVE] = native_read,
};

struct trace *trace_read(const char *path, const struct read_options *options, struct error *err) {
    size_t chosen = FORMAT_UNKNOWN;
    if (options->format &&
        !find_name("format", options->format, trace_format_names, FORMAT_COUNT, &chosen, err))
        return NULL;
    struct trace *trace = trace_new((enum trace_format)chosen, path);
    struct trace_files files = {0};
    bool found = trace_find_files(trace, &files, err);
    trace->options = *options;
    trace->file_count = files.count;
    if (found && readers[trace->format](trace, &files, err))
        return trace;
    trace_free(trace);
    return NULL;
}
