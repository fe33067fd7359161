#include "run/fleet/pool_allocator.h"

#include "base/integers.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    REFUSALS_KEPT = 32
};

/* A request that found no room, and will find none until chips or reserved blocks come back. */
struct refusal {
    uint32_t chips;
    bool avoid_reserved;
};

struct pool_block {
    uint64_t taken, down; /* a bit for each chip */
    double free_at_s;     /* when all of it is expected back; 0 once it is */
    uint32_t owner;       /* of the whole block, else NO_JOB */
    bool reserved;
};

struct pool {
    struct pool_shape shape;
    uint32_t block_count, free_chips, down_chips, free_blocks;
    struct pool_block *blocks;
    uint32_t *part_owners; /* by chip, for jobs on part of a block */
    uint32_t reserved_for; /* or NO_JOB */
    double reserved_from_s;
    struct refusal refusals[REFUSALS_KEPT];
    uint32_t refusal_count;

    /* Scratch, by block. */
    bool *usable;
    uint32_t *chosen;
    double *times_s;
};

static uint64_t low_bits(uint32_t count) {
    return count == MAX_BLOCK_CHIPS ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static uint32_t count_bits(uint64_t bits) {
    return (uint32_t)__builtin_popcountll(bits);
}

struct pool *pool_create(const struct pool_shape *shape) {
    struct pool *pool = allocate(1, sizeof *pool);
    uint32_t count = shape->pods * pool_pod_blocks(shape);
    *pool = (struct pool){
        .shape = *shape,
        .block_count = count,
        .free_chips = pool_chips(shape),
        .free_blocks = count,
        .blocks = allocate(count, sizeof *pool->blocks),
        .part_owners = allocate(pool_chips(shape), sizeof *pool->part_owners),
        .reserved_for = NO_JOB,
        .reserved_from_s = INFINITY,
        .usable = allocate(count, sizeof *pool->usable),
        .chosen = allocate(count, sizeof *pool->chosen),
        .times_s = allocate(count, sizeof *pool->times_s),
    };
    return pool;
}

void pool_free(struct pool *pool) {
    free(pool->blocks);
    free(pool->part_owners);
    free(pool->usable);
    free(pool->chosen);
    free(pool->times_s);
    free(pool);
}

uint32_t pool_free_chips(const struct pool *pool) {
    return pool->free_chips;
}

uint32_t pool_down_chips(const struct pool *pool) {
    return pool->down_chips;
}

static bool is_free(const struct pool_block *block) {
    return !(block->taken | block->down);
}

/* `bits` is the block's `taken` or its `down`. */
static void withdraw(struct pool *pool, struct pool_block *block, uint64_t *bits, uint64_t mask,
                     double until_s) {
    pool->free_blocks -= is_free(block);
    *bits |= mask;
    block->free_at_s = fmax(block->free_at_s, until_s);
}

static void restore(struct pool *pool, struct pool_block *block, uint64_t *bits, uint64_t mask) {
    *bits &= ~mask;
    pool->refusal_count = 0;
    if (is_free(block)) {
        pool->free_blocks++;
        block->free_at_s = 0;
    }
}

static bool may_use(const struct pool_block *block, bool avoid_reserved) {
    return !(block->reserved && avoid_reserved);
}

/* A mask of `chips` of the `vacant` ones, or 0. */
static uint64_t part_within(uint64_t vacant, uint32_t chips, bool aligned) {
    if (aligned) {
        for (uint32_t at = 0; at < MAX_BLOCK_CHIPS; at += chips)
            if (!(~vacant & low_bits(chips) << at))
                return low_bits(chips) << at;
        return 0;
    }
    uint64_t rest = vacant;
    for (uint32_t i = 0; i < chips; i++, rest &= rest - 1)
        if (!rest)
            return 0;
    return vacant ^ rest;
}

/* This and the next fill in `chosen`, and return the mask of chips, or 0 if there is no room.
 * A part comes from the fullest block that has room, to keep whole blocks for large jobs. */
static uint64_t find_part(struct pool *pool, uint32_t chips, bool avoid_reserved) {
    uint64_t all = low_bits(pool->shape.block_chips), best = 0;
    uint32_t least_room = UINT32_MAX;
    for (uint32_t i = 0; i < pool->block_count && least_room > chips; i++) {
        const struct pool_block *block = &pool->blocks[i];
        uint64_t vacant = all & ~(block->taken | block->down);
        if (!vacant || (best && vacant == all) || !may_use(block, avoid_reserved))
            continue;
        uint64_t part = part_within(vacant, chips, pool->shape.halves);
        if (part && count_bits(vacant) < least_room) {
            least_room = count_bits(vacant);
            pool->chosen[0] = i;
            best = part;
        }
    }
    return best;
}

static uint64_t find_whole(struct pool *pool, uint32_t chips, uint32_t count, bool avoid_reserved) {
    if (count > pool->free_blocks)
        return 0;
    for (uint32_t i = 0; i < pool->block_count; i++)
        pool->usable[i] = is_free(&pool->blocks[i]) && may_use(&pool->blocks[i], avoid_reserved);
    bool found = placement_find(&pool->shape, pool->usable, chips, pool->chosen);
    return found ? low_bits(pool->shape.block_chips) : 0;
}

static bool was_refused(const struct pool *pool, struct refusal request) {
    for (uint32_t i = 0; i < pool->refusal_count; i++)
        if (pool->refusals[i].chips == request.chips &&
            pool->refusals[i].avoid_reserved <= request.avoid_reserved)
            return true;
    return false;
}

static void hand_over(struct pool *pool, const struct slice *slice, uint32_t job, double until_s) {
    uint32_t block_chips = pool->shape.block_chips;
    bool whole = slice->chip_mask == low_bits(block_chips);
    for (size_t i = 0; i < slice->count; i++) {
        struct pool_block *block = &pool->blocks[slice->blocks[i]];
        withdraw(pool, block, &block->taken, slice->chip_mask, until_s);
        block->owner = whole ? job : NO_JOB;
    }
    for (uint32_t chip = 0; !whole && chip < block_chips; chip++)
        if (slice->chip_mask >> chip & 1)
            pool->part_owners[slice->blocks[0] * block_chips + chip] = job;
}

bool pool_take(struct pool *pool, uint32_t job, uint32_t chips, double until_s,
               struct slice *slice) {
    uint32_t held = pool_slice_chips(&pool->shape, chips), block_chips = pool->shape.block_chips;
    struct refusal request = {.chips = held,
                              .avoid_reserved =
                                  job != pool->reserved_for && until_s > pool->reserved_from_s};
    if (held > pool->free_chips || was_refused(pool, request))
        return false;
    bool whole = held >= block_chips;
    uint32_t count = whole ? held / block_chips : 1;
    uint64_t mask = whole ? find_whole(pool, chips, count, request.avoid_reserved)
                          : find_part(pool, held, request.avoid_reserved);
    if (!mask && pool->refusal_count < REFUSALS_KEPT)
        pool->refusals[pool->refusal_count++] = request;
    if (!mask)
        return false;

    *slice = (struct slice){
        .blocks = allocate(count, sizeof *slice->blocks), .count = count, .chip_mask = mask};
    memcpy(slice->blocks, pool->chosen, count * sizeof *slice->blocks);
    hand_over(pool, slice, job, until_s);
    pool->free_chips -= held;
    return true;
}

void pool_release(struct pool *pool, struct slice *slice) {
    for (size_t i = 0; i < slice->count; i++) {
        struct pool_block *block = &pool->blocks[slice->blocks[i]];
        restore(pool, block, &block->taken, slice->chip_mask);
    }
    pool->free_chips += (uint32_t)slice->count * count_bits(slice->chip_mask);
    free(slice->blocks);
    *slice = (struct slice){0};
}

static bool fits_at(struct pool *pool, uint32_t chips, double time_s) {
    for (uint32_t i = 0; i < pool->block_count; i++)
        pool->usable[i] = pool->blocks[i].free_at_s <= time_s;
    return placement_find(&pool->shape, pool->usable, chips, pool->chosen);
}

/* Narrow the blocks' times, as quickselect does, down to the first at which the job fits. */
static double first_fit_s(struct pool *pool, uint32_t chips) {
    double *times_s = pool->times_s, first_s = INFINITY;
    for (uint32_t i = 0; i < pool->block_count; i++)
        times_s[i] = pool->blocks[i].free_at_s;
    for (uint32_t count = pool->block_count; count > 0;) {
        double pivot_s = times_s[count / 2];
        bool fits = fits_at(pool, chips, pivot_s);
        if (fits)
            first_s = pivot_s;
        uint32_t kept = 0;
        for (uint32_t i = 0; i < count; i++)
            if (fits ? times_s[i] < pivot_s : times_s[i] > pivot_s)
                times_s[kept++] = times_s[i];
        count = kept;
    }
    return first_s;
}

double pool_reserve(struct pool *pool, uint32_t job, uint32_t chips) {
    if (pool->reserved_for == job)
        return pool->reserved_from_s;
    pool_cancel_reservation(pool);
    pool->reserved_for = job;
    pool->reserved_from_s = first_fit_s(pool, chips);
    fits_at(pool, chips, pool->reserved_from_s); /* to fill in `chosen` */
    for (uint32_t i = placement_blocks(&pool->shape, chips); i-- > 0;)
        pool->blocks[pool->chosen[i]].reserved = true;
    return pool->reserved_from_s;
}

void pool_cancel_reservation(struct pool *pool) {
    if (pool->reserved_for == NO_JOB)
        return;
    pool->reserved_for = NO_JOB;
    for (uint32_t i = 0; i < pool->block_count; i++)
        pool->blocks[i].reserved = false;
    pool->reserved_from_s = INFINITY;
    pool->refusal_count = 0;
}

uint32_t pool_owner(const struct pool *pool, uint32_t chip) {
    const struct pool_block *block = &pool->blocks[chip / pool->shape.block_chips];
    if (!(block->taken >> chip % pool->shape.block_chips & 1))
        return NO_JOB;
    return block->owner == NO_JOB ? pool->part_owners[chip] : block->owner;
}

bool pool_is_down(const struct pool *pool, uint32_t chip) {
    return pool->blocks[chip / pool->shape.block_chips].down >> chip % pool->shape.block_chips & 1;
}

static struct pool_block *block_of_host(struct pool *pool, uint32_t host, uint64_t *mask) {
    uint32_t first_chip = host * pool->shape.host_chips;
    *mask = low_bits(pool->shape.host_chips) << first_chip % pool->shape.block_chips;
    return &pool->blocks[first_chip / pool->shape.block_chips];
}

void pool_fail_host(struct pool *pool, uint32_t host, double until_s) {
    uint64_t mask;
    struct pool_block *block = block_of_host(pool, host, &mask);
    withdraw(pool, block, &block->down, mask, until_s);
    pool->free_chips -= pool->shape.host_chips;
    pool->down_chips += pool->shape.host_chips;
}

void pool_repair_host(struct pool *pool, uint32_t host) {
    uint64_t mask;
    struct pool_block *block = block_of_host(pool, host, &mask);
    restore(pool, block, &block->down, mask);
    pool->free_chips += pool->shape.host_chips;
    pool->down_chips -= pool->shape.host_chips;
}
