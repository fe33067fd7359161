/* fleet.h - `podsim fleet`. */
#ifndef PODSIM_RUN_FLEET_FLEET_H
#define PODSIM_RUN_FLEET_FLEET_H

#include "run/session/session.h"

bool evaluate_fleet(struct session *session, const struct scenario *scenario, struct result *result,
                    struct error *err);

#endif
