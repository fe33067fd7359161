/* sweep.h - `podsim sweep`. */
#ifndef PODSIM_ANALYSIS_SWEEP_SWEEP_H
#define PODSIM_ANALYSIS_SWEEP_SWEEP_H

#include "run/session/session.h"

struct scenario *prepare_sweep(const struct scenario *given, struct error *err);
bool execute_sweep(struct session *session, const struct scenario *scenario, struct error *err);

#endif
