#include "traces/kineto/json_stream.h"

#include "base/units.h"
#include "traces/kineto/json_mend.h"
#include "traces/reading/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

enum {
    CHUNK_BYTES = 256 << 10
};

/* Into `texts`, which moves as it grows. Offset 0 is "". */
struct offsets {
    uint32_t key, text;
};

struct stream {
    const struct trace *trace;
    const char *long_key;
    json_visitor *visit_member, *visit_element;
    void *context;
    struct error *err;

    uint32_t outer_depth; /* open maps and lists that are not kept: the top, and the long list */
    bool in_long_list;
    bool has_moved; /* a token has ended in this chunk */

    /* The piece being built. */
    struct json_value *values;
    struct offsets *offsets;
    size_t count, value_capacity, offset_capacity;
    struct text texts;
    uint32_t key; /* of the next value */
    uint32_t open[MAX_JSON_DEPTH];
    uint32_t depth;
};

static uint32_t keep_text(struct stream *stream, const void *text, size_t bytes) {
    uint32_t offset = (uint32_t)stream->texts.length;
    text_add_bytes(&stream->texts, text, bytes);
    text_add_bytes(&stream->texts, "", 1);
    stream->has_moved = true;
    return offset;
}

static void clear_piece(struct stream *stream) {
    stream->count = 0;
    stream->key = 0;
    text_truncate(&stream->texts, 1);
}

static bool visit_if_whole(struct stream *stream) {
    if (stream->depth)
        return true;
    for (size_t i = 0; i < stream->count; i++) {
        stream->values[i].key = stream->texts.data + stream->offsets[i].key;
        stream->values[i].text = stream->texts.data + stream->offsets[i].text;
    }
    json_visitor *visit = stream->in_long_list ? stream->visit_element : stream->visit_member;
    bool ok = visit(stream->context, stream->values, stream->err);
    clear_piece(stream);
    return ok;
}

static bool add_value(struct stream *stream, enum json_kind kind, uint32_t text) {
    size_t count = ++stream->count;
    if (count > stream->value_capacity) {
        stream->values =
            reserve(stream->values, &stream->value_capacity, count, sizeof *stream->values);
        stream->offsets =
            reserve(stream->offsets, &stream->offset_capacity, count, sizeof *stream->offsets);
    }
    stream->values[count - 1] = (struct json_value){kind, 1};
    stream->offsets[count - 1] = (struct offsets){stream->key, text};
    stream->key = 0;
    stream->has_moved = true;
    return count * sizeof *stream->values + stream->texts.length <= MAX_JSON_PIECE_BYTES ||
           FAIL_INPUT(stream->err, "one event or header passes the limit of %s",
                      format_bytes(MAX_JSON_PIECE_BYTES).text);
}

static int on_scalar(void *stream, const char *text, size_t bytes) {
    return add_value(stream, VALUE_SCALAR, keep_text(stream, text, bytes)) &&
           visit_if_whole(stream);
}

static int on_boolean(void *stream, int value) {
    const char *text = value ? "true" : "false";
    return on_scalar(stream, text, strlen(text));
}

static int on_string(void *stream, const unsigned char *text, size_t bytes) {
    return on_scalar(stream, (const char *)text, bytes);
}

static int on_key(void *context, const unsigned char *text, size_t bytes) {
    struct stream *stream = context;
    stream->key = keep_text(stream, text, bytes);
    return true;
}

static bool open_value(struct stream *stream, enum json_kind kind) {
    bool is_long =
        kind == VALUE_LIST && !stream->depth && !stream->in_long_list &&
        (!stream->outer_depth || same_text(stream->texts.data + stream->key, stream->long_key));
    if (is_long || !stream->outer_depth) {
        stream->outer_depth++;
        stream->in_long_list = is_long;
        clear_piece(stream);
        return true;
    }
    if (stream->depth == MAX_JSON_DEPTH)
        return FAIL_INPUT(stream->err, "the nesting passes the limit of %d levels", MAX_JSON_DEPTH);
    stream->open[stream->depth++] = (uint32_t)stream->count;
    return add_value(stream, kind, 0);
}

static int on_map(void *stream) {
    return open_value(stream, VALUE_MAP);
}

static int on_list(void *stream) {
    return open_value(stream, VALUE_LIST);
}

static int on_close(void *context) {
    struct stream *stream = context;
    if (!stream->depth) {
        stream->outer_depth--;
        stream->in_long_list = false;
        return true;
    }
    uint32_t opened = stream->open[--stream->depth];
    stream->values[opened].size = (uint32_t)stream->count - opened;
    return visit_if_whole(stream);
}

