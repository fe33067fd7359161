#include "collectives/plan/shape.h"

#include "base/integers.h"
#include "sim/time.h"
#include "topology/graph/graphs.h"
#include "topology/wiring/wiring.h"

#include <math.h>

/* Typical links between two chips, for estimates of the work. */
enum {
    SWITCH_HOPS = 2,
    NETWORK_HOPS = 6
};

/* The innermost dimension that holds both chips and all between them. */
static const struct dimension *dimension_spanning(const struct machine *machine, uint32_t low,
                                                  uint32_t high) {
    const struct dimension *dimension = machine->dimensions;
    while (dimension + 1 < machine->dimensions + machine->dimension_count &&
           low / coordinate_end(dimension->coordinate) !=
               high / coordinate_end(dimension->coordinate))
        dimension++;
    return dimension;
}

static struct axis irregular_axis(const struct dimension *dimension, struct coordinate coordinate) {
    return (struct axis){AXIS_IRREGULAR, coordinate, dimension, .spacing = 1};
}

static struct axis regular_axis(const struct dimension *dimension, struct coordinate coordinate) {
    if (!dimension_is_on_grid(dimension))
        return (struct axis){AXIS_SWITCHED, coordinate, dimension, .spacing = 1};
    bool wraps = dimension->kind == DIMENSION_RING && !dimension->twisted &&
                 coordinate_end(coordinate) == coordinate_end(dimension->coordinate);
    return (struct axis){wraps ? AXIS_RING : AXIS_LINE, coordinate, dimension,
                         .spacing = coordinate.stride / dimension->coordinate.stride};
}

/* Cut a coordinate where dimensions meet, for as long as the cuts are even. */
static void add_axes(struct shape *shape, struct coordinate coordinate) {
    while (coordinate.size > 1) {
        const struct dimension *dimension =
            dimension_spanning(shape->machine, 0, coordinate.stride);
        uint32_t dimension_end = coordinate_end(dimension->coordinate);
        uint32_t end = min_u32(coordinate_end(coordinate), dimension_end);
        bool cuts_coordinate_evenly =
            end % coordinate.stride == 0 && coordinate_end(coordinate) % end == 0;
        bool tiles_dimension = coordinate.stride % dimension->coordinate.stride == 0 &&
                               (dimension_end % end == 0 || dimension_end >= shape->machine->chips);
        if (!cuts_coordinate_evenly || !tiles_dimension) {
            dimension = dimension_spanning(shape->machine, 0, shape->machine->chips - 1);
            shape->axes[shape->count++] = irregular_axis(dimension, coordinate);
            return;
        }
        shape->axes[shape->count++] = regular_axis(
            dimension, (struct coordinate){coordinate.stride, end / coordinate.stride});
        coordinate = (struct coordinate){end, coordinate_end(coordinate) / end};
    }
}

/* The same chips, with the coordinates in rising order and those that touch joined. */
static struct coordinates tidy_coordinates(const struct coordinates *untidy) {
    struct coordinates coordinates = coordinates_sorted(untidy);
    struct coordinates tidy = {0};
    for (uint32_t i = 0; i < coordinates.count; i++) {
        if (tidy.count && coordinate_end(tidy.at[tidy.count - 1]) == coordinates.at[i].stride)
            tidy.at[tidy.count - 1].size *= coordinates.at[i].size;
        else
            coordinates_add(&tidy, coordinates.at[i]);
    }
    return tidy;
}

static bool is_long_dimension(const struct dimension *dimension) {
    return dimension->kind == DIMENSION_RING && !dimension->twisted;
}

static bool is_whole(const struct axis *axis) {
    return axis_is_on_grid(axis) && axis->coordinate.size == axis->dimension->coordinate.size;
}

/* A short axis closes into rings only in a group that also holds all that its wrap shifts. */
static void close_twist(struct shape *shape) {
    uint32_t long_missing = 0;
    bool has_short = false;
    for (uint32_t i = 0; i < shape->machine->dimension_count; i++)
        long_missing += is_long_dimension(&shape->machine->dimensions[i]);
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++) {
        long_missing -= is_whole(axis) && is_long_dimension(axis->dimension);
        has_short |= is_whole(axis) && axis->dimension->twisted;
    }
    for (uint32_t i = 0; has_short && !long_missing && i < shape->count; i++)
        if (is_whole(&shape->axes[i])) {
            shape->axes[i].kind = AXIS_RING;
            shape->axes[i].twists = true;
        }
}

