/* from_yaml.c - builds the tree from libyaml's events. JSON is read as the YAML that it is. */
#include "base/c_locale.h"
#include "base/document/document.h"

#include "base/files/input.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

enum {
    MAX_ANCHORS = 10000
};

struct anchor {
    const char *name;
    struct item item;
    size_t item_count;
    unsigned height;
};

struct tree_builder {
    yaml_parser_t parser;
    struct arena *arena;
    const char *file, *text;
    size_t bytes;
    struct error *err;

    struct item *pending; /* the children of the lists and maps that are still open */
    size_t pending_count, pending_capacity;
    struct anchor *anchors;
    size_t anchor_count, anchor_capacity;
    size_t item_count;
    unsigned deepest;
    bool is_json;
    size_t after_digits; /* where a scalar would start that only a comma parts from digits */
};

#define FAIL_ON_LINE(reader, line, ...)                                                            \
    (error_set((reader)->err, ERROR_INPUT, __VA_ARGS__),                                           \
     FAIL_WITHIN((reader)->err, "%s:%zu", (reader)->file, (size_t)(line)))

static const char *start_of_line(const struct tree_builder *reader, size_t line) {
    const char *at = reader->text, *end = at + reader->bytes;
    for (const char *next; line > 1 && (next = memchr(at, '\n', (size_t)(end - at))); line--)
        at = next + 1;
    return at;
}

static bool line_holds(const struct tree_builder *reader, size_t line, const char *part) {
    const char *end = reader->text + reader->bytes;
    size_t length = strlen(part);
    for (const char *at = start_of_line(reader, line); (size_t)(end - at) >= length && *at != '\n';
         at++)
        if (memcmp(at, part, length) == 0)
            return true;
    return false;
}

static bool is_indented_by_tab(const struct tree_builder *reader, size_t line) {
    const char *at = start_of_line(reader, line), *end = reader->text + reader->bytes;
    while (at < end && *at == ' ')
        at++;
    return at < end && *at == '\t';
}

/* What editors and web pages leave in a file, and libyaml's own words would not point to. It may
 * move `line`, and is NULL if there is no such thing. */
static const char *unseen_cause(const struct tree_builder *reader, size_t *line) {
    if (line_holds(reader, *line, "// ") || line_holds(reader, *line - 1, "// ")) {
        *line -= !line_holds(reader, *line, "// ");
        return "neither JSON nor YAML has comments with //; delete this one";
    }
    if (reader->parser.error != YAML_SCANNER_ERROR)
        return NULL;
    if (is_indented_by_tab(reader, *line))
        return "YAML is indented with spaces, but here is a tab";
    if (line_holds(reader, *line, "```"))
        return "this is a Markdown fence; keep only the lines between the fences";
    /* Such a space joins its line to the next, where the parser then stumbles. */
    for (size_t at = *line > 1 ? *line - 1 : 1; at <= *line; at++)
        if (line_holds(reader, at, ":" NO_BREAK_SPACE)) {
            *line = at;
            return "a no-break space follows the colon; type a plain one";
        }
    return NULL;
}

static bool next_event(struct tree_builder *reader, yaml_event_t *event) {
    yaml_parser_t *parser = &reader->parser;
    if (yaml_parser_parse(parser, event))
        return true;
    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR)
        for (size_t i = 0; i < parser->problem_offset && i < reader->bytes; i++)
            line += reader->text[i] == '\n';
    const char *cause = unseen_cause(reader, &line);
    if (cause)
        return FAIL_ON_LINE(reader, line, "%s", cause);
    if (!parser->context)
        return FAIL_ON_LINE(reader, line, "%s", parser->problem ? parser->problem : "unreadable");
    return FAIL_ON_LINE(reader, line, "%s %s from line %zu", parser->problem, parser->context,
                        parser->context_mark.line + 1);
}

static void push(struct tree_builder *reader, struct item item) {
    reader->pending =
        reserve(reader->pending, &reader->pending_capacity, reader->pending_count + 1, sizeof item);
    reader->pending[reader->pending_count++] = item;
}

static int by_key_then_place(const void *left, const void *right) {
    const struct item *a = *(const struct item *const *)left,
                      *b = *(const struct item *const *)right;
    int order = strcmp(a->key, b->key);
    return order ? order : (a > b) - (a < b);
}

/* Add the keys that "<<" brings to the map whose children start at `first`. */
static bool push_merged(struct tree_builder *reader, size_t first) {
    for (size_t i = first, own_end = reader->pending_count; i < own_end; i++) {
        struct item merge = reader->pending[i];
        if (!same_text(merge.key, "<<"))
            continue;
        const struct item *maps = merge.kind == ITEM_LIST ? merge.children : &merge;
        for (size_t m = 0; m < (merge.kind == ITEM_LIST ? merge.count : 1); m++) {
            if (!item_expect(&maps[m], ITEM_MAP, reader->err))
                return false;
            for (size_t k = 0; k < maps[m].count; k++)
                push(reader, maps[m].children[k]);
        }
    }
    return true;
}

