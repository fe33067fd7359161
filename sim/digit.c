#include "sim/digit.h"

#include <assert.h>
#include <stdlib.h>

void digits_add(struct digits *digits, struct digit digit) {
    if (digit.size <= 1)
        return;
    assert(digits->count < MAX_DIGITS);
    digits->at[digits->count++] = digit;
}

static int by_stride(const void *left, const void *right) {
    const struct digit *a = left, *b = right;
    return (a->stride > b->stride) - (a->stride < b->stride);
}

struct digits digits_sorted(const struct digits *digits) {
    struct digits sorted = *digits;
    qsort(sorted.at, sorted.count, sizeof *sorted.at, by_stride);
    return sorted;
}

uint32_t digits_size(const struct digits *digits) {
    uint32_t size = 1;
    for (uint32_t i = 0; i < digits->count; i++)
        size *= digits->at[i].size;
    return size;
}

uint32_t digits_index(const struct digits *digits, uint32_t chip) {
    uint32_t index = 0;
    for (uint32_t i = digits->count; i-- > 0;)
        index = index * digits->at[i].size + digit_value(digits->at[i], chip);
    return index;
}

uint32_t digits_with_index(const struct digits *digits, uint32_t chip, uint32_t index) {
    for (uint32_t i = 0; i < digits->count; i++) {
        chip = digit_with_value(digits->at[i], chip, index % digits->at[i].size);
        index /= digits->at[i].size;
    }
    return chip;
}

uint32_t digits_turn(const struct digits *digits, uint32_t chip, uint32_t offset) {
    for (uint32_t i = 0; i < digits->count; i++) {
        chip = digit_turn(digits->at[i], chip, offset % digits->at[i].size);
        offset /= digits->at[i].size;
    }
    return chip;
}