static const yajl_callbacks callbacks = {
    .yajl_boolean = on_boolean,
    .yajl_number = on_scalar,
    .yajl_string = on_string,
    .yajl_start_map = on_map,
    .yajl_map_key = on_key,
    .yajl_end_map = on_close,
    .yajl_start_array = on_list,
    .yajl_end_array = on_close,
};

static uint64_t count_lines(const unsigned char *text, size_t bytes) {
    uint64_t lines = 0;
    for (const unsigned char *at = text; (at = memchr(at, '\n', bytes - (size_t)(at - text))); at++)
        lines++;
    return lines;
}

static void describe_syntax_error(yajl_handle parser, bool at_end, struct error *err) {
    if (at_end) {
        error_set(err, ERROR_INPUT, "the file is truncated: it ends before its JSON does");
        return;
    }
    unsigned char *message = yajl_get_error(parser, false, NULL, 0);
    error_set(err, ERROR_INPUT, "the JSON is corrupt: %.*s",
              (int)strcspn((const char *)message, "\n"), message);
    yajl_free_error(parser, message);
}

static bool parse(struct stream *stream, yajl_handle parser, struct input *input,
                  unsigned char *chunk, const char *path) {
    uint64_t line = 1, offset = 0, stalled_bytes = 0;
    struct json_mender mender = {0};
    size_t bytes;
    do {
        if (!input_read(input, chunk, CHUNK_BYTES, &bytes, stream->err) ||
            !report_reading(stream->trace, input, stream->err))
            return false;
        json_mend(&mender, (char *)chunk, bytes);
        stream->has_moved = false;
        yajl_status status = bytes ? yajl_parse(parser, chunk, bytes) : yajl_complete_parse(parser);
        size_t used = bytes;
        if (status != yajl_status_ok && yajl_get_bytes_consumed(parser) < bytes)
            used = yajl_get_bytes_consumed(parser);
        line += count_lines(chunk, used);
        offset += used;
        stalled_bytes = stream->has_moved ? 0 : stalled_bytes + bytes;
        if (status == yajl_status_error)
            describe_syntax_error(parser, !bytes, stream->err);
        else if (stalled_bytes > MAX_JSON_TOKEN_BYTES)
            error_set(stream->err, ERROR_INPUT, "a string or a gap passes the limit of %s",
                      format_bytes(MAX_JSON_TOKEN_BYTES).text);
        if (status != yajl_status_ok || stalled_bytes > MAX_JSON_TOKEN_BYTES)
            return FAIL_WITHIN(stream->err, "%s:%" PRIu64 ": byte %" PRIu64, path, line, offset);
    } while (bytes);
    return true;
}

bool json_stream(const struct trace *trace, const char *path, const char *long_key,
                 json_visitor *visit_member, json_visitor *visit_element, void *context,
                 struct error *err) {
    struct input *input = input_open(path, INPUT_TEXT, MAX_TRACE_FILE_BYTES, err);
    if (!input)
        return false;
    struct stream stream = {.trace = trace,
                            .long_key = long_key,
                            .visit_member = visit_member,
                            .visit_element = visit_element,
                            .context = context,
                            .err = err};
    keep_text(&stream, "", 0);
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &stream);
    yajl_config(parser, yajl_dont_validate_strings, true);
    unsigned char *chunk = reallocate(NULL, CHUNK_BYTES + 1, 1);
    bool ok = parse(&stream, parser, input, chunk, path);
    free(chunk);
    yajl_free(parser);
    free(stream.values);
    free(stream.offsets);
    text_free(&stream.texts);
    input_close(input);
    return ok;
}

const struct json_value *json_first(const struct json_value *parent) {
    return parent && parent->size > 1 ? parent + 1 : NULL;
}

const struct json_value *json_next(const struct json_value *parent,
                                   const struct json_value *child) {
    return child && child + child->size < parent + parent->size ? child + child->size : NULL;
}

const struct json_value *json_member(const struct json_value *map, const char *key) {
    const struct json_value *child = json_first(map);
    while (child && (*child->key != *key || strcmp(child->key, key) != 0))
        child = json_next(map, child);
    return child;
}

const char *json_text(const struct json_value *value) {
    return value ? value->text : "";
}

bool json_whole(const struct json_value *value, int64_t *number) {
    const char *text = json_text(value);
    char *end;
    errno = 0;
    long long parsed = strtoll(text, &end, 10);
    bool has_fraction = *end == '.' ? end[1 + strspn(end + 1, "0")] != '\0' : *end != '\0';
    if (end == text || has_fraction || errno)
        return false;
    *number = parsed;
    return true;
}
