#include "analysis/calibrate/log_clues.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* An all-reduce's bus factor is 1 on two GPUs and 4/3 on three; that of the others at most 1. */
#define LEAST_WIDE_ALL_REDUCE_FACTOR 1.2

enum {
    NODE_GPUS = 8, /* a count that is in doubt is taken to be of whole nodes */
    NAME_BYTES = 256
};

#define MOST_DOUBT 0.25 /* as a share of the count */

/* The test that a name such as all_reduce_perf or logs/AllGather-8.txt speaks of. */
static uint32_t op_in_name(const char *name) {
    static const char *const names[COLLECTIVE_OP_COUNT] = {
        "allreduce", "reducescatter", "allgather", "alltoall", "broadcast", "sendrecv"};
    char letters[NAME_BYTES] = "";
    size_t length = 0;
    const char *slash = strrchr(name, '/');
    for (const char *c = slash ? slash : name; *c && length + 1 < NAME_BYTES; c++)
        if (isalpha((unsigned char)*c))
            letters[length++] = (char)tolower((unsigned char)*c);
    for (uint32_t op = 0; op < COLLECTIVE_OP_COUNT; op++)
        if (strstr(letters, names[op]))
            return op;
    return OP_UNKNOWN;
}

/* Where the columns fit two tests, the user's word decides, and then the file's name. */
static uint32_t one_of(const struct log_clues *clues, uint32_t hint, uint32_t op, uint32_t other) {
    uint32_t named = hint != OP_UNKNOWN ? hint : op_in_name(clues->file);
    return named == op || named == other ? named : OP_UNKNOWN;
}

/* Sends and all-to-all have no in-place form, and leave that half of a row unchecked. */
static uint32_t sharded_op(const struct log_clues *clues, uint32_t hint) {
    const struct printed_row *row = &clues->largest;
    if (row->has_root)
        return OP_NOT_SIMULATED;
    if (row->checks_out_of_place_only || (clues->header.has_redop && !row->has_redop_cell))
        return COLLECTIVE_ALL_TO_ALL;
    if (row->reduces)
        return COLLECTIVE_REDUCE_SCATTER;
    if (row->checks_in_place || (clues->header.present && !clues->header.has_redop))
        return COLLECTIVE_ALL_GATHER;
    return one_of(clues, hint, COLLECTIVE_ALL_GATHER, COLLECTIVE_ALL_TO_ALL);
}

static uint32_t whole_op(const struct log_clues *clues, uint32_t hint) {
    const struct printed_row *row = &clues->largest;
    if (row->has_root)
        return row->reduces ? OP_NOT_SIMULATED : COLLECTIVE_BROADCAST;
    if (row->bus_factor > LEAST_WIDE_ALL_REDUCE_FACTOR || (row->reduces && row->checks_in_place))
        return COLLECTIVE_ALL_REDUCE;
    if (!row->reduces || row->checks_out_of_place_only ||
        (row->bus_factor > 0 && clues->group_gpus > 2))
        return COLLECTIVE_SEND_RECV;
    return one_of(clues, hint, COLLECTIVE_ALL_REDUCE, COLLECTIVE_SEND_RECV);
}

uint32_t clues_op(const struct log_clues *clues, uint32_t hint) {
    if (!clues->test)
        return clues->largest.shards > 1 ? sharded_op(clues, hint) : whole_op(clues, hint);
    uint32_t op = op_in_name(clues->test);
    return op == OP_UNKNOWN || strstr(clues->test, "allv") ? OP_NOT_SIMULATED : op;
}

/* An all-reduce's bus factor is 2 (n - 1) / n. */
struct gpu_count clues_gpus(const struct log_clues *clues, enum collective_op op) {
    const struct printed_row *row = &clues->largest;
    if (row->shards > 1)
        return (struct gpu_count){row->shards <= MAX_CHIPS ? (uint32_t)row->shards : 0};
    if (op != COLLECTIVE_ALL_REDUCE || row->bus_factor <= 0 || row->bus_factor >= 2)
        return (struct gpu_count){0};
    double gpus = 2 / (2 - row->bus_factor), error = row->bus_factor_error * gpus * gpus / 2;
    if (error > MOST_DOUBT * gpus || gpus > MAX_CHIPS)
        return (struct gpu_count){0};
    if (error < 0.5)
        return (struct gpu_count){.gpus = (uint32_t)round(gpus)};
    return (struct gpu_count){.gpus = NODE_GPUS * (uint32_t)round(gpus / NODE_GPUS),
                              .error = error + NODE_GPUS / 2.0};
}
