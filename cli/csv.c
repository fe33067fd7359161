#include "cli/csv.h"

#include <csv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Add the leaves of `value` to the object `flat`. `path` is left as it was found. */
static void flatten(json_t *value, struct text *path, json_t *flat) {
    if (!json_is_object(value)) {
        const json_t *first = json_array_get(value, 0);
        if (!json_is_array(value) || (first && !json_is_object(first)))
            json_object_set(flat, text_string(path), value);
        return;
    }
    size_t length = path->length;
    const char *key;
    json_t *member;
    json_object_foreach(value, key, member) {
        text_printf(path, "%s%s", length ? "." : "", key);
        flatten(member, path, flat);
        text_truncate(path, length);
    }
}

static void add_text(struct text *row, const char *text) {
    struct text cell = {0};
    char first_seen = text[strspn(text, " \n")];
    text_printf(&cell, "%s%s", first_seen && strchr("=+-@\t\r", first_seen) ? "'" : "", text);
    if (strpbrk(cell.data, ",;\"\t\r\n")) {
        size_t room = 2 * cell.length + 2;
        char *quoted = allocate(room, 1);
        text_add_bytes(row, quoted, csv_write(quoted, room, cell.data, cell.length));
        free(quoted);
    } else {
        text_add(row, cell.data);
    }
    text_free(&cell);
}

static void add_value(struct text *row, const json_t *value) {
    if (json_is_string(value)) {
        add_text(row, json_string_value(value));
    } else if (value && !json_is_null(value)) {
        char *line = dump_json(value);
        (json_is_array(value) ? add_text : text_add)(row, line);
        free(line);
    }
}

/* The header, if `flat` is NULL. */
static const char *make_row(struct csv_table *table, const json_t *flat) {
    struct text row = {0};
    const char *key, *separator = "";
    json_t *ignored;
    json_object_foreach(table->columns, key, ignored) {
        text_add(&row, separator);
        if (flat)
            add_value(&row, json_object_get(flat, key));
        else
            add_text(&row, key);
        separator = ",";
    }
    const char *line = arena_copy(&table->arena, text_string(&row), row.length + 1, 1);
    text_free(&row);
    return line;
}

void csv_table_add(struct csv_table *table, json_t *values) {
    json_t *flat = json_object();
    struct text path = {0};
    flatten(values, &path, flat);
    if (!table->columns)
        table->columns = json_object();
    json_object_update_missing(table->columns, flat);
    LIST_ADD(table->rows,
             ((struct csv_line){make_row(table, flat), json_object_size(table->columns)}));
    text_free(&path);
    json_decref(flat);
}

void csv_table_print(struct csv_table *table) {
    if (!table->columns)
        return;
    puts(make_row(table, NULL));
    for (size_t i = 0; i < table->rows.count; i++) {
        fputs(table->rows.at[i].text, stdout);
        for (size_t cell = table->rows.at[i].cells; cell < json_object_size(table->columns); cell++)
            putchar(',');
        putchar('\n');
    }
    json_decref(table->columns);
    arena_free(&table->arena);
    free(table->rows.at);
}
