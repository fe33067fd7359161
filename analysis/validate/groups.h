/* groups.h - errors against measurements, summed up by group. */
#ifndef PODSIM_ANALYSIS_VALIDATE_GROUPS_H
#define PODSIM_ANALYSIS_VALIDATE_GROUPS_H

#include "analysis/validate/measurements.h"
#include "run/session/session.h"

/* One measured value beside its prediction. */
struct comparison {
    const struct measured_row *row;
    const char *key, *group;
    const char *family; /* "tpu", "gpu" or "ideal" */
    double measured, predicted;
    double deviation; /* (predicted - measured) / measured; the error is its size */
};

/* Groups do not overlap. Each is a command, but collectives are split by size. */
const char *error_group_of(const struct scenario *scenario);

/* Show a result for each group, with its parts by family, key and source. The comparisons of one
 * row must stand together. */
void show_groups(const struct session *session, const struct comparison *comparisons, size_t count);

#endif
