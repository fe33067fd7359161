/* memory.h - allocation that never returns NULL, and arenas for what is freed all at once.
 *
 * Inputs are checked against stated limits before memory is taken. Running out all the same fails
 * the outermost catch_out_of_memory() of the thread, or without one ends the process. */
#ifndef PODSIM_BASE_MEMORY_H
#define PODSIM_BASE_MEMORY_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    CACHE_LINE_BYTES = 64
};

/* Do `work`, and fail if it runs out of memory. What it had allocated by then is not released. */
bool catch_out_of_memory(bool (*work)(void *context, struct error *err), void *context,
                         struct error *err);

/* Say that this thread is about to need so much. If it has a listener, that may keep it waiting
 * until other threads have made room. */
void memory_announce(uint64_t bytes);
void memory_on_announcement(void (*listener)(void *context, uint64_t bytes), void *context);

/* All are released with free(). */
void *allocate(size_t count, size_t item_bytes);         /* zeroed */
void *allocate_aligned(size_t count, size_t item_bytes); /* on a cache line; not zeroed */
void *reallocate(void *items, size_t count, size_t item_bytes);
char *copy_text(const char *text);

/* Return `items` with room for `needed` of them, doubling `*capacity` as it must. */
void *reserve(void *items, size_t *capacity, size_t needed, size_t item_bytes);

/* A list that grows. Zeroed, it is empty; `at` is released with free(). */
#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
    }

#define LIST_ADD(list, item)                                                                       \
    ((list).at = reserve((list).at, &(list).capacity, (list).count + 1, sizeof *(list).at),        \
     (list).at[(list).count++] = (item))

/* A zeroed struct is an empty arena. */
struct arena {
    struct arena_block *newest;
    struct arena_ward *wards;
};

void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes); /* zeroed */
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t item_bytes);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Have arena_free() call `release(object)` first, the latest first. */
void arena_adopt(struct arena *arena, void *object, void (*release)(void *));
void arena_free(struct arena *arena);
void arena_clear(struct arena *arena); /* empty it for reuse; arena_free() is still due */

#endif
