/* fit.h - move a system's few constants of latency and efficiency until it matches the logs. */
#ifndef PODSIM_ANALYSIS_CALIBRATE_FIT_H
#define PODSIM_ANALYSIS_CALIBRATE_FIT_H

#include "analysis/calibrate/bench.h"

struct fitted_constant {
    const char *key;
    enum unit unit;
    double least, most; /* between which it may move */
    double before, after;
};

enum {
    MAX_FITTED_CONSTANTS = 16
};

/* Only the constants that moved. */
struct fit {
    struct fitted_constant constants[MAX_FITTED_CONSTANTS];
    size_t count;
};

/* `simulated_s` are the rows' times before the fit. A constant on which no row depends stays. */
bool fit_constants(struct fit *fit, const struct bench *bench, struct session *session,
                   const double *measured_s, const double *simulated_s, struct error *err);

/* As KEY=VALUE. */
struct words fit_overrides(const struct fit *fit, struct arena *arena);

#endif
