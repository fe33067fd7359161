/* held_out.h - what `make fit` predicted for each shipped measurement: with the constants as they
 * are, and with those fitted without its source. */
#ifndef PODSIM_ANALYSIS_VALIDATE_HELD_OUT_H
#define PODSIM_ANALYSIS_VALIDATE_HELD_OUT_H

#include "analysis/validate/measurements.h"
#include "base/numbering.h"

#define HELD_OUT_FOLDER "measurements/held-out/"
#define HELD_OUT_HEADER "row,source,key,measured,predicted,held_out"

struct fit_record {
    double predicted, held_out;
};

/* A zeroed struct is empty. */
struct fit_records {
    struct numbering names;
    LIST_OF(struct fit_record) records;
};

bool fit_records_load(struct fit_records *records, struct error *err);
void fit_records_free(struct fit_records *records);

/* NULL for a value that was in no fit. */
const struct fit_record *fit_record_of(const struct fit_records *records,
                                       const struct measured_row *row, const char *key);

#endif
