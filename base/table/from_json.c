/* from_json.c - JSON objects, one a line or in a list, or an object of lists, as a table. */
#include "base/table/readers.h"

#include "base/text.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

/* "[1, 2, 3]", or NULL if it holds anything but numbers and texts. */
static const char *flat_list(struct arena *arena, const json_t *list) {
    struct text text = {0};
    size_t count = 0;
    for (const json_t *item; (item = json_array_get(list, count)); count++) {
        double number = json_number_value(item);
        const char *comma = count ? ", " : "";
        if (json_is_string(item))
            text_printf(&text, "%s%s", comma, json_string_value(item));
        else if (!json_is_number(item))
            break;
        else if (fabs(number) < 0x1p53 && number == floor(number)) /* several times as fast */
            text_printf(&text, "%s%lld", comma, (long long)number);
        else
            text_printf(&text, "%s%.17g", comma, number);
    }
    bool is_flat = count == json_array_size(list);
    const char *cell = is_flat ? arena_format(arena, "[%s]", text_string(&text)) : NULL;
    text_free(&text);
    return cell;
}

/* What is no number or text still shows what it is, for the error of a reader who wants one. */
static const char *cell_of(struct arena *arena, const json_t *value) {
    if (json_is_string(value))
        return arena_trim(arena, json_string_value(value), json_string_length(value));
    if (json_is_number(value))
        return arena_format(arena, "%.17g", json_number_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    if (!json_is_array(value))
        return json_is_null(value) ? "" : "{...}";
    const char *list = flat_list(arena, value);
    return list ? list : "[...]";
}

/* The rows so far move apart, the last cell first, to make room for it. */
static void add_column(struct table *table, const char *name) {
    size_t before = table->column_count, columns = ++table->column_count;
    const char **names = arena_allocate(&table->arena, columns, sizeof *names);
    for (size_t i = 0; i < before; i++)
        names[i] = table->names[i];
    names[before] = arena_format(&table->arena, "%s", name);
    table->names = names;
    table->cells = reserve(table->cells, &table->cell_capacity, table->row_count * columns,
                           sizeof *table->cells);
    for (size_t row = table->row_count; row-- > 0;) {
        memmove(table->cells + row * columns, table->cells + row * before,
                before * sizeof *table->cells);
        table->cells[row * columns + before] = "";
    }
}

/* In the last row. */
static void set_cell(struct table *table, const char *key, const json_t *value,
                     const char *const *known) {
    size_t column = 0;
    while (column < table->column_count && !same_name(table->names[column], key))
        column++;
    if (column == table->column_count && table_known_as(known, key))
        add_column(table, key);
    if (column < table->column_count)
        table->cells[(table->row_count - 1) * table->column_count + column] =
            cell_of(&table->arena, value);
}

/* The keys of an inner object, such as a response's "usage", count too, but yield to the outer. */
static void set_cells(struct table *table, json_t *object, const char *const *known) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
        if (json_is_object(value))
            set_cells(table, value, known);
    json_object_foreach(object, key, value)
        set_cell(table, key, value, known);
}

/* Each known key with a list is a column, as in the results of vLLM's benchmark. */
static bool take_columns(struct table *table, json_t *object, size_t rows, uint32_t line,
                         const char *const *known, struct error *err) {
    const char *key;
    json_t *list;
    for (size_t row = 0; row < rows; row++) {
        if (!table_add_row(table, line, err))
            return false;
        json_object_foreach(object, key, list) {
            if (!json_is_array(list) || !table_known_as(known, key))
                continue;
            if (json_array_size(list) != rows)
                return FAIL_INPUT(err, "%s:%u: %s has %zu entries, but another list has %zu",
                                  table->file, line, key, json_array_size(list), rows);
            set_cell(table, key, json_array_get(list, row), known);
        }
    }
    return true;
}

static bool take_rows(struct table *table, json_t *object, uint32_t line, const char *const *known,
                      struct error *err) {
    const char *key;
    json_t *value, *rows = NULL;
    size_t lists = 0, longest = 0, cells = 0;
    json_object_foreach(object, key, value) {
        if (json_is_object(json_array_get(value, 0)) &&
            json_array_size(value) > json_array_size(rows))
            rows = value;
        if (json_is_array(value) && table_known_as(known, key)) {
            lists++;
            longest = json_array_size(value) > longest ? json_array_size(value) : longest;
        }
    }
    if (lists > 1)
        return take_columns(table, object, longest, line, known, err);
    /* A list of objects holds the rows if they have a table's keys: "requests", not "messages". */
    json_object_foreach(json_array_get(rows, 0), key, value)
        cells += table_known_as(known, key) != NULL;
    for (size_t row = 0; row < (cells > 2 ? json_array_size(rows) : 1); row++) {
        if (!table_add_row(table, line, err))
            return false;
        set_cells(table, cells > 2 ? json_array_get(rows, row) : object, known);
    }
    return true;
}

struct json_cursor {
    const char *at, *end;
    uint32_t line;
};

static void advance(struct json_cursor *cursor, size_t bytes) {
    for (; bytes; bytes--)
        cursor->line += *cursor->at++ == '\n';
}

/* Pass over blanks, and then over `mark` if it is there. */
static bool take_mark(struct json_cursor *cursor, char mark) {
    advance(cursor, strspn(cursor->at, " \t\n"));
    bool found = *cursor->at == mark;
    cursor->at += found && mark;
    return found;
}

/* NULL on failure. */
static json_t *take_object(const struct table *table, struct json_cursor *cursor,
                           struct error *err) {
    json_error_t why;
    size_t flags =
        JSON_DECODE_INT_AS_REAL | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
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

/* Python writes NaN and Infinity, which JSON lacks. They become empty texts, and no byte moves. */
static void blank_python_floats(char *at) {
    for (bool in_text = false; *(at += strcspn(at, in_text ? "\"\\" : "\"NI-")); at++) {
        in_text ^= *at == '"';
        if (in_text) {
            at += *at == '\\' && at[1];
        } else if (starts_with(at, "NaN") || starts_with(at + (*at == '-'), "Infinity")) {
            size_t length = strspn(at, "-NaInfity");
            memset(at, ' ', length);
            at[0] = at[1] = '"';
            at += length - 1;
        }
    }
}

bool table_read_json(struct table *table, char *text, const char *const *known, struct error *err) {
    blank_python_floats(text);
    struct json_cursor cursor = {text, text + strlen(text), 1};
    bool in_list = take_mark(&cursor, '[');
    while (!take_mark(&cursor, '\0')) {
        uint32_t line = cursor.line;
        json_t *object = take_object(table, &cursor, err);
        bool ok = object && take_rows(table, object, line, known, err);
        json_decref(object);
        if (!ok)
            return false;
        in_list = in_list && (take_mark(&cursor, ',') || !take_mark(&cursor, ']'));
    }
    return !in_list || FAIL_INPUT(err, "%s:%u: the file is truncated: its list never closes",
                                  table->file, cursor.line);
}
