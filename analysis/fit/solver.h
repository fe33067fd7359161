/* solver.h - robust least squares on the logarithms of the errors, by the observations' slopes
 * alone: nothing is simulated here. */
#ifndef PODSIM_ANALYSIS_FIT_SOLVER_H
#define PODSIM_ANALYSIS_FIT_SOLVER_H

#include "analysis/fit/problem.h"

enum {
    LEAST_SOURCES = 2 /* for a constant to be fitted */
};

/* What one solution may use. */
struct fit_fold {
    uint32_t left_out; /* a source, or NO_NUMBER */

    /* Only some rows are at hand, so a constant that lacks sources among them keeps its value.
     * Otherwise it goes back to its prior. */
    bool is_partial;
};

/* The rows of one source on one chip share their faults, so many count as few. */
void solver_weigh(struct fit_problem *problem);

/* How many sources have a row on which the constant bears. */
size_t solver_sources_of(const struct fit_problem *problem, struct fit_fold fold, size_t constant);

/* What the fit minimises, with all sources. `predicted` is by observation. Infinite if a constant
 * that cannot be fitted is not where it belongs. */
double solver_loss(const struct fit_problem *problem, struct fit_fold fold, const double *setting,
                   const double *predicted);

/* The best setting, extrapolating from the problem's. It is rounded, and lives in its arena. */
double *solver_best_setting(struct fit_problem *problem, struct fit_fold fold);

#endif
