/* log_clues.h - which test a table of nccl-tests comes from, and on how many GPUs. */
#ifndef PODSIM_ANALYSIS_CALIBRATE_LOG_CLUES_H
#define PODSIM_ANALYSIS_CALIBRATE_LOG_CLUES_H

#include "analysis/calibrate/log_line.h"
#include "collectives/collective.h"

struct log_clues {
    const char *test; /* as the log names it, or NULL */
    const char *file;
    uint32_t group_gpus; /* as listed, or 0 */
    struct log_header header;
    struct printed_row largest; /* whose figures have the most digits */
};

/* Beside the values of enum collective_op. */
enum {
    OP_UNKNOWN = COLLECTIVE_OP_COUNT,
    OP_NOT_SIMULATED
};

/* `hint` is the user's word, or OP_UNKNOWN. It counts only where the log leaves a doubt. */
uint32_t clues_op(const struct log_clues *clues, uint32_t hint);

struct gpu_count {
    uint32_t gpus; /* 0 if the figures do not tell */
    double error;  /* either way */
};

/* From the figures alone, whatever is listed. */
struct gpu_count clues_gpus(const struct log_clues *clues, enum collective_op op);

#endif
