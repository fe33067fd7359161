/* probes.h - simulate rows with other constants than those built in. */
#ifndef PODSIM_ANALYSIS_FIT_PROBES_H
#define PODSIM_ANALYSIS_FIT_PROBES_H

#include "analysis/fit/problem.h"

/* Run these rows with the problem's setting, and make those that run its rows and observations.
 * The others are warned of. */
bool probe_rows(struct fit_problem *problem, const struct measured_row *const *rows, size_t count,
                struct error *err);

/* Predict every observation with the setting of its source. NAN where the run fails. */
bool probe_settings(struct fit_problem *problem, const double *const *setting_by_source,
                    double *predicted, struct error *err);

/* Give the observations their slopes, by finite differences. `known` is an object of those taken
 * before, which are not taken again, and gains the rest. */
bool probe_slopes(struct fit_problem *problem, json_t *known, struct error *err);

#endif
