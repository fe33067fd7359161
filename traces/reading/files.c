/* files.c - find the files that make up a trace, and tell their format from their content. */

#include "base/files/input.h"
#include "traces/reading/reader.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEAD_BYTES = 1 << 16,
    VARINT_MORE = 0x80,
    MAX_LENGTH_BYTES = 4,
    /* The first byte of a protobuf field: its number, then its wire type in three bits. */
    NODE_ID_KEY = 1 << 3,
    VERSION_KEY = 1 << 3 | 2,
    NAME_OR_ATTRIBUTE_KEY = 2 << 3 | 2,
    NODE_TYPE_KEY = 3 << 3,
};

/* Keys that only PyTorch writes, near the top of a file. */
static const char *const kineto_marks[] = {"\"traceEvents\"", "\"deviceProperties\"",
                                           "\"distributedInfo\"", "\"schemaVersion\"", "\"ph\""};

static bool read_head(const char *path, enum input_mode mode, char *head, size_t *bytes,
                      struct error *err) {
    struct input *input = input_open(path, mode, MAX_TRACE_FILE_BYTES, err);
    bool ok = input && input_read(input, head, HEAD_BYTES, bytes, err);
    input_close(input);
    head[ok ? *bytes : 0] = '\0';
    return ok;
}

/* Chakra has no magic number. Its first record starts with a control character, as no text does,
 * or with a line feed that another control character follows: a short version's length. */
static bool starts_like_chakra(const unsigned char *head, size_t bytes) {
    size_t length_start = bytes && !head[0]; /* past an empty metadata record */
    size_t at = length_start;
    while (at < bytes && head[at] >= VARINT_MORE && at - length_start < MAX_LENGTH_BYTES)
        at++;
    if (at + 2 >= bytes || !head[at])
        return false;
    unsigned char key = head[at + 1], next = head[at + 2];
    if (key == VERSION_KEY)
        return next < ' ' && !strchr("\t\n\r", next);
    return key == NODE_ID_KEY || key == NAME_OR_ATTRIBUTE_KEY || key == NODE_TYPE_KEY;
}

static bool has_line_starting(const char *text, const char *start) {
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += strspn(line, " \t\n");
        if (starts_with(line, start))
            return true;
    }
    return false;
}

static enum trace_format format_of_text(const char *head, bool is_alone) {
    /* The reader of HLO says what to do with MLIR's "module @name". */
    if (has_line_starting(head, "HloModule") || (is_alone && has_line_starting(head, "module @")))
        return FORMAT_HLO;
    if (has_line_starting(head, "podsim-trace"))
        return FORMAT_NATIVE;
    const char *start = head + strspn(head, " \t\n");
    if (*start != '{' && *start != '[')
        return FORMAT_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(kineto_marks); i++)
        if (strstr(head, kineto_marks[i]))
            return FORMAT_KINETO;
    /* A script that sorts its keys writes the version after the operations. */
    if (strstr(head, "podsim-trace") || strstr(head, "\"ops\""))
        return FORMAT_NATIVE;
    return is_alone ? FORMAT_KINETO : FORMAT_UNKNOWN;
}

/* For a damaged file, whose reader can then say what is wrong with it. */
static enum trace_format format_of_name(const char *path) {
    if (ends_with(path, ".et") || ends_with(path, ".et.gz") || ends_with(path, ".eg"))
        return FORMAT_CHAKRA;
    if (ends_with(path, ".trace.json") || ends_with(path, ".trace.json.gz"))
        return FORMAT_KINETO;
    return ends_with(path, ".hlo") || ends_with(path, ".hlo.gz") ? FORMAT_HLO : FORMAT_UNKNOWN;
}

bool trace_detect(const char *path, bool is_alone, enum trace_format *format, struct error *err) {
    if (is_alone && ends_with(path, ".xplane.pb"))
        return FAIL_INPUT(err, "%s: " XPROF_ADVICE, path);
    char *head = reallocate(NULL, HEAD_BYTES + 1, 1);
    size_t bytes = 0;
    bool ok = read_head(path, INPUT_BINARY, head, &bytes, err);
    *format = FORMAT_UNKNOWN;
    if (ok && is_alone && !bytes)
        ok = FAIL_INPUT(err, "%s: the file is empty", path);
    struct error not_text;
    if (ok && starts_like_chakra((const unsigned char *)head, bytes))
        *format = FORMAT_CHAKRA;
    else if (ok && read_head(path, INPUT_TEXT, head, &bytes, &not_text))
        *format = format_of_text(head, is_alone);
    if (*format == FORMAT_UNKNOWN)
        *format = format_of_name(path);
    free(head);
    return ok;
}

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
