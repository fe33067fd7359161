#include "sim/engine/queue.h"

#include <stdlib.h>

enum {
    SLAB_BLOCKS = 128
};

_Static_assert(sizeof(struct event_block) == BLOCK_BYTES, "a full block ends on a boundary");

struct queue *queue_new(int64_t lookahead_ps) {
    struct queue *queue = allocate(1, sizeof *queue);
    queue->windows_per_ps = divide_up(UINT64_C(1) << (WORD_BITS - 1), (uint64_t)lookahead_ps);
    queue->usual_bucket = queue->wheels[0].buckets; /* that of window 0 */
    return queue;
}

void queue_free(struct queue *queue) {
    if (!queue)
        return;
    for (size_t i = 0; i < queue->slab_count; i++)
        free(queue->slabs[i]);
    free(queue->slabs);
    free(queue);
}

static void spare_block(struct queue *queue, struct event_block *block) {
    block->older = queue->spare_blocks;
    queue->spare_blocks = block;
}

static void add_slab(struct queue *queue) {
    char *slab = reallocate(NULL, SLAB_BLOCKS + 1, BLOCK_BYTES);
    queue->slabs = reserve(queue->slabs, &queue->slab_capacity, queue->slab_count + 1, sizeof slab);
    queue->slabs[queue->slab_count++] = slab;
    struct event_block *blocks = (void *)(slab + BLOCK_BYTES - (uintptr_t)slab % BLOCK_BYTES);
    for (size_t i = SLAB_BLOCKS; i-- > 0;)
        spare_block(queue, &blocks[i]);
}

void queue_grow_bucket(struct queue *queue, struct bucket *bucket) {
    if (!queue->spare_blocks)
        add_slab(queue);
    struct event_block *block = queue->spare_blocks;
    queue->spare_blocks = block->older;
    block->older = bucket->end ? bucket_newest_block(*bucket) : NULL;
    bucket->end = block->events;
}

void queue_release(struct queue *queue, struct bucket bucket) {
    while (bucket.end) {
        struct event_block *block = bucket_newest_block(bucket);
        bucket = bucket_older(bucket);
        spare_block(queue, block);
    }
}

static uint32_t level_of(const struct queue *queue, int64_t window) {
    return floor_log2((uint64_t)(window ^ queue->window) | 1) / WHEEL_BITS;
}

static uint32_t index_at_level(int64_t window, uint32_t level) {
    return (uint32_t)((uint64_t)window >> level * WHEEL_BITS) % WHEEL_BUCKETS;
}

struct event *queue_add_to_wheel(struct queue *queue, int64_t window) {
    uint32_t level = level_of(queue, window);
    uint32_t index = index_at_level(window, level);
    struct wheel *wheel = &queue->wheels[level];
    wheel->in_use[index / WORD_BITS] |= UINT64_C(1) << index % WORD_BITS;
    wheel->words_in_use |= UINT64_C(1) << index / WORD_BITS;
    return bucket_add(queue, &wheel->buckets[index]);
}

int64_t queue_next_window(const struct queue *queue) {
    for (uint32_t level = 0; level < WHEEL_LEVELS; level++) {
        const struct wheel *wheel = &queue->wheels[level];
        if (!wheel->words_in_use)
            continue;
        uint32_t word = (uint32_t)__builtin_ctzll(wheel->words_in_use);
        uint32_t index = word * WORD_BITS + (uint32_t)__builtin_ctzll(wheel->in_use[word]);
        uint32_t shift = level * WHEEL_BITS;
        uint64_t turn = (uint64_t)queue->window >> shift & ~(uint64_t)(WHEEL_BUCKETS - 1);
        return (int64_t)((turn | index) << shift);
    }
    return NO_WINDOW;
}

static struct bucket take_bucket(struct queue *queue, uint32_t level, int64_t window) {
    struct wheel *wheel = &queue->wheels[level];
    uint32_t index = index_at_level(window, level);
    struct bucket bucket = wheel->buckets[index];
    wheel->buckets[index].end = NULL;
    wheel->in_use[index / WORD_BITS] &= ~(UINT64_C(1) << index % WORD_BITS);
    if (!wheel->in_use[index / WORD_BITS])
        wheel->words_in_use &= ~(UINT64_C(1) << index / WORD_BITS);
    return bucket;
}

static void deal_out(struct queue *queue, struct bucket bucket) {
    while (bucket.end) {
        struct event_block *block = bucket_newest_block(bucket);
        for (const struct event *event = block->events; event < bucket.end; event++)
            *queue_add(queue, event->time_ps) = *event;
        bucket = bucket_older(bucket);
        spare_block(queue, block);
    }
}

struct bucket queue_take(struct queue *queue, int64_t window) {
    uint32_t level = level_of(queue, window);
    queue->window = window;
    if (level > 0)
        deal_out(queue, take_bucket(queue, level, window));
    return take_bucket(queue, 0, window);
}
