/* digit.h - chip ids read as mixed-radix numbers.
 *
 * A torus axis, the GPU's place in its node, a tensor-parallel group and a pipeline stage are all
 * digits of the chip id. Groups, roles and symmetry are stated in digits, so none needs a table. */
#ifndef PODSIM_SIM_DIGIT_H
#define PODSIM_SIM_DIGIT_H

#include "base/integers.h"

#include <stdbool.h>
#include <stdint.h>

struct digit {
    uint32_t stride, size; /* its value in a chip id is id / stride % size */
};

enum {
    MAX_DIGITS = 24, /* each has at least two values, and ids have 24 bits */
};

/* Digits that do not overlap. Together they spell an index, the first one fastest. */
struct digits {
    uint32_t count;
    struct digit at[MAX_DIGITS];
};

static inline uint32_t digit_end(struct digit digit) {
    return digit.stride * digit.size;
}

static inline bool digits_overlap(struct digit a, struct digit b) {
    return a.size > 1 && b.size > 1 && a.stride < digit_end(b) && b.stride < digit_end(a);
}

static inline uint32_t digit_value(struct digit digit, uint32_t chip) {
    return chip / digit.stride % digit.size;
}

/* The chip that differs from `chip` only in having `value` in this digit. */
static inline uint32_t digit_with_value(struct digit digit, uint32_t chip, uint32_t value) {
    return chip + (value - digit_value(digit, chip)) * digit.stride;
}

/* The chip `steps` further along this digit, counting round. */
static inline uint32_t digit_turn(struct digit digit, uint32_t chip, uint32_t steps) {
    uint32_t value = digit_value(digit, chip);
    return chip + (wrap_below(value + steps, digit.size) - value) * digit.stride;
}

/* Append a digit, unless it has only one value. */
void digits_add(struct digits *digits, struct digit digit);

/* The same digits, by rising stride. */
struct digits digits_sorted(const struct digits *digits);

uint32_t digits_size(const struct digits *digits);
uint32_t digits_index(const struct digits *digits, uint32_t chip);
uint32_t digits_with_index(const struct digits *digits, uint32_t chip, uint32_t index);

/* Turn each digit of `chip` by the matching digit of the index `offset`, without carries. */
uint32_t digits_turn(const struct digits *digits, uint32_t chip, uint32_t offset);

#endif
