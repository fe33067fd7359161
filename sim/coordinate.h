/* coordinate.h - chip ids read as mixed-radix numbers.
 *
 * A torus axis, the GPU's place in its node, a tensor-parallel group and a pipeline stage are all
 * coordinates of the chip id. Groups, roles and symmetry are stated in coordinates, so none needs a
 * table. */
#ifndef PODSIM_SIM_COORDINATE_H
#define PODSIM_SIM_COORDINATE_H

#include "base/integers.h"

#include <stdbool.h>
#include <stdint.h>

struct coordinate {
    uint32_t stride, size; /* its value in a chip id is id / stride % size */
};

enum {
    MAX_COORDINATES = 24, /* each has at least two values, and ids have 24 bits */
};

/* Coordinates that do not overlap. Together they spell an index, the first one fastest. */
struct coordinates {
    uint32_t count;
    struct coordinate at[MAX_COORDINATES];
};

static inline uint32_t coordinate_end(struct coordinate coordinate) {
    return coordinate.stride * coordinate.size;
}

static inline bool coordinates_overlap(struct coordinate a, struct coordinate b) {
    return a.size > 1 && b.size > 1 && a.stride < coordinate_end(b) && b.stride < coordinate_end(a);
}

static inline uint32_t coordinate_value(struct coordinate coordinate, uint32_t chip) {
    return chip / coordinate.stride % coordinate.size;
}

/* The chip that differs from `chip` only in having `value` in this coordinate. */
static inline uint32_t coordinate_with_value(struct coordinate coordinate, uint32_t chip,
                                             uint32_t value) {
    return chip + (value - coordinate_value(coordinate, chip)) * coordinate.stride;
}

/* The chip `steps` further along this coordinate, counting round. */
static inline uint32_t coordinate_shift(struct coordinate coordinate, uint32_t chip,
                                        uint32_t steps) {
    uint32_t value = coordinate_value(coordinate, chip);
    return chip + (wrap_below(value + steps, coordinate.size) - value) * coordinate.stride;
}

/* Append a coordinate, unless it has only one value. */
void coordinates_add(struct coordinates *coordinates, struct coordinate coordinate);

/* The same coordinates, by rising stride. */
struct coordinates coordinates_sorted(const struct coordinates *coordinates);

uint32_t coordinates_size(const struct coordinates *coordinates);
uint32_t coordinates_index(const struct coordinates *coordinates, uint32_t chip);
uint32_t coordinates_with_index(const struct coordinates *coordinates, uint32_t chip,
                                uint32_t index);

/* Shift each coordinate of `chip` by the matching coordinate of the index `offset`, without
 * carries. */
uint32_t coordinates_shift(const struct coordinates *coordinates, uint32_t chip, uint32_t offset);

#endif
