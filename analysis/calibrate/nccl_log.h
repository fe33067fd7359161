/* nccl_log.h - what nccl-tests and rccl-tests print: tables of sizes and times.
 *
 * Old and new layouts are read, behind any launcher's prefix and among any other lines. Where a log
 * does not name its test or list its GPUs, the columns and the bus bandwidth mostly tell. */
#ifndef PODSIM_ANALYSIS_CALIBRATE_NCCL_LOG_H
#define PODSIM_ANALYSIS_CALIBRATE_NCCL_LOG_H

#include "base/warnings.h"
#include "collectives/collective.h"

enum {
    MAX_LOG_BYTES = 1 << 30,
    MAX_LOG_ROWS = 10000
};

/* Out of place. Rows of no bytes are left out. */
struct log_row {
    uint64_t size_bytes;
    double time_s;
};

struct log_table {
    const char *file;
    size_t line; /* of its first row */
    enum collective_op op;
    uint32_t gpus;          /* 0 if the log does not tell */
    double gpus_error;      /* either way, where a large count is worked out from rounded figures */
    struct group group;     /* of NCCL_TESTS_SPLIT, where all run at once; else of size 0 */
    uint32_t gpus_per_host; /* the most; 0 if not listed */
    const char *model;      /* "NVIDIA H100 80GB HBM3", or "" */
    bool has_wrong_results; /* by nccl-tests' own check */
    bool was_aborted;
    const struct log_row *rows;
    size_t row_count;
};

static inline struct group log_table_group(const struct log_table *table) {
    return table->group.size ? table->group : group_of_all(table->gpus);
}

/* A zeroed struct is empty. */
struct nccl_logs {
    struct arena arena;
    struct log_table *tables;
    size_t count, capacity;
    size_t rows;                         /* read so far, in tables that were left out too */
    bool has_wrong_results, was_aborted; /* likewise */
};

/* Add the tables of a file, which has at least one. `op` is what the user says was measured, or
 * COLLECTIVE_OP_COUNT. Tests that podsim has no collective for are left out with a warning. */
bool nccl_logs_read(struct nccl_logs *logs, const char *path, enum collective_op op,
                    struct warnings *warnings, struct error *err);
void nccl_logs_free(struct nccl_logs *logs);

#endif
