/* explain.h - why a stored run took as long as it did. */
#ifndef PODSIM_ANALYSIS_EXPLAIN_EXPLAIN_H
#define PODSIM_ANALYSIS_EXPLAIN_EXPLAIN_H

#include "run/session/session.h"

/* Collective; every rank reads the store. The object that `explain --json` prints, with the run's
 * scenario. With `what_if` the run is simulated again, and then once for each trial. */
struct result *explain_run(struct session *session, struct store *store, int64_t run_id,
                           bool what_if, struct error *err);

bool execute_explain(struct session *session, const struct scenario *scenario, struct error *err);

#endif
