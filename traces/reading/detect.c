#include "traces/reading/detect.h"

#include "traces/reading/reader.h"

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
