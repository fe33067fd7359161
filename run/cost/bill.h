/* bill.h - money, energy and carbon, added to every result. */
#ifndef PODSIM_RUN_COST_BILL_H
#define PODSIM_RUN_COST_BILL_H

#include "base/seconds.h"
#include "run/session/session.h"

#define LONGEST_DATED_S (1000 * SECONDS_PER_YEAR) /* a longer job gets no finish date */

/* Charge result->machine for "time_s". Chips compute for the share "busy" of it if the result has
 * that, else as result->run says, else throughout. Where the result has a rate of tokens or
 * queries, add their cost; where it has "total_s", the time of a whole job if nothing fails, count
 * failures into that and add the job's bill. */
bool bill_result(const struct session *session, struct result *result, struct error *err);

#endif
