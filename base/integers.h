/* integers.h - small integer arithmetic that C lacks. */
#ifndef PODSIM_BASE_INTEGERS_H
#define PODSIM_BASE_INTEGERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For sums over millions of links, which can pass 64 bits. */
__extension__ typedef unsigned __int128 uint128;

static inline int64_t min_i64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline uint32_t min_u32(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static inline uint32_t max_u32(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t total, uint64_t parts) {
    return total / parts + (total % parts != 0);
}

/* `value % limit`, without a division where the value is already in range. */
static inline uint32_t wrap_below(uint32_t value, uint32_t limit) {
    return value < limit ? value : value % limit;
}

/* Part `index` of `total` cut into `parts` that differ by at most one, the larger ones first. */
static inline uint64_t even_part(uint64_t total, uint64_t parts, uint64_t index) {
    return total / parts + (index < total % parts);
}

static inline uint64_t greatest_common_divisor(uint64_t a, uint64_t b) {
    while (b != 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* For qsort() and bsearch(), on uint32_t or on structs that begin with one. */
static inline int compare_u32(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* How many items are before `key`, by binary search: all that are must come first. */
static inline size_t count_before(const void *items, size_t count, size_t item_bytes,
                                  bool (*is_before)(const void *item, const void *key),
                                  const void *key) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (is_before((const char *)items + middle * item_bytes, key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline bool is_below_u64(const void *item, const void *key) {
    return *(const uint64_t *)item < *(const uint64_t *)key;
}

/* Of structs that begin with a uint64_t and are sorted by it, how many have one below `key`. */
static inline size_t count_keys_below(const void *items, size_t count, size_t item_bytes,
                                      uint64_t key) {
    return count_before(items, count, item_bytes, is_below_u64, &key);
}

static inline bool is_power_of_two(uint64_t n) {
    return n && !(n & (n - 1));
}

/* `n` must not be zero. */
static inline uint32_t floor_log2(uint64_t n) {
    return 63U - (uint32_t)__builtin_clzll(n);
}

#endif