/* A key written twice is an error; one that is merged in gives way to the earlier one. */
static bool settle_keys(struct tree_builder *reader, size_t first) {
    size_t own_count = reader->pending_count - first;
    if (!own_count)
        return true;
    if (!push_merged(reader, first))
        return false;
    size_t count = reader->pending_count - first;
    struct item *children = reader->pending + first, **sorted = allocate(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &children[i];
    qsort(sorted, count, sizeof *sorted, by_key_then_place);
    bool ok = true;
    for (size_t i = count - 1; ok && i > 0; i--) {
        if (!same_text(sorted[i]->key, sorted[i - 1]->key))
            continue;
        if (sorted[i] < children + own_count)
            ok = FAIL_AT(sorted[i], reader->err, "is given twice, first on line %u; keep one",
                         sorted[i - 1]->line);
        sorted[i]->key = NULL;
    }
    free(sorted);
    reader->pending_count = first;
    for (size_t i = 0; i < count; i++)
        if (children[i].key && !same_text(children[i].key, "<<"))
            reader->pending[reader->pending_count++] = children[i];
    return ok;
}

enum parse_step {
    STEP_FAILED,
    STEP_ITEM,
    STEP_END
};

static enum parse_step read_item(struct tree_builder *reader, unsigned depth, struct item *item);

static enum parse_step read_entry(struct tree_builder *reader, unsigned depth, struct item *entry) {
    struct item key;
    enum parse_step step = read_item(reader, depth, &key);
    if (step != STEP_ITEM)
        return step;
    if (key.kind != ITEM_SCALAR) {
        (void)FAIL_ON_LINE(reader, key.line, "a key must be plain text");
        return STEP_FAILED;
    }
    step = read_item(reader, depth, entry);
    if (step == STEP_ITEM && key.continues_number && entry->kind == ITEM_NULL) {
        (void)FAIL_ON_LINE(reader, key.line,
                           "the comma before '%.100s' cuts a number in two; leave out thousands "
                           "separators, and use a point for decimals",
                           key.text);
        return STEP_FAILED;
    }
    entry->key = key.text;
    entry->line = key.line;
    return step;
}

static bool read_children(struct tree_builder *reader, unsigned depth, struct item *item) {
    size_t first = reader->pending_count;
    bool is_map = item->kind == ITEM_MAP;
    struct item child;
    enum parse_step step;
    while ((step = (is_map ? read_entry : read_item)(reader, depth + 1, &child)) == STEP_ITEM)
        push(reader, child);
    if (step == STEP_FAILED || (is_map && !settle_keys(reader, first)))
        return false;
    item->count = reader->pending_count - first;
    if (item->count)
        item->children =
            arena_copy(reader->arena, reader->pending + first, item->count, sizeof child);
    reader->pending_count = first;
    return true;
}

static void read_scalar(struct tree_builder *reader, const yaml_event_t *event, struct item *item) {
    const char *value = (const char *)event->data.scalar.value;
    size_t length = event->data.scalar.length;
    if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE) {
        item->kind = ITEM_SCALAR;
        item->text = arena_copy(reader->arena, value, length + 1, 1);
    } else if (length && (strchr(value, ' ') || !has_word("~ null Null NULL", value))) {
        item->kind = ITEM_SCALAR;
        item->text = arena_trim(reader->arena, value, length);
        item->continues_number = !reader->is_json && reader->after_digits &&
                                 strspn(value, DIGITS) &&
                                 event->start_mark.index == reader->after_digits;
        if (strchr(DIGITS, value[length - 1]))
            reader->after_digits = event->end_mark.index + 1;
    }
}

static bool read_alias(struct tree_builder *reader, const char *name, unsigned depth,
                       struct item *item) {
    for (size_t i = reader->anchor_count; i-- > 0;) {
        const struct anchor *anchor = &reader->anchors[i];
        if (same_text(anchor->name, name)) {
            *item = anchor->item;
            reader->item_count += anchor->item_count;
            reader->deepest = depth + anchor->height;
            return true;
        }
    }
    return FAIL_ON_LINE(reader, item->line, "*%s is used before any &%s is complete", name, name);
}

