/* differences.h - what differs between two stored runs. */
#ifndef PODSIM_ANALYSIS_EXPLAIN_DIFFERENCES_H
#define PODSIM_ANALYSIS_EXPLAIN_DIFFERENCES_H

#include "run/store/store.h"

/* "scenario_differences" and "result_differences" are arrays of {key, a, b}; `a` or `b` is null
 * where a run lacks the key, and numbers add their ratio b / a. Nested keys are dotted paths. */
struct result *compare_runs(struct store *store, int64_t first_id, int64_t second_id,
                            struct error *err);

#endif
