/* from_json.c - JSON objects, one a line or in a list, or an object of lists, as a table. */
#include "base/table/readers.h"

#include "base/text.h"

#include <float.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

/* A log holds millions of whole numbers, and printf() would take a third of its reading. */
static void add_number(struct text *text, double number) {
    if (number < 0 || number >= 0x1p53 || number != floor(number)) {
        text_printf(text, "%.17g", number);
        return;
    }
    char digits[DBL_DECIMAL_DIG], *end = digits + sizeof digits, *first = end;
    for (uint64_t left = (uint64_t)number; left || first == end; left /= 10)
        *--first = DIGITS[left % 10];
    text_add_bytes(text, first, (size_t)(end - first));
}

/* "[1, 2, 3]", or "[...]" if it holds anything but numbers and texts. */
static void add_list(struct text *text, const json_t *list) {
    text_add(text, "[");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        text_add(text, i ? ", " : "");
        if (json_is_string(item)) {
            text_add(text, json_string_value(item));
        } else if (json_is_number(item)) {
            add_number(text, json_number_value(item));
        } else {
            text_truncate(text, 0);
            text_add(text, "[...");
            break;
        }
    }
    text_add(text, "]");
}

/* What is no number or text still shows what it is, for the error of a reader who wants one. */
static const char *cell_of(struct arena *arena, const json_t *value) {
    if (json_is_string(value))
        return arena_trim(arena, json_string_value(value), json_string_length(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    struct text text = {0};
    if (json_is_number(value))
        add_number(&text, json_number_value(value));
    else if (json_is_array(value))
        add_list(&text, value);
    else
        return json_is_null(value) ? "" : "{...}";
    const char *cell = arena_copy(arena, text.data, text.length + 1, 1);
    text_free(&text);
    return cell;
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

static size_t column_called(const struct table *table, const char *key,
                            bool (*matches)(const char *, const char *)) {
    size_t column = 0;
    while (column < table->column_count && !matches(table->names[column], key))
        column++;
    return column;
}

/* In the last row. */
static void set_cell(struct table *table, const char *key, const json_t *value,
                     const char *const *known) {
    size_t column = column_called(table, key, same_text); /* as nearly always, and much quicker */
    if (column == table->column_count)
        column = column_called(table, key, same_name);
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

/* Whether it has a list for each of several columns; `rows` is the length of the longest. */
static bool has_columns(json_t *object, const char *const *known, size_t *rows) {
    const char *key;
    json_t *value;
    size_t lists = 0;
    *rows = 0;
    json_object_foreach(object, key, value) {
        if (json_is_array(value) && table_known_as(known, key)) {
            lists++;
            *rows = json_array_size(value) > *rows ? json_array_size(value) : *rows;
        }
    }
    return lists > 1;
}

static bool take_rows(struct table *table, json_t *object, uint32_t line, const char *const *known,
                      struct error *err) {
    const char *key;
    json_t *value, *rows = NULL;
    size_t longest, cells = 0;
    if (has_columns(object, known, &longest))
        return take_columns(table, object, longest, line, known, err);
    json_object_foreach(object, key, value)
        if (json_is_object(json_array_get(value, 0)) &&
            json_array_size(value) > json_array_size(rows))
            rows = value;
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
    size_t flags = JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
    size_t bytes = (size_t)(cursor->end - cursor->at);
    json_t *object = json_loadb(cursor->at, bytes, flags, &why);
    /* Integers are read several times as fast as reals, but only up to 63 bits. */
    if (!object && json_error_code(&why) == json_error_numeric_overflow)
        object = json_loadb(cursor->at, bytes, flags | JSON_DECODE_INT_AS_REAL, &why);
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

/* The line ends of a list follow its closing quote, so that later lines keep their numbers. */
static void add_quoted(struct text *copy, const char *list, size_t length) {
    text_add(copy, "\"");
    text_add_bytes(copy, list, length);
    text_add(copy, "\"");
    if (strcspn(list, "\t\n]") == length - 1)
        return;
    for (size_t i = copy->length - length - 1, end = copy->length; i < end; i++) {
        if (copy->data[i] == '\n')
            text_add(copy, "\n");
        if (copy->data[i] == '\n' || copy->data[i] == '\t')
            copy->data[i] = ' ';
    }
}

/* A copy in which each key's list of whole numbers is a text, as its cell will be. So they keep all
 * their digits, where Jansson keeps 63 bits. */
static struct text quote_whole_lists(const char *text) {
    struct text copy = {0};
    const char *copied = text, *at = text;
    for (bool in_text = false; *(at += strcspn(at, in_text ? "\"\\" : "\":")); at++) {
        in_text ^= *at == '"';
        at += *at == '\\' && at[1];
        if (in_text || *at != ':')
            continue;
        const char *list = at + 1 + strspn(at + 1, " \t\n");
        const char *last = *list == '[' ? list + 1 + strspn(list + 1, DIGITS "-, \t\n") : list;
        if (last == list || *last != ']')
            continue;
        text_add_bytes(&copy, copied, (size_t)(list - copied));
        copied = (at = last) + 1;
        add_quoted(&copy, list, (size_t)(copied - list));
    }
    text_add(&copy, copied);
    return copy;
}

static bool begins_with_columns(const struct table *table, const char *text,
                                const char *const *known) {
    struct json_cursor cursor = {text, text + strlen(text), 1};
    take_mark(&cursor, '[');
    json_t *object = take_object(table, &cursor, &(struct error){0});
    size_t rows;
    bool found = has_columns(object, known, &rows);
    json_decref(object);
    return found;
}

static bool take_objects(struct table *table, const char *text, const char *const *known,
                         struct error *err) {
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

bool table_read_json(struct table *table, char *text, const char *const *known, struct error *err) {
    blank_python_floats(text);
    if (begins_with_columns(table, text, known))
        return take_objects(table, text, known, err);
    struct text quoted = quote_whole_lists(text);
    bool ok = take_objects(table, text_string(&quoted), known, err);
    text_free(&quoted);
    return ok;
}
