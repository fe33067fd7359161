#include "base/heap.h"

#include "base/memory.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

static bool precedes(struct heap_entry a, struct heap_entry b) {
    return a.key < b.key || (a.key == b.key && a.value < b.value);
}

/* Which of two children is the lesser is as good as random, so it is found without a branch. */
static size_t lesser_of_pair(const struct heap_entry *pair) {
    if (pair[0].key == pair[1].key)
        return pair[1].value < pair[0].value;
    return pair[1].key < pair[0].key;
}

void heap_push(struct heap *heap, double key, uint64_t value) {
    struct heap_entry entry = {key, value};
    if (heap->count == heap->capacity)
        heap->entries = reserve(heap->entries, &heap->capacity, heap->count + 1, sizeof entry);
    size_t at = heap->count++;
    for (; at > 0 && precedes(entry, heap->entries[(at - 1) / 2]); at = (at - 1) / 2)
        heap->entries[at] = heap->entries[(at - 1) / 2];
    heap->entries[at] = entry;
}

struct heap_entry heap_pop(struct heap *heap) {
    assert(heap->count > 0);
    struct heap_entry *entries = heap->entries;
    struct heap_entry least = entries[0], last = entries[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += lesser_of_pair(&entries[child]); /* at the end, the second may be `last` */
        if (!precedes(entries[child], last))
            break;
        entries[at] = entries[child];
    }
    entries[at] = last;
    return least;
}

double heap_least_key(const struct heap *heap) {
    return heap->count ? heap->entries[0].key : INFINITY;
}

void heap_free(struct heap *heap) {
    free(heap->entries);
    *heap = (struct heap){0};
}
