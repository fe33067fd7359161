/* ranks.h - lists of a trace's ranks. */
#ifndef PODSIM_TRACES_RANKS_H
#define PODSIM_TRACES_RANKS_H

#include "base/text.h"

#include <stdint.h>

#define NO_RANK UINT32_MAX

enum {
    MAX_TRACE_RANKS = 1 << 20
};

/* A LIST_OF() with a name, so that it can be passed. */
struct rank_list {
    uint32_t *at;
    size_t count, capacity;
};

void rank_list_add(struct rank_list *list, uint32_t rank);

void ranks_sort(uint32_t *ranks, size_t count);
bool ranks_contain(const uint32_t *rising_ranks, size_t count, uint32_t rank);

/* Add "rank 5" or "ranks 0-3, 8" to the message, cut short with "..." when it is long. */
void ranks_append(const struct rank_list *rising_ranks, struct error *err);

#endif
