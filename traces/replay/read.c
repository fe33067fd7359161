/* read.c - read a trace of any format. */
#include "traces/replay/replay.h"

#include "base/suggest.h"
#include "traces/reading/reader.h"

static bool (*const readers[FORMAT_COUNT])(struct trace *, const struct trace_files *,
                                           struct error *) = {
    [FORMAT_CHAKRA] = chakra_read,
    [FORMAT_KINETO] = kineto_read,
    [FORMAT_HLO] = hlo_read,
    [FORMAT_NATIVE] = native_read,
};

/* A trace that holds nothing yet, and its files. NULL on failure. */
static struct trace *find_trace(const char *path, const char *format, struct trace_files *files,
                                struct error *err) {
    size_t chosen = FORMAT_UNKNOWN;
    if (format && !find_name("format", format, trace_format_names, FORMAT_COUNT, &chosen, err))
        return NULL;
    struct trace *trace = trace_new((enum trace_format)chosen, path);
    if (trace_find_files(trace, files, err))
        return trace;
    trace_free(trace);
    return NULL;
}

struct trace *trace_read(const char *path, const struct read_options *options, struct error *err) {
    struct trace_files files = {0};
    struct trace *trace = find_trace(path, options->format, &files, err);
    if (!trace)
        return NULL;
    trace->options = *options;
    trace->file_count = files.count;
    if (readers[trace->format](trace, &files, err))
        return trace;
    trace_free(trace);
    return NULL;
}

const char **trace_paths(struct arena *arena, const char *path, const char *format) {
    struct trace_files files = {0};
    struct error ignored;
    struct trace *trace = find_trace(path, format, &files, &ignored);
    /* With room for a list of groups, and the NULL. */
    const char **paths = arena_allocate(arena, files.count + 2, sizeof *paths);
    for (size_t i = 0; trace && i < files.count; i++)
        paths[i] = arena_format(arena, "%s", files.paths[i]);
    if (trace && trace->format == FORMAT_CHAKRA)
        paths[files.count] = chakra_groups_file(arena, &files);
    trace_free(trace);
    return paths;
}
