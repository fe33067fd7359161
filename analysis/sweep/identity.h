/* identity.h - tells whether a database already holds a point. */
#ifndef PODSIM_ANALYSIS_SWEEP_IDENTITY_H
#define PODSIM_ANALYSIS_SWEEP_IDENTITY_H

#include "analysis/sweep/points.h"
#include "base/numbering.h"

/* So that each file is read once for all points, unless it changes. A zeroed struct is empty. */
struct file_hashes {
    struct numbering keys;
    LIST_OF(struct hashed_input) inputs;
    struct arena arena;
};

/* A hash of all that decides the point's result, the content of its files and podsim's own
 * sources and presets included, and so the same in any sweep that holds the point. Never 0. */
uint64_t point_identity(const struct points *points, size_t index, struct file_hashes *known);

/* Likewise for the whole sweep: the same in each of its shards. */
uint64_t sweep_identity(const struct points *points, struct file_hashes *known);

void file_hashes_free(struct file_hashes *known);

#endif
