#include "run/fleet/pool_shape.h"

#include "base/integers.h"
#include "hardware/system.h"

bool machine_is_grid(const struct machine *machine) {
    return system_is_grid(machine->system);
}

/* The most chips, up to what fails together, that divide `chips`. */
static uint32_t host_within(const struct system *system, uint32_t chips) {
    uint32_t host = system->failures.chips ? system->failures.chips : system->node.chips;
    host = min_u32(host, MAX_BLOCK_CHIPS);
    while (chips % host)
        host--;
    return host;
}

/* Axes past the third lengthen the third. `sides` start at 1. */
static void read_sides(const struct machine *machine, uint32_t sides[POOL_AXES]) {
    for (uint32_t i = 0, axis = 0; i < machine->dimension_count; i++) {
        const struct dimension *dimension = &machine->dimensions[i];
        if (dimension->kind == DIMENSION_RING || dimension->kind == DIMENSION_LINE)
            sides[min_u32(axis++, POOL_AXES - 1)] *= dimension->coordinate.size;
    }
}

static bool cut_into_cubes(struct pool_shape *shape, uint32_t side) {
    if (!side || side * side * side > MAX_BLOCK_CHIPS)
        return false;
    for (int axis = 0; axis < POOL_AXES; axis++)
        if (shape->grid[axis] % side)
            return false;
    for (int axis = 0; axis < POOL_AXES; axis++)
        shape->grid[axis] /= side;
    shape->block_chips = side * side * side;
    return true;
}

/* Halve the axes in turn, which makes hosts of 2x2 or 4x2 chips. */
static void cut_into_hosts(struct pool_shape *shape, uint32_t host_chips) {
    shape->block_chips = 1;
    for (uint32_t turn = 0; turn < POOL_AXES * floor_log2(MAX_BLOCK_CHIPS); turn++) {
        uint32_t *side = &shape->grid[turn % POOL_AXES];
        if (*side % 2 == 0 && 2 * shape->block_chips <= host_chips) {
            *side /= 2;
            shape->block_chips *= 2;
        }
    }
}

struct pool_shape pool_shape_of(const struct machine *machine, uint32_t slices) {
    const struct system *system = machine->system;
    struct pool_shape shape = {.pods = slices, .grid = {1, 1, 1}};
    uint32_t pod_chips = machine->chips / slices;
    if (machine_is_grid(machine)) {
        read_sides(machine, shape.grid);
        shape.contiguous = !cut_into_cubes(&shape, system->slice.cube_side);
        if (shape.contiguous)
            cut_into_hosts(&shape, host_within(system, pod_chips));
        shape.halves = is_power_of_two(shape.block_chips);
    } else {
        shape.block_chips = host_within(system, pod_chips);
        shape.grid[0] = pod_chips / shape.block_chips;
    }
    shape.host_chips = host_within(system, shape.block_chips);
    return shape;
}
