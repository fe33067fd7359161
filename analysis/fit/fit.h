/* fit.h - fit one command's constants to its measurements, and cross-validate them. Paths are
 * from the root of the source tree, which is the working directory. */
#ifndef PODSIM_ANALYSIS_FIT_FIT_H
#define PODSIM_ANALYSIS_FIT_FIT_H

#include "analysis/validate/measurements.h"
#include "run/session/session.h"

struct fit_options {
    const char *wanted;       /* only the constants with this in their name; or NULL */
    uint64_t rows_per_source; /* 0 for all */
    bool rows_were_filtered;
    const char *slopes_folder; /* where slopes are kept between fits; or NULL */
    bool reuses_slopes;
    bool is_dry_run;
};

bool fit_command(struct session *session, const char *command,
                 const struct measurements *measurements, const struct fit_options *options,
                 struct error *err);

#endif
