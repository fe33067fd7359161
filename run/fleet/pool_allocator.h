/* pool_allocator.h - which chips of a fleet are taken, down or reserved, as jobs come and go. */
#ifndef PODSIM_RUN_FLEET_POOL_ALLOCATOR_H
#define PODSIM_RUN_FLEET_POOL_ALLOCATOR_H

#include "run/fleet/pool_placement.h"

#define NO_JOB UINT32_MAX

/* The same chips of each of some blocks. A zeroed struct is empty. */
struct slice {
    uint32_t *blocks;
    size_t count;
    uint64_t chip_mask;
};

struct pool;

struct pool *pool_create(const struct pool_shape *shape);
void pool_free(struct pool *pool);

uint32_t pool_free_chips(const struct pool *pool); /* healthy and not taken */
uint32_t pool_down_chips(const struct pool *pool);

/* Give `job` a slice, which it expects to keep until `until_s`. False if there is no room. */
bool pool_take(struct pool *pool, uint32_t job, uint32_t chips, double until_s,
               struct slice *slice);
void pool_release(struct pool *pool, struct slice *slice);

/* Set aside the blocks that will first be free for `job`, unless that is done already, and return
 * when that is. Until it is cancelled, others get them only if they will be gone by then. */
double pool_reserve(struct pool *pool, uint32_t job, uint32_t chips);
void pool_cancel_reservation(struct pool *pool);

uint32_t pool_owner(const struct pool *pool, uint32_t chip); /* or NO_JOB */
bool pool_is_down(const struct pool *pool, uint32_t chip);

/* These act on all the chips of a host, none of which may be taken. */
void pool_fail_host(struct pool *pool, uint32_t host, double until_s);
void pool_repair_host(struct pool *pool, uint32_t host);

#endif
