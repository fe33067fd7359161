/* baseline.h - the run that a person would hold this one against: the same without its faults, or
 * on one of its slices. Its values become the result's note "healthy" or "one_slice". */
#ifndef PODSIM_RUN_COMMANDS_BASELINE_H
#define PODSIM_RUN_COMMANDS_BASELINE_H

#include "run/session/session.h"

/* Collective. False, on every rank, if a signal cut it short. A baseline is a run of its own, so it
 * is made only where it will be seen. */
bool result_note_baseline(const struct session *session, struct result *result);

/* Around the evaluation of one run: make its healthy baseline beside it, on a second thread, if
 * both turn out to be flows. `result` is NULL if the run failed. */
struct early_baseline *baseline_offer_early(struct session *session);
void baseline_take_early(struct early_baseline *early, struct session *session,
                         struct result *result);

#endif
