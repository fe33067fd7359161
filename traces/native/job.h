/* job.h - the ranks of one job in a native trace, and the groups that its operations name. */
#ifndef PODSIM_TRACES_NATIVE_JOB_H
#define PODSIM_TRACES_NATIVE_JOB_H

#include "base/document/document.h"
#include "traces/trace.h"

/* A trace without `jobs` is one job. Within a job, ranks count from 0. */
struct native_job {
    struct trace *trace;
    struct arena *arena;
    const struct item *map;
    const char *name;
    bool keys_are_sorted;   /* by the script that wrote the file, it seems */
    uint32_t rank_count;    /* 0: as many as the machine has chips */
    struct rank_list chips; /* by rank; empty where rank i is chip i */
    const struct item *mesh, *groups;
    struct coordinate mesh_coordinates[MAX_COORDINATES];
    struct numbering group_names; /* numbers the children of `groups` */

    /* A value of `over` is worked out once, since that takes time in proportion to the ranks. */
    struct numbering spellings;
    LIST_OF(uint32_t) group_of_spelling;
};

/* Read the `chips` or `ranks`, the `mesh` and the `groups` of `job->map`. Free it either way. */
bool job_read(struct native_job *job, struct error *err);
void job_free(struct native_job *job);

static inline uint32_t job_chip(const struct native_job *job, uint32_t rank) {
    return job->chips.count ? job->chips.at[rank] : rank;
}

/* Add the ranks of `3`, `0-7`, `0-3,8` or a list of such. */
bool job_read_ranks(const struct native_job *job, const struct item *item, struct rank_list *ranks,
                    struct error *err);

/* The trace's group for the value of `over`, which may be NULL. */
bool job_find_group(struct native_job *job, const struct item *over, uint32_t *group,
                    struct error *err);

/* Checks all the entry's keys, but leaves `name`, `after`, `rank` and `ops` unread. For a repeat,
 * `*op` does nothing and `*repeats` is its count; otherwise that is NULL. */
bool operation_read(struct native_job *job, const struct item *entry, struct trace_op *op,
                    const struct item **repeats, struct error *err);

#define EVERY_CHIP UINT32_MAX

/* A statement of a block, and a chip that runs it. */
struct chip_statement {
    uint32_t chip, statement;
};

struct statement_block {
    struct statement *statements;
    bool is_alike; /* on every rank */

    /* By chip and then by statement, so that no chip passes over the statements of the others.
     * Those of EVERY_CHIP come last. */
    const struct chip_statement *assignments;
    size_t assignment_count;
};

struct statement {
    struct trace_op op;
    struct statement_block *body; /* of a repeat; NULL otherwise */
    uint64_t repeats;

    bool has_after; /* otherwise it follows the statement before it */
    struct statement **after;
    size_t after_count;

    /* Where it was last written out. */
    const struct sequence *latest_sequence;
    uint32_t latest_op;
};

/* Read the job's `ops`, into its arena. */
bool statements_read(struct native_job *job, struct statement_block *block, struct error *err);

/* Into the trace's sequences. Fails on a chip that has a job already, and, before any is written,
 * on too many operations. */
bool unroll_job(const struct native_job *job, const struct statement_block *block,
                struct error *err);

#endif
