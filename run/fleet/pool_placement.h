/* pool_placement.h - how a job is rounded up to a slice, and which blocks it can have.
 *
 * A small job takes part of one block. Any other takes whole blocks within one pod, or equal shares
 * of several pods if one is too small. */
#ifndef PODSIM_RUN_FLEET_POOL_PLACEMENT_H
#define PODSIM_RUN_FLEET_POOL_PLACEMENT_H

#include "run/fleet/pool_shape.h"

/* What a job of `chips`, at most the pool's, takes once rounded up to a slice. */
uint32_t pool_slice_chips(const struct pool_shape *shape, uint32_t chips);

/* How many blocks it takes, whole or in part. */
uint32_t placement_blocks(const struct pool_shape *shape, uint32_t chips);

/* `usable` has a flag for every block of the pool; `chosen` takes placement_blocks() of them. False
 * if there is no room. */
bool placement_find(const struct pool_shape *shape, const bool *usable, uint32_t chips,
                    uint32_t *chosen);

#endif
