/* document.h - YAML and JSON as one tree whose items know their line.
 *
 * Scalars stay text, to be read with their unit. Aliases and merge keys are resolved. A key given
 * twice, or a second document in one file, is an error. All lives in the caller's arena. */
#ifndef PODSIM_BASE_DOCUMENT_DOCUMENT_H
#define PODSIM_BASE_DOCUMENT_DOCUMENT_H

#include "base/units.h"

#include <jansson.h>

enum {
    MAX_DOCUMENT_BYTES = 256 << 20,
    MAX_DOCUMENT_DEPTH = 64,
    MAX_DOCUMENT_ITEMS = 20 * 1000 * 1000, /* with aliases written out */
};

enum item_kind {
    ITEM_NULL,
    ITEM_SCALAR,
    ITEM_LIST,
    ITEM_MAP
};

struct item {
    enum item_kind kind;
    uint32_t line; /* from 1 */
    const char *file;
    const char *key;             /* NULL unless it is in a map */
    const char *text;            /* of a scalar; "" otherwise */
    const struct item *children; /* of a list or a map, in the file's order */
    size_t count;
    bool continues_number; /* in YAML, only a comma parts it from digits before it: [16,384] */
};

/* Read through base/files/input.h. An empty file gives ITEM_NULL. NULL on failure. */
const struct item *document_load(struct arena *arena, const char *path, struct error *err);

/* `name` stands for the file in messages. */
const struct item *document_parse(struct arena *arena, const char *name, const char *text,
                                  size_t bytes, struct error *err);

/* Every item is said to be on line 1. */
const struct item *document_from_json(struct arena *arena, const char *name, const json_t *json,
                                      struct error *err);

/* NULL if `map` is NULL or no map, or if the key is absent or its value null. */
const struct item *item_find(const struct item *map, const char *key);

/* These accept NULL, and give NULL or "" for what is not there. */
static inline const struct item *item_first(const struct item *parent) {
    return parent && parent->count ? parent->children : NULL;
}

static inline const struct item *item_next(const struct item *parent, const struct item *child) {
    return child && child + 1 < parent->children + parent->count ? child + 1 : NULL;
}

static inline const char *item_text(const struct item *item) {
    return item ? item->text : "";
}

/* False, leaving `*number` alone, unless there is an item and it is an integer: -7, "7" or 7.0. */
bool item_integer(const struct item *item, int64_t *number);

/* As item_find(), but absence is an error that names the key. */
const struct item *item_require(const struct item *map, const char *key, struct error *err);

/* These fail with "file:line: key: what is wrong". `item` must not be NULL. */
bool item_expect(const struct item *item, enum item_kind kind, struct error *err);
bool item_quantity(const struct item *item, enum unit unit, double *value, struct error *err);
bool item_whole(const struct item *item, enum unit unit, uint64_t *value, struct error *err);
bool item_switch(const struct item *item, bool *value, struct error *err);

/* `map` is a map with no key outside `keys`; otherwise suggests the nearest. */
bool item_check_keys(const struct item *map, const char *const *keys, size_t count,
                     struct error *err);

/* As check_list_commas(), for every list in or under `item`. */
bool item_check_commas(const struct item *item, struct error *err);

/* Put "file:line: key" before the message in `err`. */
void item_locate(const struct item *item, struct error *err);

/* Both are false: a new message at an item, and the place put before a callee's message. */
#define FAIL_AT(item, err, ...)                                                                    \
    (error_set(err, ERROR_INPUT, __VA_ARGS__), item_locate(item, err), false)
#define FAIL_WITHIN_ITEM(item, err) (item_locate(item, err), false)

#endif
