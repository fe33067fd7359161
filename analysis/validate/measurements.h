/* measurements.h - tables of measurements: each row is a scenario, and the real value of some of
 * its result's keys. */
#ifndef PODSIM_ANALYSIS_VALIDATE_MEASUREMENTS_H
#define PODSIM_ANALYSIS_VALIDATE_MEASUREMENTS_H

#include "run/session/session.h"

struct measured_value {
    const char *key;
    double value; /* positive */
};

struct measured_row {
    const char *file, *source;
    uint32_t line;
    struct short_text id; /* a hash of its options and values, wherever the row stands */
    struct scenario *scenario;
    struct measured_value *values;
    size_t value_count;
};

/* A zeroed struct is empty. */
struct measurements {
    struct measured_row *rows;
    size_t count, capacity;
    struct arena arena;
    struct warnings *warnings; /* may be NULL */
};

/* Add the rows that pass every filter, each "COLUMN=START OF ITS TEXT". */
bool measurements_load(struct measurements *measurements, const char *path,
                       const char *const *filters, size_t filter_count, struct error *err);
void measurements_free(struct measurements *measurements);

/* Simulate the row. NULL on failure, or if the result lacks a key that was measured. */
struct result *measured_row_predict(const struct measured_row *row, struct session *alone,
                                    struct error *err);

#endif
