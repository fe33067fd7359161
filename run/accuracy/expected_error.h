/* expected_error.h - how far off an answer is likely to be, by the held-out errors of measurements
 * like it. `make fit` sums those up by class, in measurements/expected-error/. */
#ifndef PODSIM_RUN_ACCURACY_EXPECTED_ERROR_H
#define PODSIM_RUN_ACCURACY_EXPECTED_ERROR_H

#include "run/result/result.h"

#define EXPECTED_ERROR_FOLDER "measurements/expected-error/"

/* Under a widest class: its rows on chips that no other source measured. */
#define NEW_CHIP_CLASS "new-chip"

/* Below this size, measurements of one kind of machine differ among themselves up to twofold. */
#define LARGE_COLLECTIVE_BYTES (16 * 0x1p20)

/* What a run has in common with others, as far as its error goes. */
struct likeness {
    /* A path from the widest class to the narrowest: "large/gpu/network/few-chips". Runs of two
     * widest classes say nothing of each other. "" for a run of a kind that nobody measures. */
    struct short_text class;
    struct short_text chip; /* by its silicon, whatever the system is called: "gpu-989" */
};

/* Of a result that still has its machine. */
struct likeness likeness_of(const struct result *result);

struct model;

/* For a command that runs a model, before it ends. */
void likeness_note_model(struct result *result, const struct model *model);

/* Set "expected_error", which may be null, and the note "chip_is_unmeasured". */
void result_set_expected_error(struct result *result);

#endif