static bool add_anchor(struct tree_builder *reader, struct anchor anchor) {
    if (reader->anchor_count == MAX_ANCHORS)
        return FAIL_ON_LINE(reader, anchor.item.line, "more than %d anchors", MAX_ANCHORS);
    anchor.name = arena_format(reader->arena, "%s", anchor.name);
    reader->anchors =
        reserve(reader->anchors, &reader->anchor_capacity, reader->anchor_count + 1, sizeof anchor);
    reader->anchors[reader->anchor_count++] = anchor;
    return true;
}

static bool within_limits(struct tree_builder *reader, uint32_t line) {
    if (reader->deepest > MAX_DOCUMENT_DEPTH)
        return FAIL_ON_LINE(reader, line, "nested more than %d deep", MAX_DOCUMENT_DEPTH);
    if (reader->item_count > MAX_DOCUMENT_ITEMS)
        return FAIL_ON_LINE(reader, line, "more than %s items, counting those of each alias",
                            format_count(MAX_DOCUMENT_ITEMS).text);
    return true;
}

static bool read_node(struct tree_builder *reader, const yaml_event_t *event, unsigned depth,
                      struct item *item) {
    size_t items_before = reader->item_count++;
    reader->deepest = depth;
    if (!within_limits(reader, item->line))
        return false;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, (const char *)event->data.alias.anchor, depth, item) &&
               within_limits(reader, (uint32_t)event->start_mark.line + 1);

    const yaml_char_t *anchor;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = event->data.scalar.anchor;
        read_scalar(reader, event, item);
    } else {
        bool is_map = event->type == YAML_MAPPING_START_EVENT;
        anchor = is_map ? event->data.mapping_start.anchor : event->data.sequence_start.anchor;
        item->kind = is_map ? ITEM_MAP : ITEM_LIST;
        if (!read_children(reader, depth, item))
            return false;
    }
    return !anchor || add_anchor(reader, (struct anchor){(const char *)anchor, *item,
                                                         reader->item_count - items_before,
                                                         reader->deepest - depth});
}

/* The next node of the stream, or the end of the list, map or stream that holds it. */
static enum parse_step read_item(struct tree_builder *reader, unsigned depth, struct item *item) {
    yaml_event_t event = {0};
    do {
        yaml_event_delete(&event);
        if (!next_event(reader, &event))
            return STEP_FAILED;
    } while (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT ||
             event.type == YAML_DOCUMENT_END_EVENT);

    *item = (struct item){
        .line = (uint32_t)event.start_mark.line + 1, .file = reader->file, .text = ""};
    enum parse_step step = STEP_END;
    if (event.type == YAML_SCALAR_EVENT || event.type == YAML_ALIAS_EVENT ||
        event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT) {
        unsigned deepest_before = reader->deepest;
        step = read_node(reader, &event, depth, item) ? STEP_ITEM : STEP_FAILED;
        if (deepest_before > reader->deepest)
            reader->deepest = deepest_before;
    }
    yaml_event_delete(&event);
    return step;
}

static bool read_only_document(struct tree_builder *reader, struct item *root) {
    enum parse_step step = read_item(reader, 0, root);
    for (struct item next; step == STEP_ITEM;) {
        step = read_item(reader, 0, &next);
        if (step == STEP_ITEM && next.kind != ITEM_NULL)
            return FAIL_ON_LINE(reader, next.line, "a second document starts; keep one in a file");
    }
    return step == STEP_END;
}

static const struct item *parse_yaml(struct arena *arena, const char *name, const char *text,
                                     size_t bytes, struct error *err) {
    struct tree_builder reader = {.arena = arena,
                                  .file = arena_format(arena, "%s", name),
                                  .text = text,
                                  .bytes = bytes,
                                  .is_json = bytes > 1 && *text == '{' && text[1] == '"',
                                  .err = err};
    struct item *root = arena_allocate(arena, 1, sizeof *root);
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, bytes);
    bool ok = read_only_document(&reader, root);
    yaml_parser_delete(&reader.parser);
    free(reader.pending);
    free(reader.anchors);
    return ok ? root : NULL;
}

const struct item *document_parse(struct arena *arena, const char *name, const char *text,
                                  size_t bytes, struct error *err) {
    IN_C_LOCALE;
    const struct item *root = parse_yaml(arena, name, text, bytes, err);
    if (root)
        return root;
    /* A little JSON is no YAML 1.1, such as an escaped surrogate pair. */
    json_t *json = json_loadb(text, bytes, JSON_REJECT_DUPLICATES, NULL);
    if (json)
        root = document_from_json(arena, name, json, err);
    json_decref(json);
    return root;
}

const struct item *document_load(struct arena *arena, const char *path, struct error *err) {
    struct text content = {0};
    const struct item *root = input_load(path, MAX_DOCUMENT_BYTES, &content, err)
                                  ? document_parse(arena, path, content.data, content.length, err)
                                  : NULL;
    text_free(&content);
    return root;
}
