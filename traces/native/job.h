/* job.h - the ranks of one job in a native trace, and the groups that its operations name. */
#ifndef PODSIM_TRACES_NATIVE_JOB_H
#define PODSIM_TRACES_NATIVE_JOB_H

#include "base/document/document.h"
#include "traces/trace.h"

/* A trace without `jobs` is one job. Within a job, ranks count from 0. */
struct job {
    struct trace *trace;
    struct arena *arena;
    const struct item *map;
    const char *name;
    bool keys_are_sorted;   /* by the script that wrote the file, it seems */
    uint32_t rank_count;    /* 0: as many as the machine has chips */
    struct rank_list chips; /* by rank; empty where rank i is chip i */
    const struct item *mesh, *groups;
    struct digit mesh_digits[MAX_DIGITS];
    struct numbering group_names; /* numbers the children of `groups` */

    /* A value of `over` is worked out once, since that takes time in proportion to the ranks. */
    struct numbering spellings;
    LIST_OF(uint32_t) group_of_spelling;
};

/* Read the `chips` or `ranks`, the `mesh` and the `groups` of `job->map`. Free it either way. */
bool job_read(struct job *job, struct error *err);
void job_free(struct job *job);

static inline uint32_t job_chip(const struct job *job, uint32_t rank) {
    return job->chips.count ? job->chips.at[rank] : rank;
}

/* Add the ranks of `3`, `0-7`, `0-3,8` or a list of such. */
bool job_read_ranks(const struct job *job, const struct item *item, struct rank_list *ranks,
                    struct error *err);

/* The trace's group for the value of `over`, which may be NULL. */
bool job_find_group(struct job *job, const struct item *over, uint32_t *group, struct error *err);

#endif
