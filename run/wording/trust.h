/* trust.h - how far an answer can be trusted, in words. */
#ifndef PODSIM_RUN_WORDING_TRUST_H
#define PODSIM_RUN_WORDING_TRUST_H

#include "run/result/result.h"

/* Explains the phrases of the note "assumptions" (run/cost/bill.c). */
#define ASSUMED_LEGEND                                                                             \
    "* is assumed; give your own with --set. Power is from idle to busy, for each chip."

#define FLOWS_CAVEAT                                                                               \
    "This is an estimate, which takes transfers as flows; `--network chunk` simulates every "      \
    "message."

/* Add a sentence or two on the results' "expected_error"; none for a command that has no fit. */
void word_expected_error(const struct result *const *results, size_t count, struct text *line);

#endif
