#include "traces/kineto/json_stream.h"

#include "traces/kineto/json_mend.h"
#include "traces/reading/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

enum {
    CHUNK_BYTES = 256 << 10,
    MAX_JSON_TOKEN_BYTES = 16 << 20
};

struct json_stream {
    const struct trace *trace;
    const char *long_key;
    item_visitor *visit_member, *visit_element;
    void *context;
    struct error *err;

    uint32_t outer_depth; /* open maps and lists that are not kept: the top, and the long list */
    bool in_long_list;
    bool has_moved; /* a token has ended in this chunk */

    /* The piece being built. */
    struct arena arena;
    size_t held_bytes;
    LIST_OF(struct item) pending; /* each open map or list, followed by its children so far */
    const char *key;              /* of the next value */
    size_t open[MAX_DOCUMENT_DEPTH];
    uint32_t depth;
};

static const char *keep_text(struct json_stream *stream, const void *text, size_t bytes) {
    stream->held_bytes += bytes;
    stream->has_moved = true;
    return memcpy(arena_allocate(&stream->arena, bytes + 1, 1), text, bytes);
}

static bool visit_if_whole(struct json_stream *stream) {
    if (stream->depth)
        return true;
    item_visitor *visit = stream->in_long_list ? stream->visit_element : stream->visit_member;
    bool ok = visit(stream->context, stream->pending.at, stream->err);
    stream->pending.count = stream->held_bytes = 0;
    arena_clear(&stream->arena);
    return ok;
}

static bool add_value(struct json_stream *stream, enum item_kind kind, const char *text) {
    LIST_ADD(stream->pending, ((struct item){.kind = kind, .key = stream->key, .text = text}));
    stream->key = NULL;
    stream->has_moved = true;
    stream->held_bytes += sizeof(struct item);
    return stream->held_bytes <= MAX_DOCUMENT_BYTES ||
           FAIL_INPUT(stream->err, "one event or header passes the limit of %s",
                      format_bytes(MAX_DOCUMENT_BYTES).text);
}

static int on_scalar(void *stream, const char *text, size_t bytes) {
    return add_value(stream, ITEM_SCALAR, keep_text(stream, text, bytes)) && visit_if_whole(stream);
}

static int on_boolean(void *stream, int value) {
    return add_value(stream, ITEM_SCALAR, value ? "true" : "false") && visit_if_whole(stream);
}

static int on_string(void *stream, const unsigned char *text, size_t bytes) {
    return on_scalar(stream, (const char *)text, bytes);
}

static int on_key(void *context, const unsigned char *text, size_t bytes) {
    struct json_stream *stream = context;
    stream->key = keep_text(stream, text, bytes);
    return true;
}

static bool open_value(struct json_stream *stream, enum item_kind kind) {
    bool is_long = kind == ITEM_LIST && !stream->depth && !stream->in_long_list &&
                   (!stream->outer_depth || same_text(stream->key, stream->long_key));
    if (is_long || !stream->outer_depth) {
        stream->outer_depth++;
        stream->in_long_list = is_long;
        stream->key = NULL;
        return true;
    }
    if (stream->depth == MAX_DOCUMENT_DEPTH)
        return FAIL_INPUT(stream->err, "the nesting passes the limit of %d levels",
                          MAX_DOCUMENT_DEPTH);
    stream->open[stream->depth++] = stream->pending.count;
    return add_value(stream, kind, "");
}

static int on_map(void *stream) {
    return open_value(stream, ITEM_MAP);
}

static int on_list(void *stream) {
    return open_value(stream, ITEM_LIST);
}

static int on_close(void *context) {
    struct json_stream *stream = context;
    if (!stream->depth) {
        stream->outer_depth--;
        stream->in_long_list = false;
        return true;
    }
    size_t opened = stream->open[--stream->depth];
    struct item *parent = &stream->pending.at[opened];
    parent->count = stream->pending.count - opened - 1;
    parent->children = arena_copy(&stream->arena, parent + 1, parent->count, sizeof *parent);
    stream->pending.count = opened + 1;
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

static bool parse(struct json_stream *stream, yajl_handle parser, struct input *input,
                  unsigned char *chunk, const char *path) {
    uint64_t line = 1, offset = 0, stalled_bytes = 0;
    struct json_mender mender = {0};
    size_t bytes;
    do {
        if (!input_read(input, chunk, CHUNK_BYTES, &bytes, stream->err) ||
            !report_reading(stream->trace, input, stream->err))
            return false;
        mend_json(&mender, (char *)chunk, bytes);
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

bool stream_json(const struct trace *trace, const char *path, const char *long_key,
                 item_visitor *visit_member, item_visitor *visit_element, void *context,
                 struct error *err) {
    struct input *input = input_open(path, INPUT_TEXT, MAX_TRACE_FILE_BYTES, err);
    if (!input)
        return false;
    struct json_stream stream = {.trace = trace,
                                 .long_key = long_key,
                                 .visit_member = visit_member,
                                 .visit_element = visit_element,
                                 .context = context,
                                 .err = err};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &stream);
    yajl_config(parser, yajl_dont_validate_strings, true);
    unsigned char *chunk = reallocate(NULL, CHUNK_BYTES + 1, 1);
    bool ok = parse(&stream, parser, input, chunk, path);
    free(chunk);
    yajl_free(parser);
    free(stream.pending.at);
    arena_free(&stream.arena);
    input_close(input);
    return ok;
}
