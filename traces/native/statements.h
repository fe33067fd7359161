/* statements.h - the `ops` of a native trace, checked but not yet written out for each rank. */
#ifndef PODSIM_TRACES_NATIVE_STATEMENTS_H
#define PODSIM_TRACES_NATIVE_STATEMENTS_H

#include "traces/native/job.h"

#define EVERY_CHIP UINT32_MAX

/* A statement of a block, and a chip that runs it. */
struct turn {
    uint32_t chip, statement;
};

struct block {
    struct statement *statements;
    bool is_alike; /* on every rank */

    /* By chip and then by statement, so that no chip passes over the statements of the others.
     * Those of EVERY_CHIP come last. */
    const struct turn *turns;
    size_t turn_count;
};

struct statement {
    struct trace_op op;
    struct block *body; /* of a repeat; NULL otherwise */
    uint64_t repeats;

    bool has_after; /* otherwise it follows the statement before it */
    struct statement **after;
    size_t after_count;

    /* Where it was last written out. */
    const struct sequence *latest_sequence;
    uint32_t latest_op;
};

/* Read the job's `ops`, into its arena. */
bool statements_read(struct job *job, struct block *block, struct error *err);

#endif
