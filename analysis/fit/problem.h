/* problem.h - the fit of one command: its constants, its rows, and what is known of each measured
 * value. A *setting* is an array with a value for each constant. */
#ifndef PODSIM_ANALYSIS_FIT_PROBLEM_H
#define PODSIM_ANALYSIS_FIT_PROBLEM_H

#include "analysis/fit/constants.h"
#include "analysis/validate/measurements.h"
#include "base/numbering.h"
#include "run/accuracy/expected_error.h"
#include "run/session/session.h"

#include <math.h>

/* How one measured value's time depends on one constant, in logarithms. */
struct slope {
    size_t constant;
    double slope;
    double taken_at; /* the constant's value there */
};

/* One measured value. */
struct observation {
    const struct fit_row *row;
    const struct measured_value *measured;
    double weight;
    double predicted; /* with the problem's setting */
    double held_out;  /* with the setting that was fitted without its source */
    LIST_OF(struct slope) slopes;
};

struct fit_row {
    const struct measured_row *measured;
    uint32_t source;
    struct observation *observations; /* one for each measured value */
    struct likeness likeness;
    uint64_t holders_read; /* a bit for each */
};

struct fit_problem {
    const char *command;
    struct session *session;
    struct constants constants;
    struct numbering sources;
    struct fit_row *rows;
    struct observation *observations;
    size_t row_count, observation_count;
    double *setting; /* the best so far */
    size_t runs;     /* made so far */
    struct arena arena;
};

static inline double *setting_copy(struct fit_problem *problem, const double *setting) {
    return arena_copy(&problem->arena, setting, problem->constants.count, sizeof *setting);
}

/* The logarithm of the ratio of two values of this observation, taken as times: a rate is
 * inverted. */
static inline double log_time_ratio(const struct observation *observation, double a, double b) {
    return ends_with(observation->measured->key, "_per_s") ? log(b / a) : log(a / b);
}

#endif
