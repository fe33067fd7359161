/* json_stream.h - a large JSON file, one small tree at a time. */
#ifndef PODSIM_TRACES_KINETO_JSON_STREAM_H
#define PODSIM_TRACES_KINETO_JSON_STREAM_H

#include "traces/trace.h"

enum {
    MAX_JSON_DEPTH = 64,
    MAX_JSON_TOKEN_BYTES = 16 << 20,
    MAX_JSON_PIECE_BYTES = 256 << 20, /* of one tree, in memory */
};

enum json_kind {
    VALUE_SCALAR,
    VALUE_LIST,
    VALUE_MAP
};

/* A value's children follow it in memory. Numbers and booleans stay text. */
struct json_value {
    enum json_kind kind;
    uint32_t size;          /* itself and all below it */
    const char *key, *text; /* "" where it has none */
};

/* `piece` is good until the visitor returns. */
typedef bool json_visitor(void *context, const struct json_value *piece, struct error *err);

/* Visit each member of the file's top map, except that the list under `long_key` goes to
 * `visit_element` one element at a time. So does a list that is the whole file. */
bool json_stream(const struct trace *trace, const char *path, const char *long_key,
                 json_visitor *visit_member, json_visitor *visit_element, void *context,
                 struct error *err);

/* These accept NULL, and give NULL for what is not there. */
const struct json_value *json_first(const struct json_value *parent);
const struct json_value *json_next(const struct json_value *parent, const struct json_value *child);
const struct json_value *json_member(const struct json_value *map, const char *key);

/* "" for NULL. */
const char *json_text(const struct json_value *value);

/* False, leaving `*number` alone, unless the value is a whole number: 7, "7" or 7.0. */
bool json_whole(const struct json_value *value, int64_t *number);

#endif
