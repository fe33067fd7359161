/* verdict.h - whether a table of a log is what a healthy machine would print.
 *
 * Healthy machines agree closely on large sizes, which the links bound, and loosely on small ones,
 * which software does. So each range of sizes is judged apart, and the highest that the table
 * reaches gives its verdict. */
#ifndef PODSIM_ANALYSIS_CALIBRATE_VERDICT_H
#define PODSIM_ANALYSIS_CALIBRATE_VERDICT_H

#include "analysis/calibrate/nccl_log.h"

/* Of several, the latest here is the one to report. */
enum verdict {
    VERDICT_NORMAL,
    VERDICT_FAST,
    VERDICT_SLOW,
    VERDICT_FAILED, /* wrong results, or an error */
    VERDICT_COUNT
};

extern const char *const verdict_names[VERDICT_COUNT];

enum size_range {
    RANGE_SMALL,
    RANGE_MEDIUM,
    RANGE_LARGE,
    RANGE_COUNT
};

struct range_rule {
    const char *key, *sizes; /* "small", "below 16 MiB" */
    uint64_t least_bytes;
    double spread; /* a normal slowdown is within this factor of 1 */
};

extern const struct range_rule range_rules[RANGE_COUNT];

struct range_verdict {
    size_t rows;     /* if 0, the rest says nothing */
    double slowdown; /* the median of measured over expected time */
    enum verdict verdict;
};

struct table_verdict {
    struct range_verdict ranges[RANGE_COUNT];
    enum size_range highest; /* that has rows */
};

/* `expected_s` has a time for each of the table's rows. */
struct table_verdict judge_table(const struct log_table *table, const double *expected_s);

#endif
