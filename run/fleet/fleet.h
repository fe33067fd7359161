/* fleet.h - `podsim fleet`. */
#ifndef PODSIM_RUN_FLEET_FLEET_H
#define PODSIM_RUN_FLEET_FLEET_H

#include "run/scenario/question.h"
#include "run/session/session.h"

bool evaluate_fleet(struct session *session, const struct question *question, struct result *result,
                    struct error *err);

#endif
