/* timed_log.h - a table of timed events, such as requests or jobs: which column plays which role,
 * and what its times mean. It keeps a note of both, for the answer to show. */
#ifndef PODSIM_BASE_TABLE_TIMED_LOG_H
#define PODSIM_BASE_TABLE_TIMED_LOG_H

#include "base/table/table.h"

enum {
    MAX_LOG_ROLES = 16
};

/* What the user says of a log. Zeroed, it says nothing. */
struct log_hints {
    const char *const *columns; /* ROLE=NAME */
    size_t column_count;
    const char *time_unit;
};

/* "arrival: timestamp (ms), input: input_length, output: output_length" */
struct log_legend {
    char text[256];
};

struct log_role {
    const char *role;  /* as the user names it; NULL for a column that only helps */
    const char *names; /* for table_column() */
};

struct log_format {
    struct log_role roles[MAX_LOG_ROLES]; /* up to the first without names */
    implied_header *header_of;
};

struct timed_log {
    struct table table;
    int columns[MAX_LOG_ROLES]; /* by role, or NO_COLUMN */
    bool given[MAX_LOG_ROLES];  /* by the user */
    const char *units[MAX_LOG_ROLES];
    const struct time_unit *given_unit;

    /* Private. */
    const struct log_format *format;
    bool has_origin;
    long double origin_s;
};

/* After success, table_free() follows. */
bool timed_log_open(struct timed_log *log, const char *path, const struct log_format *format,
                    const struct log_hints *hints, struct error *err);
bool timed_log_require(const struct timed_log *log, int role, struct error *err);

static inline const char *timed_log_cell(const struct timed_log *log, size_t row, int role) {
    return table_cell(&log->table, row, log->columns[role]);
}

/* The numbers of a column whose unit nothing states. */
struct bare_times {
    double mean_gap;
    bool are_whole;
};

/* The name of their unit, or NULL if it could be seconds or milliseconds. */
typedef const char *unit_guess(const struct timed_log *log, struct bare_times times);

/* A role's dates or numbers, by row, as seconds from an origin that all roles share; NAN where
 * blank. They live as long as the table. The unit is that of the column's name, of the hints,
 * that which a Unix time shows by its size, `format_unit`, the guess, or else seconds. NULL on
 * failure. */
const double *timed_log_times(struct timed_log *log, int role, const char *format_unit,
                              unit_guess *guess, struct error *err);

/* Of the roles that have a column. */
struct log_legend timed_log_legend(const struct timed_log *log);

#endif