struct shape shape_of(const struct machine *machine, const struct group *group) {
    struct shape shape = {.machine = machine, .group = group};
    if (group->members && group->size > 1) {
        uint32_t low = UINT32_MAX;
        uint32_t high = 0;
        for (uint32_t i = 0; i < group->size; i++) {
            low = min_u32(low, group->members[i]);
            high = max_u32(high, group->members[i]);
        }
        shape.axes[shape.count++] = irregular_axis(dimension_spanning(machine, low, high),
                                                   (struct coordinate){1, group->size});
    }
    struct coordinates coordinates = tidy_coordinates(&group->coordinates);
    for (uint32_t i = 0; i < coordinates.count; i++)
        add_axes(&shape, coordinates.at[i]);
    close_twist(&shape);
    return shape;
}

/* How much of `coordinate` lies below the next edge of a leaf, a pod or the like that cuts it
 * evenly. */
static uint32_t size_below_edge(const struct fabric *fabric, struct coordinate coordinate) {
    for (uint32_t i = 0; i < fabric->symmetry_count; i++) {
        uint32_t edge = coordinate_end(fabric->symmetries[i].coordinate);
        if (edge > coordinate.stride && edge % coordinate.stride == 0 &&
            coordinate_end(coordinate) % edge == 0)
            return edge / coordinate.stride;
    }
    return coordinate.size;
}

struct coordinates prime_coordinates(const struct fabric *fabric, struct coordinate coordinate) {
    struct coordinates primes = {0};
    while (coordinate.size > 1) {
        uint32_t size = size_below_edge(fabric, coordinate);
        uint32_t prime = 2;
        while (size % prime)
            prime++;
        coordinates_add(&primes, (struct coordinate){coordinate.stride, prime});
        coordinate = (struct coordinate){coordinate.stride * prime, coordinate.size / prime};
    }
    return primes;
}

struct shape shape_cut_into_primes(const struct shape *shape, bool only_networks) {
    struct shape cut = {.machine = shape->machine, .group = shape->group};
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++) {
        struct coordinates coordinates = {1, {axis->coordinate}};
        if (only_networks ? axis_is_network(axis) : axis->kind == AXIS_SWITCHED)
            coordinates = prime_coordinates(shape->machine->fabric, axis->coordinate);
        for (uint32_t i = 0; i < coordinates.count; i++) {
            cut.axes[cut.count] = *axis;
            cut.axes[cut.count++].coordinate = coordinates.at[i];
        }
    }
    return cut;
}

struct group shape_part(const struct shape *shape, bool networks) {
    struct coordinates coordinates = {0};
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++)
        if (axis_is_network(axis) == networks)
            coordinates_add(&coordinates, axis->coordinate);
    return group_of_coordinates(&coordinates);
}

uint32_t shape_grid_axes(const struct shape *shape) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < shape->count; i++)
        count += axis_is_on_grid(&shape->axes[i]);
    return count;
}

uint32_t axis_position(const struct shape *shape, const struct axis *axis, uint32_t chip) {
    return shape->group->members ? group_rank(shape->group, chip)
                                 : coordinate_value(axis->coordinate, chip);
}

uint32_t axis_step(const struct shape *shape, const struct axis *axis, uint32_t chip,
                   int32_t steps) {
    uint32_t size = axis->coordinate.size;
    uint32_t forward = (uint32_t)(steps < 0 ? steps + 2 * (int32_t)size : steps);
    if (shape->group->members)
        return group_next(shape->group, chip, forward);
    if (axis->twists && axis->dimension->twisted &&
        (coordinate_value(axis->coordinate, chip) + forward) / size % 2)
        for (uint32_t i = 0; i < shape->count; i++)
            if (is_long_dimension(shape->axes[i].dimension))
                chip = coordinate_shift(shape->axes[i].coordinate, chip, size);
    return coordinate_shift(axis->coordinate, chip, forward);
}

