/* bill.h - money, energy and carbon, added to every result. */
#ifndef PODSIM_RUN_COST_BILL_H
#define PODSIM_RUN_COST_BILL_H

#include "base/seconds.h"
#include "run/session/session.h"

#define LONGEST_DATED_S (1000 * SECONDS_PER_YEAR) /* a longer job gets no finish date */

/* Charge result->machine for the time, the tokens and the whole job of result->metrics, and
 * complete those. Failures are counted into the job's time. */
bool bill_result(const struct session *session, struct result *result, struct error *err);

#endif
