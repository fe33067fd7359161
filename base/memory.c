#include "base/memory.h"

#include "base/c_locale.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Blocks double in size, since most arenas hold a few strings. */
    FIRST_BLOCK_BYTES = 960,
    LARGEST_BLOCK_BYTES = 64 * 1024,
    FIRST_CAPACITY = 8
};

struct arena_block {
    struct arena_block *older;
    size_t used_bytes, capacity_bytes;
    max_align_t data[];
};

struct arena_ward {
    struct arena_ward *older;
    void *object;
    void (*release)(void *);
};

#define OUT_OF_MEMORY "out of memory; use a smaller system or more MPI ranks"

static _Thread_local jmp_buf *recovery;

static _Noreturn void out_of_memory(void) {
    if (recovery)
        longjmp(*recovery, 1);
    fputs("podsim: " OUT_OF_MEMORY "\n", stderr);
    exit(ERROR_RUN);
}

bool catch_out_of_memory(bool (*work)(void *context, struct error *err), void *context,
                         struct error *err) {
    if (recovery)
        return work(context, err);
    IN_C_LOCALE; /* a jump would pass over the ends of such blocks in `work` */
    locale_t own_locale = uselocale((locale_t)0);
    jmp_buf here;
    recovery = &here;
    if (setjmp(here)) {
        recovery = NULL;
        uselocale(own_locale);
        return FAIL_RUN(err, OUT_OF_MEMORY);
    }
    bool ok = work(context, err);
    recovery = NULL;
    return ok;
}

static _Thread_local struct {
    void (*listener)(void *context, uint64_t bytes);
    void *context;
} announcements;

void memory_on_announcement(void (*listener)(void *context, uint64_t bytes), void *context) {
    announcements.listener = listener;
    announcements.context = context;
}

void memory_announce(uint64_t bytes) {
    if (announcements.listener)
        announcements.listener(announcements.context, bytes);
}

static void *checked(void *memory) {
    if (!memory)
        out_of_memory();
    return memory;
}

/* Never zero, and a whole number of `unit_bytes`. */
static size_t total_bytes(size_t count, size_t item_bytes, size_t unit_bytes) {
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    return bytes ? (bytes + unit_bytes - 1) / unit_bytes * unit_bytes : unit_bytes;
}

void *allocate(size_t count, size_t item_bytes) {
    return checked(calloc(1, total_bytes(count, item_bytes, 1)));
}

void *allocate_aligned(size_t count, size_t item_bytes) {
    size_t bytes = total_bytes(count, item_bytes, CACHE_LINE_BYTES);
    return checked(aligned_alloc(CACHE_LINE_BYTES, bytes));
}

void *reallocate(void *items, size_t count, size_t item_bytes) {
    return checked(realloc(items, total_bytes(count, item_bytes, 1)));
}

char *copy_text(const char *text) {
    return checked(strdup(text));
}

void *reserve(void *items, size_t *capacity, size_t needed, size_t item_bytes) {
    if (items && needed <= *capacity)
        return items;
    size_t doubled = *capacity ? 2 * *capacity : FIRST_CAPACITY;
    *capacity = needed > doubled ? needed : doubled;
    return reallocate(items, *capacity, item_bytes);
}

void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes) {
    size_t bytes = total_bytes(count, item_bytes, _Alignof(max_align_t));
    struct arena_block *block = arena->newest;
    if (!block || block->capacity_bytes - block->used_bytes < bytes) {
        size_t capacity_bytes = block ? 2 * block->capacity_bytes : FIRST_BLOCK_BYTES;
        if (capacity_bytes > LARGEST_BLOCK_BYTES)
            capacity_bytes = LARGEST_BLOCK_BYTES;
        if (capacity_bytes < bytes)
            capacity_bytes = bytes;
        block = allocate(1, sizeof *block + capacity_bytes);
        block->older = arena->newest;
        block->capacity_bytes = capacity_bytes;
        arena->newest = block;
    }
    void *memory = (char *)block->data + block->used_bytes;
    block->used_bytes += bytes;
    return memory;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t item_bytes) {
    void *copy = arena_allocate(arena, count, item_bytes);
    return count ? memcpy(copy, items, count * item_bytes) : copy;
}

char *arena_format(struct arena *arena, const char *format, ...) {
    IN_C_LOCALE;
    va_list args;
    va_start(args, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_allocate(arena, bytes, 1);
    va_start(args, format);
    vsnprintf(text, bytes, format, args);
    va_end(args);
    return text;
}

void arena_adopt(struct arena *arena, void *object, void (*release)(void *)) {
    struct arena_ward ward = {arena->wards, object, release};
    arena->wards = arena_copy(arena, &ward, 1, sizeof ward);
}

void arena_clear(struct arena *arena) {
    struct arena_block *block = arena->newest;
    if (!block || arena->wards) {
        arena_free(arena);
        return;
    }
    arena_free(&(struct arena){.newest = block->older});
    block->older = NULL;
    memset(block->data, 0, block->used_bytes);
    block->used_bytes = 0;
}

void arena_free(struct arena *arena) {
    for (; arena->wards; arena->wards = arena->wards->older)
        arena->wards->release(arena->wards->object);
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
}
