#include "traces/ranks.h"

#include <stdlib.h>

enum {
    MAX_DESCRIBED_RUNS = 8
};

void rank_list_add(struct rank_list *list, uint32_t rank) {
    LIST_ADD(*list, rank);
}

static int compare_ranks(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

void ranks_sort(uint32_t *ranks, size_t count) {
    qsort(ranks, count, sizeof *ranks, compare_ranks);
}

bool ranks_contain(const uint32_t *rising_ranks, size_t count, uint32_t rank) {
    return bsearch(&rank, rising_ranks, count, sizeof rank, compare_ranks) != NULL;
}

void ranks_append(const struct rank_list *rising_ranks, struct error *err) {
    const uint32_t *ranks = rising_ranks->at;
    size_t count = rising_ranks->count;
    error_append(err, "rank%s ", count > 1 ? "s" : "");
    for (size_t first = 0, runs = 0; first < count; runs++) {
        if (runs == MAX_DESCRIBED_RUNS) {
            error_append(err, ", ...");
            return;
        }
        size_t last = first;
        while (last + 1 < count && ranks[last + 1] == ranks[last] + 1)
            last++;
        error_append(err, "%s%u", first ? ", " : "", ranks[first]);
        if (last > first)
            error_append(err, "-%u", ranks[last]);
        first = last + 1;
    }
}
