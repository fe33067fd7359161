/* timeline.h - the operations of a few chips that stand for all, as spans of time. */
#ifndef PODSIM_RUN_SIMULATE_TIMELINE_H
#define PODSIM_RUN_SIMULATE_TIMELINE_H

#include "sim/run.h"

enum {
    MAX_TIMELINE_CHIPS = 17
};

/* Chips that stand for all: the first of each role, or of 16 roles spread evenly from the first to
 * the last, and the slowest chip. Returns how many; pass them in `struct run_options`. */
uint32_t timeline_choose_chips(const struct fabric *fabric, const struct program *program,
                               uint32_t chips[MAX_TIMELINE_CHIPS]);

struct span_list {
    struct op_span *at; /* released with free() */
    size_t count, capacity;
};

/* Collective. Rank 0 gets the run's spans, by chip, stream and time. Joins are left out. */
struct span_list timeline_spans(const struct run *run);

const char *timeline_kind_name(const struct op_span *span);
const char *timeline_stream_name(const struct program *program, const struct op_span *span);

#endif
