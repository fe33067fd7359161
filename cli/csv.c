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

static void flatten_result(const struct result *result, json_t *flat) {
    struct text path = {0};
    flatten(result->values, &path, flat);
    text_free(&path);
}

static void put_text(const char *text) {
    struct text cell = {0};
    char first_seen = text[strspn(text, " \n")];
    text_printf(&cell, "%s%s", first_seen && strchr("=+-@\t\r", first_seen) ? "'" : "", text);
    if (strpbrk(cell.data, ",;\"\t\r\n"))
        csv_fwrite(stdout, cell.data, cell.length);
    else
        fputs(cell.data, stdout);
    text_free(&cell);
}

static void put_value(const json_t *value) {
    if (!value || json_is_null(value))
        return;
    if (json_is_string(value)) {
        put_text(json_string_value(value));
        return;
    }
    char *line = dump_json(value);
    if (json_is_array(value))
        put_text(line);
    else
        fputs(line, stdout);
    free(line);
}

/* The header, if `row` is NULL. */
static void put_row(json_t *columns, const json_t *row) {
    const char *key, *separator = "";
    json_t *ignored;
    json_object_foreach(columns, key, ignored) {
        fputs(separator, stdout);
        if (row)
            put_value(json_object_get(row, key));
        else
            put_text(key);
        separator = ",";
    }
    putchar('\n');
}

void print_csv(const struct view *view) {
    json_t *columns = json_object(), *row = json_object();
    for (size_t i = 0; i < view->count; i++)
        flatten_result(view->results[i], columns);
    if (view->count)
        put_row(columns, NULL);
    for (size_t i = 0; i < view->count; i++) {
        json_object_clear(row);
        flatten_result(view->results[i], row);
        put_row(columns, row);
    }
    json_decref(row);
    json_decref(columns);
}
