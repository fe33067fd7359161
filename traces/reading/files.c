#include "traces/reading/files.h"

#include "base/files/input.h"
#include "traces/reading/detect.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Of "run.0.et" and "run2.0.et", the prefix "run" means only the first. */
static bool is_rank_of(const char *name, const char *prefix) {
    if (!*prefix || !starts_with(name, prefix))
        return false;
    const char *rest = name + strlen(prefix);
    return rest[0] == '.' && isdigit((unsigned char)rest[1]);
}

/* The files in `folder` ("" or ending in '/') whose names start with `prefix`, in order. */
static bool list_files(struct arena *arena, const char *folder, const char *prefix,
                       struct trace_files *files, struct error *err) {
    struct dirent **entries;
    int count = scandir(*folder ? folder : ".", &entries, NULL, alphasort);
    if (count < 0)
        return FAIL_INPUT(err, "%s%s: %s", folder, prefix, strerror(errno));
    bool has_ranks = false;
    for (int i = 0; i < count; i++)
        has_ranks |= is_rank_of(entries[i]->d_name, prefix);
    files->paths = arena_allocate(arena, (size_t)count, sizeof *files->paths);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (*name != '.' && starts_with(name, prefix) && (!has_ranks || is_rank_of(name, prefix))) {
            files->paths[files->count] = arena_format(arena, "%s%s", folder, name);
            files->count += is_regular_file(files->paths[files->count]);
        }
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool list_candidates(struct trace *trace, struct trace_files *files, struct error *err) {
    struct arena *arena = &trace->arena;
    const char *path = trace->path;
    if (is_folder(path)) {
        const char *folder = arena_format(arena, "%s%s", path, ends_with(path, "/") ? "" : "/");
        return list_files(arena, folder, "", files, err) &&
               (files->count || FAIL_INPUT(err, "%s: the folder holds no files", path));
    }
    if (input_exists(path)) {
        *files = (struct trace_files){&trace->path, 1};
        return true;
    }
    const char *slash = strrchr(path, '/'), *prefix = slash ? slash + 1 : path;
    const char *folder = arena_format(arena, "%.*s", (int)(prefix - path), path);
    if (*prefix && !list_files(arena, folder, prefix, files, err))
        return false;
    return files->count ||
           FAIL_INPUT(err, "%s: no such file or folder, and no file's name starts so", path);
}

static bool fail_unknown_format(const struct trace *trace, const struct trace_files *files,
                                struct error *err) {
    return FAIL_INPUT(err,
                      "%s: %s a Chakra trace, a PyTorch profiler trace, XLA HLO text or a native "
                      "trace (which starts with 'podsim-trace: 1'); --format forces a reader",
                      trace->path, files->count > 1 ? "no file there is" : "this is not");
}

/* Other files, such as logs and lists of groups, often lie among them. */
static bool keep_one_format(struct trace *trace, struct trace_files *files, struct error *err) {
    bool forced = trace->format != FORMAT_UNKNOWN;
    if (forced && files->count == 1)
        return true;
    if (!is_regular_file(files->paths[0]))
        return FAIL_INPUT(err, "%s: a pipe can be read only once; name its format with --format",
                          trace->path);
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        enum trace_format format;
        if (!trace_detect(files->paths[i], files->count == 1, &format, err))
            return false;
        if (format == FORMAT_UNKNOWN || (forced && format != trace->format))
            continue;
        if (kept && format != trace->format)
            return FAIL_INPUT(err, "%s has the format %s, but %s has %s; choose with --format",
                              files->paths[0], trace_format_names[trace->format], files->paths[i],
                              trace_format_names[format]);
        trace->format = format;
        files->paths[kept++] = files->paths[i];
    }
    if (!kept && forced)
        return FAIL_INPUT(err, "%s: no file there is a %s trace", trace->path,
                          trace_format_names[trace->format]);
    if (!kept)
        return fail_unknown_format(trace, files, err);
    files->count = kept;
    if (kept > 1 && (trace->format == FORMAT_HLO || trace->format == FORMAT_NATIVE))
        return FAIL_INPUT(err, "%s: there are %zu programs, such as %s and %s; name one",
                          trace->path, kept, files->paths[0], files->paths[1]);
    return true;
}

bool trace_find_files(struct trace *trace, struct trace_files *files, struct error *err) {
    return list_candidates(trace, files, err) && keep_one_format(trace, files, err);
}
