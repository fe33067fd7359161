/* healthy.h - what a run's faults cost: the same run again without them. */
#ifndef PODSIM_ANALYSIS_HEALTHY_H
#define PODSIM_ANALYSIS_HEALTHY_H

#include "analysis/session/session.h"

/* Collective. If the result's scenario has a --fault, put the values of the run without any in the
 * note "healthy". Should that run fail, the result stays as it is. */
void note_healthy_run(const struct session *session, struct result *result);

#endif
