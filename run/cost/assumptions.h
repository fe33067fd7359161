/* assumptions.h - the prices, power and failure rates behind a result, in words. */
#ifndef PODSIM_RUN_COST_ASSUMPTIONS_H
#define PODSIM_RUN_COST_ASSUMPTIONS_H

#include "run/cost/rates.h"
#include "run/session/session.h"

/* Note "price" and "power", and with `failures` that too, as phrases under "assumptions". Set
 * "assumed" to the keys among them that have no source and that the user did not give. */
void assumptions_note(struct result *result, const struct tariff *tariff, bool failures);

/* Warn of prices that were set to no effect, or in vain left as they were. */
void assumptions_check(const struct session *session, const struct result *result,
                       const struct tariff *tariff);

#endif
