/* validate.h - `podsim validate`. */
#ifndef PODSIM_ANALYSIS_VALIDATE_VALIDATE_H
#define PODSIM_ANALYSIS_VALIDATE_VALIDATE_H

#include "run/session/session.h"

bool execute_validate(struct session *session, const struct scenario *scenario, struct error *err);

#endif
