/* pool_shape.h - a machine as a fleet's scheduler sees it: pods, each a grid of blocks of chips.
 *
 * A *block* is a cube of a 3D TPU pod, or else a host. */
#ifndef PODSIM_RUN_FLEET_POOL_SHAPE_H
#define PODSIM_RUN_FLEET_POOL_SHAPE_H

#include "topology/machine.h"

enum {
    POOL_AXES = 3,
    MAX_BLOCK_CHIPS = 64 /* so that a block's chips are the bits of one word */
};

struct pool_shape {
    uint32_t pods;
    uint32_t grid[POOL_AXES]; /* the blocks of one pod */
    uint32_t block_chips;
    uint32_t host_chips; /* go down together; divides block_chips */
    bool contiguous;     /* a job's blocks must form a box */
    bool halves;         /* a part of a block is a half, a quarter, ..., not just any chips */
};

/* Whether it is a torus or a mesh, where it matters which chips a job gets. */
bool machine_is_grid(const struct machine *machine);

/* Each of `slices` is a pod. Pods of cubes come with optical switches; other grids do not. */
struct pool_shape pool_shape_of(const struct machine *machine, uint32_t slices);

static inline uint32_t pool_pod_blocks(const struct pool_shape *shape) {
    return shape->grid[0] * shape->grid[1] * shape->grid[2];
}

static inline uint32_t pool_chips(const struct pool_shape *shape) {
    return shape->pods * pool_pod_blocks(shape) * shape->block_chips;
}

#endif
