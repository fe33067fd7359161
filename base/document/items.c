/* items.c - reading values out of a document's tree, and making one from parsed JSON. */
#include "base/document/document.h"
#include "base/suggest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void item_locate(const struct item *item, struct error *err) {
    if (item->key)
        error_prefix(err, "%.100s", item->key);
    error_prefix(err, "%s:%u", item->file, item->line);
}

const struct item *item_find(const struct item *map, const char *key) {
    for (size_t i = 0; map && map->kind == ITEM_MAP && i < map->count; i++)
        if (*map->children[i].key == *key && strcmp(map->children[i].key, key) == 0)
            return map->children[i].kind == ITEM_NULL ? NULL : &map->children[i];
    return NULL;
}

bool item_integer(const struct item *item, int64_t *number) {
    const char *text = item_text(item);
    char *end;
    errno = 0;
    long long parsed = strtoll(text, &end, 10);
    bool has_fraction = *end == '.' ? end[1 + strspn(end + 1, "0")] != '\0' : *end != '\0';
    if (end == text || has_fraction || errno)
        return false;
    *number = parsed;
    return true;
}

const struct item *item_require(const struct item *map, const char *key, struct error *err) {
    const struct item *item = item_find(map, key);
    if (!item && item_expect(map, ITEM_MAP, err)) {
        error_set(err, ERROR_INPUT, "the key '%s' is missing", key);
        item_locate(map, err);
    }
    return item;
}

bool item_expect(const struct item *item, enum item_kind kind, struct error *err) {
    static const char *const nouns[] = {
        [ITEM_NULL] = "nothing",
        [ITEM_SCALAR] = "a single value",
        [ITEM_LIST] = "a list",
        [ITEM_MAP] = "a map of 'key: value'",
    };
    return item->kind == kind ||
           FAIL_AT(item, err, "expected %s, but found %s", nouns[kind], nouns[item->kind]);
}

bool item_quantity(const struct item *item, enum unit unit, double *value, struct error *err) {
    return item_expect(item, ITEM_SCALAR, err) &&
           (parse_quantity(item->text, unit, value, err) || FAIL_WITHIN_ITEM(item, err));
}

bool item_whole(const struct item *item, enum unit unit, uint64_t *value, struct error *err) {
    return item_expect(item, ITEM_SCALAR, err) &&
           (parse_whole(item->text, unit, value, err) || FAIL_WITHIN_ITEM(item, err));
}

bool item_switch(const struct item *item, bool *value, struct error *err) {
    return item_expect(item, ITEM_SCALAR, err) &&
           (parse_switch(item->text, value, err) || FAIL_WITHIN_ITEM(item, err));
}

bool item_check_keys(const struct item *map, const char *const *keys, size_t count,
                     struct error *err) {
    if (!item_expect(map, ITEM_MAP, err))
        return false;
    for (size_t i = 0; i < map->count; i++) {
        const struct item *child = &map->children[i];
        size_t index;
        if (!find_name("key", child->key, keys, count, &index, err))
            return FAIL_WITHIN(err, "%s:%u", child->file, child->line);
        /* item_find() would pass over it in silence. */
        if (!same_text(child->key, keys[index]))
            return FAIL_AT(child, err, "write this key as '%s'", keys[index]);
    }
    return true;
}

bool item_check_commas(const struct item *item, struct error *err) {
    struct text number = {0};
    bool ok = true;
    for (const struct item *at = item_first(item), *next; ok && at; at = next) {
        next = item_next(item, at);
        text_printf(&number, "%s%s", number.length ? "," : "", at->text);
        if (next && next->continues_number)
            continue;
        ok = at->continues_number
                 ? check_list_commas(number.data, UNIT_NUMBER, err) || FAIL_WITHIN_ITEM(item, err)
                 : item_check_commas(at, err);
        text_truncate(&number, 0);
    }
    text_free(&number);
    return ok;
}

static const char *scalar_text(struct arena *arena, const json_t *json) {
    if (json_is_string(json))
        return arena_format(arena, "%s", json_string_value(json));
    if (json_is_boolean(json))
        return json_is_true(json) ? "true" : "false";
    if (json_is_integer(json))
        return arena_format(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(json));
    return arena_format(arena, "%s", format_exact(json_real_value(json), UNIT_NUMBER).text);
}

static bool convert(struct arena *arena, const json_t *json, unsigned depth, struct item *item) {
    item->line = 1;
    item->text = "";
    if (!json_is_object(json) && !json_is_array(json)) {
        item->kind = json && !json_is_null(json) ? ITEM_SCALAR : ITEM_NULL;
        if (item->kind == ITEM_SCALAR)
            item->text = scalar_text(arena, json);
        return true;
    }
    item->kind = json_is_object(json) ? ITEM_MAP : ITEM_LIST;
    item->count = json_object_size(json) + json_array_size(json);
    struct item *children = arena_allocate(arena, item->count, sizeof *children);
    item->children = children;
    void *entry = json_object_iter((json_t *)json);
    for (size_t i = 0; i < item->count; i++) {
        const json_t *child = entry ? json_object_iter_value(entry) : json_array_get(json, i);
        children[i].file = item->file;
        if (entry) {
            children[i].key = arena_format(arena, "%s", json_object_iter_key(entry));
            entry = json_object_iter_next((json_t *)json, entry);
        }
        if (depth == MAX_DOCUMENT_DEPTH || !convert(arena, child, depth + 1, &children[i]))
            return false;
    }
    return true;
}

const struct item *document_from_json(struct arena *arena, const char *name, const json_t *json,
                                      struct error *err) {
    struct item *root = arena_allocate(arena, 1, sizeof *root);
    root->file = arena_format(arena, "%s", name);
    if (convert(arena, json, 0, root))
        return root;
    error_set(err, ERROR_INPUT, "%s: nested more than %d deep", name, MAX_DOCUMENT_DEPTH);
    return NULL;
}
