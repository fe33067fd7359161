/* outcome.h - what came of one job of a study, and how it travels between ranks. */
#ifndef PODSIM_RUN_SESSION_OUTCOME_H
#define PODSIM_RUN_SESSION_OUTCOME_H

#include "base/warnings.h"
#include "run/result/result.h"

struct outcome {
    struct result *result; /* NULL if the job failed */
    enum error_kind failure_kind;
    char *failure;            /* the message; NULL on success */
    struct warnings warnings; /* of this job */
};

void outcome_free(struct outcome *outcome); /* what it holds */

/* Add bytes that hold all but the result's details. Every figure is exact. */
void outcome_pack(const struct outcome *outcome, struct text *bytes);

/* Returns the end of those bytes. */
const char *outcome_unpack(const char *bytes, struct outcome *outcome);

#endif
