/* calibrate.h - `podsim calibrate`. */
#ifndef PODSIM_ANALYSIS_CALIBRATE_CALIBRATE_H
#define PODSIM_ANALYSIS_CALIBRATE_CALIBRATE_H

#include "run/session/session.h"

bool execute_calibrate(struct session *session, const struct scenario *scenario, struct error *err);

#endif
