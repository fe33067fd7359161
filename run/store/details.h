/* details.h - a run's links, chips, samples and operations as rows of plain bytes, which can be
 * sent between ranks and bound to SQL by one loop. */
#ifndef PODSIM_RUN_STORE_DETAILS_H
#define PODSIM_RUN_STORE_DETAILS_H

#include "run/result/result.h"

enum column_type {
    COLUMN_WHOLE,
    COLUMN_REAL,
    COLUMN_TEXT
};

struct column {
    const char *name;
    enum column_type type; /* a uint64_t, a double, or an array of char that holds a string */
    size_t offset;
};

enum {
    DETAIL_TABLES = 4,
    MAX_COLUMNS = 11
};

struct detail_table {
    const char *name;
    size_t row_bytes;
    struct column columns[MAX_COLUMNS + 1]; /* but for run_id; ended by a NULL name */
};

extern const struct detail_table detail_tables[DETAIL_TABLES];

/* `table` indexes detail_tables. The row need not be aligned. */
typedef void visit_row(void *context, unsigned table, const void *row);

/* Collective over the ranks that made result->run; only rank 0 sees rows. */
void result_each_row(const struct result *result, visit_row *visit, void *context);

/* For a run made on one rank: add its rows as `packed_rows` holds them, or put them in place of its
 * details. */
void result_add_rows(const struct result *result, struct text *packed);
void result_pack_rows(struct result *result);

#endif
