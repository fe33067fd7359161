/* fleet_result.h - the keys and notes of a `fleet` result. */
#ifndef PODSIM_RUN_FLEET_FLEET_RESULT_H
#define PODSIM_RUN_FLEET_FLEET_RESULT_H

#include "run/fleet/simulation.h"

/* `result` must have its machine. */
void fleet_report(struct result *result, const struct fleet_setup *setup,
                  const struct fleet_outcome *outcome);

#endif
