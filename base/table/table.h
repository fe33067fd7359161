/* table.h - CSV files as people save them.
 *
 * Cells may be parted by commas, semicolons, tabs, bars or blanks, or stand under a rule of
 * dashes. Titles above the header, blank rows,
 * "#" comments, repeats of the header and a last row of totals are passed over. Numbers may have
 * decimal commas and thousands marks. Where two readings are possible and nothing in the file
 * decides, that is an error. Errors begin "file:line: column".
 *
 * A file of JSON objects, one a line or in a list, is a table too, of the known keys that any has.
 * So is an object with a list for each column, or with a list of such objects. */
#ifndef PODSIM_BASE_TABLE_TABLE_H
#define PODSIM_BASE_TABLE_TABLE_H

#include "base/units.h"

enum {
    MAX_TABLE_BYTES = 1 << 30,
    NO_COLUMN = -1
};

/* In table_dates(), for a blank cell. */
#define NO_DATE INT64_MIN

struct table {
    const char *file;
    const char **names; /* as written */
    size_t column_count, row_count;

    /* Private. */
    const char **cells;
    uint32_t *lines;
    size_t cell_capacity, line_capacity;
    char delimiter;
    char *decimal_marks; /* by column: '.', ',' or 0 if nothing shows which */
    struct arena arena;
};

/* `known` lists column names, parted by '|'. The header is the row near the top with most of
 * them, compared by same_name(). In a file parted by bars, a name that ends in '*' takes a row's
 * surplus cells. One that ends in '@' may be followed by a unit of time: "arrival_ms". After a
 * failure there is nothing to free. */
bool table_load(struct table *table, const char *path, const char *known, struct error *err);

/* For formats that have no header: the one that a file's first row implies, or NULL. It is parted
 * as the rows are, by commas or by blanks. */
typedef const char *implied_header(const char *row);
bool table_load_headless(struct table *table, const char *path, const char *known,
                         implied_header *header_of, struct error *err);
void table_free(struct table *table);

/* The column called by the earliest of `names` ("input_tokens|ContextTokens"), or NO_COLUMN. */
int table_column(const struct table *table, const char *names);

struct time_unit {
    const char *name;
    double seconds;
    const char *spellings;
};

const struct time_unit *time_unit_named(const char *word);     /* "ms", "(minutes)"; or NULL */
const struct time_unit *time_unit_of_column(const char *name); /* "Time (ms)"; or NULL */

/* As table_column(), but absence is an error that lists the columns found. */
bool table_require(const struct table *table, const char *names, int *column, struct error *err);

/* Trimmed; "" for an empty cell or for NO_COLUMN. */
const char *table_cell(const struct table *table, size_t row, int column);
bool table_is_blank(const char *cell); /* empty, "None", "Unknown", "N/A", "NaN" or "null" */
uint32_t table_line(const struct table *table, size_t row);

/* The cell as parse_quantity() reads it, once its decimal and thousands marks are made plain. */
bool table_quantity(const struct table *table, size_t row, int column, enum unit unit,
                    double *value, struct error *err);

/* Only make them plain: "1.234,5 GB" gives "1234.5 GB". */
bool table_number_text(const struct table *table, size_t row, int column, enum unit unit,
                       struct short_text *text, struct error *err);

/* Add a space and the cell of column `other` to each cell of `column`. */
void table_join_columns(struct table *table, int column, int other);

/* Whether the first cell of the column that is not blank is a date. */
bool table_holds_dates(const struct table *table, int column);

/* A whole column of dates, into `row_count` nanoseconds since 1970. Whether days or months come
 * first is decided by the column as a whole. */
bool table_dates(const struct table *table, int column, int64_t *times_ns, struct error *err);

/* Put "file:line: column" before the message in `err`. `column` may be NO_COLUMN. */
void table_locate(const struct table *table, size_t row, int column, struct error *err);

#define FAIL_IN_CELL(table, row, column, err, ...)                                                 \
    (error_set(err, ERROR_INPUT, __VA_ARGS__), table_locate(table, row, column, err), false)

#endif
