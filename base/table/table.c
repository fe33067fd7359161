/* table.c - loading a table, and finding its columns and cells. */
#include "base/files/input.h"
#include "base/interruption.h"
#include "base/seconds.h"
#include "base/table/readers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TABLE_CELLS = 200000000
};

const struct time_unit *time_unit_named(const char *word) {
    static const struct time_unit units[] = {{"s", 1, "s sec secs seconds"},
                                             {"ms", 1e-3, "ms msec millis milliseconds"},
                                             {"us", 1e-6, "us usec micros microseconds"},
                                             {"ns", 1e-9, "ns nsec nanos nanoseconds"},
                                             {"min", SECONDS_PER_MINUTE, "min mins minutes"},
                                             {"h", SECONDS_PER_HOUR, "h hr hrs hours"},
                                             {"d", SECONDS_PER_DAY, "d days"}};
    struct short_text letters = {0};
    for (size_t used = 0; word && *word && used + 1 < sizeof letters.text; word++)
        if (starts_with(word, "\u00b5") || starts_with(word, "\u03bc"))
            letters.text[used++] = 'u';
        else if (isalnum((unsigned char)*word))
            letters.text[used++] = (char)tolower((unsigned char)*word);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (has_word(units[i].spellings, letters.text))
            return &units[i];
    return NULL;
}

/* Where the name's last word begins: "arrival_ms", "Time (ms)", "arrivalMs". */
static const char *last_word(const char *name) {
    const char *last = name;
    for (const char *at = name; *at && at[1]; at++) {
        unsigned char c = (unsigned char)*at, next = (unsigned char)at[1];
        if ((strchr(" _-([", c) && !ispunct(next)) || (islower(c) && isupper(next)))
            last = at + 1;
    }
    return last;
}

const struct time_unit *time_unit_of_column(const char *name) {
    return last_word(name) == name ? NULL : time_unit_named(last_word(name));
}

static bool is_called(const char *name, const char *known) {
    /* Most differ in their first letter, and JSON asks of every key of every row. */
    if ((*name | ' ') != (*known | ' ') && isalpha((unsigned char)*name) &&
        isalpha((unsigned char)*known))
        return false;
    if (same_name(known, name))
        return true;
    return ends_with(known, "@") && time_unit_of_column(name) &&
           same_name(known, short_printf("%.*s", (int)(last_word(name) - name), name).text);
}

const char *table_known_as(const char *const *known, const char *name) {
    for (; *name && *known; known++)
        if (is_called(name, *known))
            return *known;
    return NULL;
}

const char **table_add_row(struct table *table, uint32_t line, struct error *err) {
    size_t first = table->row_count * table->column_count, end = first + table->column_count;
    if (end > MAX_TABLE_CELLS) {
        error_set(err, ERROR_INPUT, "%s: more than %s cells", table->file,
                  format_count(MAX_TABLE_CELLS).text);
        return NULL;
    }
    if (!interruption_check_at(table->row_count, err))
        return NULL;
    table->cells = reserve(table->cells, &table->cell_capacity, end, sizeof *table->cells);
    for (size_t i = first; i < end; i++)
        table->cells[i] = "";
    table->lines = reserve(table->lines, &table->line_capacity, table->row_count + 1, sizeof line);
    table->lines[table->row_count++] = line;
    return table->cells + first;
}

static bool refuse_headless(const struct table *table, const char *text, const char *const *known,
                            struct error *err) {
    enum {
        NAMES_SHOWN = 12
    };
    error_set(err, ERROR_INPUT, "%s: %s; it needs a header row with column names such as",
              table->file,
              text[strspn(text, " \t\n")] ? "no known column was found" : "the file is empty");
    for (size_t i = 0; i < NAMES_SHOWN && known[i]; i++)
        error_append(err, "%s %.*s", i ? "," : "", (int)strcspn(known[i], "*@"), known[i]);
    return false;
}

