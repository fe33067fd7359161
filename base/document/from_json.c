/* from_json.c - a document's tree from JSON that is already parsed. */
#include "base/document/document.h"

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