uint32_t shape_at_offset(const struct shape *shape, uint32_t chip, uint32_t offset) {
    for (const struct axis *axis = shape->axes; offset; offset /= axis++->coordinate.size) {
        uint32_t steps = offset % axis->coordinate.size;
        chip = axis->twists || shape->group->members
                   ? axis_step(shape, axis, chip, (int32_t)steps)
                   : coordinate_shift(axis->coordinate, chip, steps);
    }
    return chip;
}

void axis_cycle(const struct shape *shape, const struct axis *axis, struct symmetry *symmetry) {
    struct symmetry own = {.broken = shape->group->members != NULL};
    symmetry_cycle(&own, axis->coordinate);
    if (!axis->twists)
        pin_twisted_axes(shape->machine, &own);
    symmetry_meet(symmetry, &own);
}

void pin_twisted_axes(const struct machine *machine, struct symmetry *symmetry) {
    for (uint32_t d = 0; d < machine->dimension_count; d++)
        for (uint32_t i = 0; machine->dimensions[d].twisted && i < symmetry->count; i++)
            if (!symmetry->rules[i].pinned &&
                coordinates_overlap(symmetry->rules[i].coordinate,
                                    machine->dimensions[d].coordinate))
                symmetry_pin(symmetry, machine->dimensions[d].coordinate);
}

struct path_estimate axis_path(const struct axis *axis, uint32_t steps) {
    const struct dimension *dimension = axis->dimension;
    if (!dimension_is_on_grid(dimension))
        return (struct path_estimate){dimension->kind == DIMENSION_NETWORK ? NETWORK_HOPS
                                                                           : SWITCH_HOPS,
                                      dimension->latency_s, dimension->rate_Bps};
    if (axis->kind == AXIS_RING)
        steps = min_u32(steps, axis->coordinate.size - steps);
    /* As many messages share each link as each one crosses. */
    double hops = (double)steps * axis->spacing;
    return (struct path_estimate){hops, hops * dimension->latency_s, dimension->rate_Bps / hops};
}

struct path_estimate axis_peer_path(const struct shape *shape, const struct axis *axis,
                                    uint32_t steps) {
    struct path_estimate path = axis_path(axis, steps);
    if (axis->dimension->kind == DIMENSION_DIRECT && wiring_is_lattice(shape->machine->wiring))
        path.rate_Bps /= axis->dimension->coordinate.size - 1;
    return path;
}

struct path_estimate shape_path(const struct shape *shape) {
    struct path_estimate whole = {.rate_Bps = INFINITY};
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++) {
        uint32_t size = axis->coordinate.size;
        struct path_estimate far = axis_path(axis, axis->kind == AXIS_LINE ? size - 1 : size / 2);
        whole.hops += far.hops;
        whole.latency_s += far.latency_s;
        whole.rate_Bps = fmin(whole.rate_Bps, axis_path(axis, 1).rate_Bps);
    }
    return whole;
}

struct path_estimate shape_lone_path(const struct shape *shape, uint32_t from, uint32_t to) {
    const struct fabric *fabric = &shape->machine->wiring->fabric;
    uint32_t node = group_chip_at(shape->group, 0, from), end = group_chip_at(shape->group, 0, to);
    struct path_estimate path = {.rate_Bps = INFINITY};
    uint64_t routes[MAX_ROUTES];
    if (node != end)
        fabric->ops->routes(fabric, node, end, 0, 0, routes);
    for (; node != end; path.hops++) {
        struct link_spec link =
            fabric->ops->link(fabric, node, fabric->ops->next_port(fabric, node, end, routes));
        path.rate_Bps = fmin(path.rate_Bps, link.rate_Bps);
        path.latency_s += s_from_ps(link.latency_ps);
        node = link.to;
    }
    return path;
}

double shape_lone_rate_Bps(const struct shape *shape) {
    double rate_Bps = INFINITY;
    uint32_t inner = 1;
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++) {
        double each_Bps = axis_peer_path(shape, axis, 1).rate_Bps;
        if (axis_is_network(axis) && inner > 1)
            each_Bps = fmin(inner * each_Bps, shape_lone_path(shape, 0, inner).rate_Bps);
        rate_Bps = fmin(rate_Bps, each_Bps);
        inner *= axis->coordinate.size;
    }
    return rate_Bps;
}
