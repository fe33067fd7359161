/* from_json.c - JSON objects, one a line or in a list, as a table. */
#include "base/table/readers.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* A list or an object is kept as text, so that a reader who wants a number says what it found. */
static const char *cell_of(struct arena *arena, const json_t *value) {
    if (json_is_string(value))
        return arena_trim(arena, json_string_value(value), json_string_length(value));
    if (json_is_number(value))
        return arena_format(arena, "%.17g", json_number_value(value));
    if (json_is_null(value))
        return "";
    char *written = json_dumps(value, JSON_ENCODE_ANY);
    const char *cell = arena_format(arena, "%s", written ? written : "");
    free(written);
    return cell;
}

/* The rows so far move apart, the last cell first, to make room for it. */
static void add_column(struct table *table, const char *name) {
    size_t before = table->column_count, columns = ++table->column_count;
    table->names[before] = arena_format(&table->arena, "%s", name);
    table->cells = reserve(table->cells, &table->cell_capacity, table->row_count * columns,
                           sizeof *table->cells);
    for (size_t row = table->row_count; row-- > 0;) {
        memmove(table->cells + row * columns, table->cells + row * before,
                before * sizeof *table->cells);
        table->cells[row * columns + before] = "";
    }
}

static bool take_row(struct table *table, json_t *object, uint32_t line, const char *const *known,
                     struct error *err) {
    if (!table_add_row(table, line, err))
        return false;
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        size_t column = 0;
        while (column < table->column_count && !same_name(table->names[column], key))
            column++;
        if (column == table->column_count && table_known_as(known, key))
            add_column(table, key);
        if (column < table->column_count)
            table->cells[(table->row_count - 1) * table->column_count + column] =
                cell_of(&table->arena, value);
    }
    return true;
}

struct cursor {
    const char *at, *end;
    uint32_t line;
};

static void advance(struct cursor *cursor, size_t bytes) {
    for (; bytes; bytes--)
        cursor->line += *cursor->at++ == '\n';
}

/* Pass over blanks, and then over `mark` if it is there. */
static bool take_mark(struct cursor *cursor, char mark) {
    advance(cursor, strspn(cursor->at, " \t\n"));
    bool found = *cursor->at == mark;
    cursor->at += found && mark;
    return found;
}

/* NULL on failure. */
static json_t *take_object(const struct table *table, struct cursor *cursor, struct error *err) {
    json_error_t why;
    size_t flags = JSON_DECODE_INT_AS_REAL | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES;
    json_t *object = json_loadb(cursor->at, (size_t)(cursor->end - cursor->at), flags, &why);
    if (json_is_object(object)) {
        advance(cursor, (size_t)why.position);
        return object;
    }
    json_decref(object);
    error_set(err, ERROR_INPUT, "%s:%u: each row must be one JSON object%s%s", table->file,
              cursor->line, *why.text ? ": " : "", why.text);
    return NULL;
}

bool table_read_json(struct table *table, const char *text, const char *const *known,
                     struct error *err) {
    size_t known_count = 0;
    while (known[known_count])
        known_count++;
    table->names = arena_allocate(&table->arena, known_count, sizeof *table->names);
    struct cursor cursor = {text, text + strlen(text), 1};
    bool in_list = take_mark(&cursor, '[');
    while (!take_mark(&cursor, '\0')) {
        uint32_t line = cursor.line;
        json_t *object = take_object(table, &cursor, err);
        bool ok = object && take_row(table, object, line, known, err);
        json_decref(object);
        if (!ok)
            return false;
        in_list = in_list && (take_mark(&cursor, ',') || !take_mark(&cursor, ']'));
    }
    return !in_list || FAIL_INPUT(err, "%s:%u: the file is truncated: its list never closes",
                                  table->file, cursor.line);
}
