/* queue.h - future events, in unsorted buckets of one window each.
 *
 * A window is at most as long as the shortest link latency, so nothing that a node does in a
 * window reaches another node in it. The buckets form a hierarchical timing wheel: level 0 has one
 * for each of the next windows, and each level above covers WHEEL_BUCKETS times as much time, to
 * be dealt out downwards when its turn comes. Adding an event is a multiply and a copy. */
#ifndef PODSIM_SIM_ENGINE_QUEUE_H
#define PODSIM_SIM_ENGINE_QUEUE_H

#include "base/integers.h"
#include "sim/engine/event.h"

#define NO_WINDOW INT64_MAX

enum {
    WHEEL_BITS = 12,
    WHEEL_BUCKETS = 1 << WHEEL_BITS,
    WHEEL_LEVELS = 6, /* enough for 63 bits */
    WORD_BITS = 64,
    BLOCK_BYTES = 2048,
    BLOCK_EVENTS = BLOCK_BYTES / sizeof(struct event) - 1,
};

/* Aligned to its size, so that a pointer to an event also finds its block. */
struct event_block {
    _Alignas(CACHE_LINE_BYTES) struct event_block *older;
    _Alignas(CACHE_LINE_BYTES) struct event events[BLOCK_EVENTS];
};

/* A chain of blocks, all full but the newest. Zeroed, it is empty. */
struct bucket {
    struct event *end;
};

struct wheel {
    uint64_t words_in_use, in_use[WHEEL_BUCKETS / WORD_BITS];
    struct bucket buckets[WHEEL_BUCKETS];
};

struct queue {
    uint64_t windows_per_ps; /* times 2^63, rounded up */
    int64_t window;          /* the one last taken */
    int64_t usual_window;    /* the last on level 0 that queue_add_alike() added to */
    struct bucket *usual_bucket;
    struct event_block *spare_blocks;
    void **slabs;
    size_t slab_count, slab_capacity;
    struct wheel wheels[WHEEL_LEVELS];
};

struct queue *queue_new(int64_t lookahead_ps);
void queue_free(struct queue *queue);

/* No event lies before this window; it may itself prove empty. NO_WINDOW when none is left. */
int64_t queue_next_window(const struct queue *queue);

/* Move on to `window`, which is not past queue_next_window(), and hand over its events. They stay
 * in place until queue_release(). */
struct bucket queue_take(struct queue *queue, int64_t window);
void queue_release(struct queue *queue, struct bucket bucket);

/* The slow paths of the inline functions below. */
void queue_grow_bucket(struct queue *queue, struct bucket *bucket);
struct event *queue_add_to_wheel(struct queue *queue, int64_t window);

ALWAYS_INLINE int64_t queue_window_of(const struct queue *queue, int64_t time_ps) {
    return (int64_t)((uint128)((uint64_t)time_ps * 2) * queue->windows_per_ps >> WORD_BITS);
}

ALWAYS_INLINE bool bucket_is_full(struct bucket bucket) {
    return (uintptr_t)bucket.end % BLOCK_BYTES == 0;
}

static inline struct event_block *bucket_newest_block(struct bucket bucket) {
    char *last = (char *)(bucket.end - 1);
    return (struct event_block *)(void *)(last - (uintptr_t)last % BLOCK_BYTES);
}

/* The bucket without its newest block. */
static inline struct bucket bucket_older(struct bucket bucket) {
    struct event_block *older = bucket_newest_block(bucket)->older;
    return (struct bucket){older ? older->events + BLOCK_EVENTS : NULL};
}

static inline struct event *bucket_add(struct queue *queue, struct bucket *bucket) {
    if (bucket_is_full(*bucket))
        queue_grow_bucket(queue, bucket);
    return bucket->end++;
}

/* Room for an event at that time, which the caller fills. */
ALWAYS_INLINE struct event *queue_add(struct queue *queue, int64_t time_ps) {
    int64_t window = queue_window_of(queue, time_ps);
    struct bucket *near = &queue->wheels[0].buckets[(uint64_t)window % WHEEL_BUCKETS];
    if (RARELY((window ^ queue->window) >= WHEEL_BUCKETS || bucket_is_full(*near)))
        return queue_add_to_wheel(queue, window);
    __builtin_prefetch(near->end + 1, 1);
    return near->end++;
}

/* The same, where one event after another mostly lands in one window. A branch then gives the
 * address, so the processor need not wait for the arithmetic that led to the time. */
ALWAYS_INLINE struct event *queue_add_alike(struct queue *queue, int64_t time_ps) {
    int64_t window = queue_window_of(queue, time_ps);
    if (RARELY(window != queue->usual_window)) {
        if ((window ^ queue->window) >= WHEEL_BUCKETS)
            return queue_add_to_wheel(queue, window);
        queue->usual_window = window;
        queue->usual_bucket = &queue->wheels[0].buckets[(uint64_t)window % WHEEL_BUCKETS];
    }
    struct bucket *usual = queue->usual_bucket;
    if (RARELY(bucket_is_full(*usual)))
        return queue_add_to_wheel(queue, window);
    __builtin_prefetch(usual->end + 1, 1);
    return usual->end++;
}

#endif
