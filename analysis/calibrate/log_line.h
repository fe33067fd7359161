/* log_line.h - what one line of an nccl-tests log says, behind any launcher's prefix. */
#ifndef PODSIM_ANALYSIS_CALIBRATE_LOG_LINE_H
#define PODSIM_ANALYSIS_CALIBRATE_LOG_LINE_H

#include "base/text.h"

#include <stdint.h>

enum {
    MAX_LINE_WORDS = 64
};

enum line_kind {
    LINE_OTHER,
    LINE_TEST,       /* "Collective test starting: all_reduce_perf" */
    LINE_DEVICE,     /* "Rank 0 Group 0 Pid 1 on node00 device 0 [0000:1b:00] NVIDIA H200" */
    LINE_HEADER,     /* "size count type redop root time algbw busbw #wrong ..." */
    LINE_ROW,        /* "4096 1024 float sum -1 36.0 0.11 0.21 0 ..." */
    LINE_BROKEN_ROW, /* a row that one of NCCL's own messages breaks into */
    LINE_WRONG,      /* "Out of bounds values : 4 FAILED" */
    LINE_FAILURE,    /* "node00: Test NCCL failure common.cu:401 'unhandled system error'" */
};

/* Zeroed for a table that has none. */
struct log_header {
    bool present, has_redop, has_root, has_cputime;
    size_t labels;     /* cells between the type and the time */
    size_t half_cells; /* from the out-of-place time to the in-place one; 0 if there is one half */
};

/* Its words point into the text that it was read from. */
struct log_line {
    enum line_kind kind;
    const char *test;
    const char *rank, *group, *host; /* the group is NULL in old logs */
    struct short_text model;
    struct log_header header;

    /* Private. */
    char *words[MAX_LINE_WORDS + 1];
    size_t row_start;
};

/* Cuts `text` into words. */
void log_line_read(struct log_line *line, char *text);

struct printed_row {
    uint64_t size_bytes; /* if 0, nothing else is filled */
    double time_s;       /* out of place; 0 if the row does not tell */
    bool has_wrong_results;

    /* What tells one test from another. */
    bool has_redop_cell, reduces, has_root;
    bool checks_in_place, checks_out_of_place_only;
    uint64_t shards;         /* the size over the bytes of its count of elements */
    double bus_factor;       /* busbw over algbw; 0 if they are too small to tell */
    double bus_factor_error; /* from their rounding */
};

/* Of a LINE_ROW. Fails if it is cut short or contradicts itself. */
bool log_line_row(const struct log_line *line, struct log_header header, struct printed_row *row,
                  struct error *err);

#endif
