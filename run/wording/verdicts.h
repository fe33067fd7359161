/* verdicts.h - what `compare` and `plan` conclude, in words, and how sure that is.
 *
 * Two systems are *too close to call* if the gap between them is within the error that one in ten
 * predictions like either of theirs passes. Shapes of one system share their errors. A run that
 * does not fit, is overloaded or misses its targets is named first, and wins nothing. */
#ifndef PODSIM_RUN_WORDING_VERDICTS_H
#define PODSIM_RUN_WORDING_VERDICTS_H

#include "run/result/result.h"

/* Two figures in a ratio below this are level. */
#define LEAST_LEAD 1.001

/* `points` come system by system, by rising chips. The first gets "answer" and "too_close_to_call".
 * Returns, for the readable text: "winners" and "growth", which are further sentences, the
 * "shared_chips" at which the winners were found, and whether the runs are "of_shapes". */
json_t *word_comparison(struct result *const *points, size_t count);

/* The best run of another system that keeps the limits, and its figure over the pick's. */
struct plan_rival {
    const struct result *result; /* NULL if there is none */
    const char *name;
    double ratio;
};

/* Give the pick those two keys. `study` is the plan's own scenario. */
void word_plan(struct result *pick, uint32_t slices, struct plan_rival rival,
               const struct scenario *study);

#endif
