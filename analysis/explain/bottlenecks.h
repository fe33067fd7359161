/* bottlenecks.h - the links and chips that held a run up, as far as its stored rows show. */
#ifndef PODSIM_ANALYSIS_EXPLAIN_BOTTLENECKS_H
#define PODSIM_ANALYSIS_EXPLAIN_BOTTLENECKS_H

#include "analysis/explain/evidence.h"

/* An array of findings (finding.h), or NULL on failure. Faults come first; then a chip that
 * computes longer than the rest; then whatever was busiest. */
json_t *find_bottlenecks(const struct evidence *evidence, struct error *err);

#endif
