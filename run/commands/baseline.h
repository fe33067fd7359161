/* baseline.h - the run that a person would hold this one against: the same without its faults, or
 * on one of its slices. */
#ifndef PODSIM_RUN_COMMANDS_BASELINE_H
#define PODSIM_RUN_COMMANDS_BASELINE_H

#include "run/session/session.h"

/* Collective. Make that run, if there is one, and put its values in the result's note "healthy" or
 * "one_slice". False, on every rank, if a signal cut it short. */
bool note_baseline(const struct session *session, struct result *result);

#endif
