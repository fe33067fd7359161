/* event_heap.h - a window's events at all nodes, in the order of event.h. It takes the agenda's
 * place where what one node does can change a link of another at once. */
#ifndef PODSIM_SIM_ENGINE_EVENT_HEAP_H
#define PODSIM_SIM_ENGINE_EVENT_HEAP_H

#include "sim/engine/event.h"

/* A zeroed struct is empty; `at` is released with free(). */
struct event_heap {
    const struct event **at;
    size_t count, capacity;
};

ALWAYS_INLINE void event_heap_rise(struct event_heap *heap, size_t at, const struct event *event) {
    for (; at > 0 && event_precedes(event, heap->at[(at - 1) / 2]); at = (at - 1) / 2)
        heap->at[at] = heap->at[(at - 1) / 2];
    heap->at[at] = event;
}

static inline void event_heap_push(struct event_heap *heap, const struct event *event) {
    if (RARELY(heap->count == heap->capacity))
        heap->at = reserve(heap->at, &heap->capacity, heap->count + 1, sizeof(struct event *));
    event_heap_rise(heap, heap->count++, event);
}

/* It must not be empty. */
static inline const struct event *event_heap_pop(struct event_heap *heap) {
    const struct event **events = heap->at;
    const struct event *first = events[0], *last = events[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && event_precedes(events[child + 1], events[child]);
        if (!event_precedes(events[child], last))
            break;
        events[at] = events[child];
    }
    events[at] = last;
    return first;
}

/* INT64_MAX when empty. */
static inline int64_t event_heap_next_ps(const struct event_heap *heap) {
    return heap->count ? heap->at[0]->time_ps : INT64_MAX;
}

#endif
