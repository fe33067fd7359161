/* disjoint_sets.h - the numbers below a count, in sets that are joined two at a time. A set is
 * named by its lowest member. */
#ifndef PODSIM_BASE_DISJOINT_SETS_H
#define PODSIM_BASE_DISJOINT_SETS_H

#include "base/integers.h"
#include "base/memory.h"

/* Each alone, so the array holds 0, 1, 2, ... It is released with free(). */
static inline uint32_t *sets_new(uint32_t count) {
    uint32_t *sets = allocate(count, sizeof *sets);
    for (uint32_t i = 0; i < count; i++)
        sets[i] = i;
    return sets;
}

static inline uint32_t sets_find(uint32_t *sets, uint32_t member) {
    for (; sets[member] != member; member = sets[member])
        sets[member] = sets[sets[member]];
    return member;
}

static inline void sets_join(uint32_t *sets, uint32_t a, uint32_t b) {
    a = sets_find(sets, a);
    b = sets_find(sets, b);
    sets[max_u32(a, b)] = min_u32(a, b);
}

#endif
