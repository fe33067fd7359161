/* heap.h - a priority queue: least key first, and of equal keys the least value. */
#ifndef PODSIM_BASE_HEAP_H
#define PODSIM_BASE_HEAP_H

#include <stddef.h>
#include <stdint.h>

struct heap_entry {
    double key;
    uint64_t value;
};

/* A zeroed struct is empty. */
struct heap {
    struct heap_entry *entries;
    size_t count, capacity;
};

void heap_push(struct heap *heap, double key, uint64_t value);
struct heap_entry heap_pop(struct heap *heap);  /* it must not be empty */
double heap_least_key(const struct heap *heap); /* INFINITY when empty */
void heap_free(struct heap *heap);

#endif
