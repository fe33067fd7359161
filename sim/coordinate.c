#include "sim/coordinate.h"

#include <assert.h>
#include <stdlib.h>

void coordinates_add(struct coordinates *coordinates, struct coordinate coordinate) {
    if (coordinate.size <= 1)
        return;
    assert(coordinates->count < MAX_COORDINATES);
    coordinates->at[coordinates->count++] = coordinate;
}

static int by_stride(const void *left, const void *right) {
    const struct coordinate *a = left, *b = right;
    return (a->stride > b->stride) - (a->stride < b->stride);
}

struct coordinates coordinates_sorted(const struct coordinates *coordinates) {
    struct coordinates sorted = *coordinates;
    qsort(sorted.at, sorted.count, sizeof *sorted.at, by_stride);
    return sorted;
}

uint32_t coordinates_size(const struct coordinates *coordinates) {
    uint32_t size = 1;
    for (uint32_t i = 0; i < coordinates->count; i++)
        size *= coordinates->at[i].size;
    return size;
}

uint32_t coordinates_index(const struct coordinates *coordinates, uint32_t chip) {
    uint32_t index = 0;
    for (uint32_t i = coordinates->count; i-- > 0;)
        index = index * coordinates->at[i].size + coordinate_value(coordinates->at[i], chip);
    return index;
}

uint32_t coordinates_with_index(const struct coordinates *coordinates, uint32_t chip,
                                uint32_t index) {
    for (uint32_t i = 0; i < coordinates->count; i++) {
        chip = coordinate_with_value(coordinates->at[i], chip, index % coordinates->at[i].size);
        index /= coordinates->at[i].size;
    }
    return chip;
}

uint32_t coordinates_shift(const struct coordinates *coordinates, uint32_t chip, uint32_t offset) {
    for (uint32_t i = 0; i < coordinates->count; i++) {
        chip = coordinate_shift(coordinates->at[i], chip, offset % coordinates->at[i].size);
        offset /= coordinates->at[i].size;
    }
    return chip;
}
