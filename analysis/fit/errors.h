/* errors.h - what the held-out predictions of a fit say, for people and for podsim itself. */
#ifndef PODSIM_ANALYSIS_FIT_ERRORS_H
#define PODSIM_ANALYSIS_FIT_ERRORS_H

#include "analysis/fit/problem.h"

/* By measured key and by source, and how well the stated 90th percentiles would have held. */
void errors_print(const struct fit_problem *problem);

/* Write the command's files in measurements/held-out/ and measurements/expected-error/. */
bool errors_save(const struct fit_problem *problem, struct error *err);

#endif
