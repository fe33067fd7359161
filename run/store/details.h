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

/* The first three are those of link_spans.h. */
enum {
    CABLE_SET_TABLE,
    LINK_SPAN_TABLE,
    CABLE_TABLE, /* it alone has no run_id */
    CHIP_TABLE,
    SAMPLE_TABLE,
    OPERATION_TABLE,
    DETAIL_TABLES
};

enum {
    MAX_COLUMNS = 11
};

struct detail_table {
    const char *name;
    size_t row_bytes;
    struct column columns[MAX_COLUMNS + 1]; /* but for run_id; ended by a NULL name */
};

extern const struct detail_table detail_tables[DETAIL_TABLES];

struct row_reader {
    /* `table` indexes detail_tables. The row need not be aligned. */
    void (*visit)(void *context, unsigned table, const void *row);

    /* Optional, and asked after the set's own row. Cables that are not wanted may still come. */
    bool (*wants_cables)(void *context, uint64_t cable_set);
    void *context;
};

/* Collective over the ranks that made result->run; only rank 0 sees rows. */
void result_each_row(const struct result *result, const struct row_reader *reader);

/* For a run made on one rank: add its rows as `packed_rows` holds them, or put them in place of its
 * details. */
void result_add_rows(const struct result *result, struct text *packed);
void result_pack_rows(struct result *result);

#endif
