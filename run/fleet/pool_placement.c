#include "run/fleet/pool_placement.h"

#include "base/integers.h"
#include "base/memory.h"

#include <assert.h>
#include <stdlib.h>

struct box {
    uint32_t x, y, z;
};

/* A job's share of each pod that it spans. */
struct pod_share {
    uint32_t pods, blocks;
};

static uint32_t least_box_volume(const uint32_t grid[POOL_AXES], uint32_t blocks) {
    uint32_t least = UINT32_MAX;
    for (uint32_t x = 1; x <= grid[0]; x++)
        for (uint32_t y = 1; y <= grid[1]; y++) {
            uint32_t z = (uint32_t)divide_up(blocks, x * y);
            if (z <= grid[2])
                least = min_u32(least, x * y * z);
        }
    return least;
}

static struct pod_share share_of(const struct pool_shape *shape, uint32_t chips) {
    uint64_t needed = divide_up(chips, shape->block_chips);
    uint32_t pods = (uint32_t)divide_up(needed, pool_pod_blocks(shape));
    assert(pods > 0);
    uint32_t blocks = (uint32_t)divide_up(needed, pods);
    return (struct pod_share){pods,
                              shape->contiguous ? least_box_volume(shape->grid, blocks) : blocks};
}

uint32_t placement_blocks(const struct pool_shape *shape, uint32_t chips) {
    struct pod_share share = share_of(shape, chips);
    return share.pods * share.blocks;
}

uint32_t pool_slice_chips(const struct pool_shape *shape, uint32_t chips) {
    uint32_t part = shape->halves && !is_power_of_two(chips) ? 2U << floor_log2(chips) : chips;
    return part < shape->block_chips ? part : placement_blocks(shape, chips) * shape->block_chips;
}

static bool find_any(uint32_t pod_blocks, const bool *usable, uint32_t wanted, uint32_t *chosen) {
    uint32_t found = 0;
    for (uint32_t block = 0; block < pod_blocks && found < wanted; block++)
        if (usable[block])
            chosen[found++] = block;
    return found == wanted;
}

static uint32_t block_at(struct box grid, struct box corner, uint32_t x, uint32_t y, uint32_t z) {
    return corner.x + x + grid.x * (corner.y + y + grid.y * (corner.z + z));
}

static struct box corner_of(struct box grid, uint32_t block) {
    assert(grid.x > 0 && grid.y > 0);
    return (struct box){block % grid.x, block / grid.x % grid.y, block / grid.x / grid.y};
}

/* For each block, how many usable ones run from it along x. */
static uint32_t *measure_runs(struct box grid, const bool *usable) {
    uint32_t count = grid.x * grid.y * grid.z;
    uint32_t *runs = allocate(count, sizeof *runs);
    for (uint32_t block = count; block-- > 0;)
        if (usable[block])
            runs[block] = 1 + ((block + 1) % grid.x ? runs[block + 1] : 0);
    return runs;
}

static bool box_fits_at(struct box grid, const uint32_t *runs, struct box box, struct box corner) {
    if (corner.y + box.y > grid.y || corner.z + box.z > grid.z)
        return false;
    for (uint32_t z = 0; z < box.z; z++)
        for (uint32_t y = 0; y < box.y; y++)
            if (runs[block_at(grid, corner, 0, y, z)] < box.x)
                return false;
    return true;
}

static bool place_box(struct box grid, const uint32_t *runs, struct box box, uint32_t *chosen) {
    for (uint32_t block = 0; block < grid.x * grid.y * grid.z; block++) {
        if (runs[block] < box.x)
            continue;
        struct box corner = corner_of(grid, block);
        if (!box_fits_at(grid, runs, box, corner))
            continue;
        for (uint32_t i = 0; i < box.x * box.y * box.z; i++) {
            struct box offset = corner_of(box, i);
            chosen[i] = block_at(grid, corner, offset.x, offset.y, offset.z);
        }
        return true;
    }
    return false;
}

/* Of the boxes of that volume for which there is room, the one nearest to a cube. */
static bool find_box(struct box grid, const bool *usable, uint32_t volume, uint32_t *chosen) {
    uint32_t *runs = measure_runs(grid, usable);
    uint32_t least_girth = UINT32_MAX;
    for (uint32_t x = min_u32(grid.x, volume); x > 0; x--)
        for (uint32_t y = min_u32(grid.y, volume / x); y > 0; y--) {
            struct box box = {x, y, volume / (x * y)};
            uint32_t girth = x + y + box.z;
            if (x * y * box.z != volume || box.z > grid.z || girth >= least_girth)
                continue;
            if (place_box(grid, runs, box, chosen))
                least_girth = girth;
        }
    free(runs);
    return least_girth != UINT32_MAX;
}

bool placement_find(const struct pool_shape *shape, const bool *usable, uint32_t chips,
                    uint32_t *chosen) {
    struct box grid = {shape->grid[0], shape->grid[1], shape->grid[2]};
    struct pod_share share = share_of(shape, chips);
    uint32_t pod_blocks = pool_pod_blocks(shape), pods_found = 0;
    for (uint32_t pod = 0; pod < shape->pods && pods_found < share.pods; pod++) {
        uint32_t first = pod * pod_blocks, *blocks = chosen + pods_found * share.blocks;
        bool found = shape->contiguous ? find_box(grid, usable + first, share.blocks, blocks)
                                       : find_any(pod_blocks, usable + first, share.blocks, blocks);
        if (!found)
            continue;
        for (uint32_t i = 0; i < share.blocks; i++)
            blocks[i] += first;
        pods_found++;
    }
    return pods_found == share.pods;
}
