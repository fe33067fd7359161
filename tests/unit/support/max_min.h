/* max_min.h - max-min fair rates, straight from the definition: all rates rise together,
 * and each stops when one of its links is full. It shares no code with the engine. */
#ifndef PODSIM_TESTS_UNIT_SUPPORT_MAX_MIN_H
#define PODSIM_TESTS_UNIT_SUPPORT_MAX_MIN_H

#include <stddef.h>

enum {
    MAX_FLUID_LINKS = 32 /* on one route */
};

struct plain_fluid {
    size_t link_count, links[MAX_FLUID_LINKS];
    double ps_per_byte[MAX_FLUID_LINKS]; /* that each link spends on it */
    double bytes_per_ps;                 /* the result */
};

/* Links are numbered below `link_count`. */
void share_max_min(struct plain_fluid **fluids, size_t count, size_t link_count);

#endif