/* Whether the last row's cell is the sum of those above it, or the only one that is blank. */
static bool ends_like_totals(const struct table *table, int column) {
    const double rounding = 1e-3; /* of a sum that is shown with fewer digits than it has */
    size_t last = table->row_count - 1;
    bool is_blank = !*table_cell(table, last, column);
    double sum = 0, value = 0;
    struct error ignored;
    for (size_t row = 0; row < last; row++) {
        if (is_blank && !*table_cell(table, row, column))
            return false;
        if (!is_blank && table_quantity(table, row, column, UNIT_NUMBER, &value, &ignored))
            sum += value;
    }
    return is_blank || (table_quantity(table, last, column, UNIT_NUMBER, &value, &ignored) &&
                        sum > 0 && fabs(value - sum) <= rounding * sum);
}

/* Spreadsheets add such a row under a table. Its title alone could be the name of a job. */
static bool ends_in_totals(const struct table *table) {
    static const char *const titles[] = {"total", "totals", "grand total", "sum", NULL};
    if (table->row_count < 2 || !table_known_as(titles, table_cell(table, table->row_count - 1, 0)))
        return false;
    for (size_t column = 1; column < table->column_count; column++)
        if (ends_like_totals(table, (int)column))
            return true;
    return false;
}

bool table_load(struct table *table, const char *path, const char *known, struct error *err) {
    return table_load_headless(table, path, known, NULL, err);
}

bool table_load_headless(struct table *table, const char *path, const char *known,
                         implied_header *header_of, struct error *err) {
    *table = (struct table){0};
    table->file = arena_format(&table->arena, "%s", path);
    size_t count;
    const char **names = arena_split(&table->arena, known, "|", &count);
    struct text content = {0};
    bool ok = input_load(path, MAX_TABLE_BYTES, &content, err);
    bool is_json = ok && content.data[strspn(content.data, "[ \t\n")] == '{';
    ok = ok &&
         (is_json ? table_read_json(table, content.data, names, err)
                  : table_read_csv(table, content.data, names, header_of, err)) &&
         (table->column_count || refuse_headless(table, content.data, names, err));
    text_free(&content);
    if (!ok) {
        table_free(table);
        return false;
    }
    table->decimal_marks = arena_allocate(&table->arena, table->column_count, 1);
    if (is_json) {
        memset(table->decimal_marks, '.', table->column_count);
    } else {
        table_find_decimal_marks(table);
        table->row_count -= ends_in_totals(table);
    }
    return true;
}

void table_free(struct table *table) {
    free(table->cells);
    free(table->lines);
    arena_free(&table->arena);
    *table = (struct table){0};
}

void table_join_columns(struct table *table, int column, int other) {
    for (size_t row = 0; row < table->row_count; row++) {
        const char **cells = table->cells + row * table->column_count;
        cells[column] = arena_format(&table->arena, "%s %s", cells[column], cells[other]);
    }
}

int table_column(const struct table *table, const char *names) {
    struct arena scratch = {0};
    size_t count;
    int found = NO_COLUMN;
    for (const char **name = arena_split(&scratch, names, "|", &count); *name; name++)
        for (size_t i = 0; found == NO_COLUMN && i < table->column_count; i++)
            if (is_called(table->names[i], *name))
                found = (int)i;
    arena_free(&scratch);
    return found;
}

bool table_require(const struct table *table, const char *names, int *column, struct error *err) {
    if ((*column = table_column(table, names)) != NO_COLUMN)
        return true;
    error_set(err, ERROR_INPUT, "%s: no column is called ", table->file);
    for (const char *at = names; *at; at++)
        if (*at != '@')
            error_append(err, *at == '|' ? " or " : "%c", *at);
    for (size_t i = 0; i < table->column_count; i++)
        error_append(err, "%s%s", i ? ", " : "; the columns are ", table->names[i]);
    return false;
}

const char *table_cell(const struct table *table, size_t row, int column) {
    return column == NO_COLUMN ? "" : table->cells[row * table->column_count + (size_t)column];
}

uint32_t table_line(const struct table *table, size_t row) {
    return table->lines[row];
}

void table_locate(const struct table *table, size_t row, int column, struct error *err) {
    if (column != NO_COLUMN)
        error_prefix(err, "%s", table->names[column]);
    error_prefix(err, "%s:%u", table->file, table->lines[row]);
}
