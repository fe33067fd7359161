/* torus_map.c - the load on a torus or mesh, as a grid of cells with three cables each: those to
 * the next cell along x, y and z. A cell is one chip, or a block of them in a larger system. */

#include "web/report/pictures/pictures.h"

#include "base/json.h"
#include "sim/fabric.h"

#include <stdlib.h>

enum {
    SPACE_AXES = 3,
    AXES = SPACE_AXES + 1
};

static const char *const axis_names[AXES] = {"x", "y", "z", "slice"};

struct torus_map_axis {
    struct coordinate coordinate;
    uint32_t block; /* chips in a cell */
    bool wraps, twisted;
    uint32_t twist[SPACE_AXES]; /* how far along each other axis a cable that wraps round leads */
};

static uint32_t cells_along(const struct torus_map_axis *axis) {
    return (uint32_t)divide_up(axis->coordinate.size, axis->block);
}

static uint64_t cell_count(const struct torus_map_axis axes[AXES]) {
    uint64_t count = 1;
    for (size_t i = 0; i < AXES; i++)
        count *= cells_along(&axes[i]);
    return count;
}

/* An axis that the run's dimensions lack, or that SQL has damaged, has size 1. */
static struct torus_map_axis read_axis(const json_t *dimensions, const char *name, uint32_t stride,
                                       double chips) {
    struct torus_map_axis axis = {.coordinate = {stride, 1}, .block = 1};
    for (size_t i = 0; i < json_array_size(dimensions); i++) {
        const json_t *dimension = json_array_get(dimensions, i);
        double size = member_number(dimension, "size");
        if (!same_text(member_text(dimension, "name"), name) || size < 1 || size * stride > chips)
            continue;
        axis.coordinate.size = (uint32_t)size;
        axis.wraps = same_text(member_text(dimension, "kind"), "ring");
        axis.twisted = json_is_true(json_object_get(dimension, "twisted"));
    }
    return axis;
}

/* False if there is no torus. Slices are whatever of the chips the three axes leave over. */
static bool read_axes(const struct result *result, struct torus_map_axis axes[AXES]) {
    const json_t *dimensions = json_object_get(result->notes, "dimensions");
    double chips = result_number(result, "chips");
    if (chips < 1 || chips > MAX_CHIPS)
        return false;
    uint32_t stride = 1;
    for (size_t i = 0; i < SPACE_AXES; i++) {
        axes[i] = read_axis(dimensions, axis_names[i], stride, chips);
        stride = coordinate_end(axes[i].coordinate);
    }
    axes[SPACE_AXES] =
        (struct torus_map_axis){.coordinate = {stride, (uint32_t)chips / stride}, .block = 1};
    for (size_t i = 0; i < json_array_size(dimensions); i++)
        if (has_word("ring line", member_text(json_array_get(dimensions, i), "kind")))
            return stride > 1;
    return false;
}

static void aggregate(struct torus_map_axis axes[AXES]) {
    while (cell_count(axes) > MAX_DRAWN_DEVICES) {
        struct torus_map_axis *longest = axes;
        for (size_t i = 1; i < AXES; i++)
            if (cells_along(&axes[i]) >= cells_along(longest))
                longest = &axes[i];
        longest->block *= 2;
    }
}

static size_t cell_of(const struct torus_map_axis axes[AXES], uint32_t chip) {
    size_t cell = 0;
    for (size_t i = AXES; i-- > 0;)
        cell = cell * cells_along(&axes[i]) +
               coordinate_value(axes[i].coordinate, chip) / axes[i].block;
    return cell;
}

struct torus_map {
    struct torus_map_axis axes[AXES];
    bool exists;
    bool is_wide; /* axes past z are drawn as layers, and their cables as tiers */
    size_t axis;  /* of the links being visited */
    struct heat heat;
};

static bool start_tier(void *context, json_t *tier) {
    struct torus_map *map = context;
    const char *name = member_text(tier, "tier");
    map->axis = (size_t)(*name - 'x');
    return map->exists && is_torus_axis(name);
}

static void note_twist(struct torus_map *map, uint32_t from, uint32_t to) {
    struct torus_map_axis *along = &map->axes[map->axis];
    if (coordinate_value(along->coordinate, to) > 0)
        return;
    for (size_t i = 0; i < SPACE_AXES; i++) {
        struct coordinate other = map->axes[i].coordinate;
        if (i != map->axis)
            along->twist[i] =
                (other.size + coordinate_value(other, to) - coordinate_value(other, from)) %
                other.size;
    }
}

/* A cable belongs to the chip that it leaves in the plus direction: the source of its even link. */
static void add_link(void *context, const struct stored_link *link) {
    struct torus_map *map = context;
    size_t cell = cell_of(map->axes, link->id % 2 ? link->dst.index : link->src.index);
    if (map->axes[map->axis].twisted && link->id % 2 == 0)
        note_twist(map, link->src.index, link->dst.index);
    heat_add(&map->heat, cell * SPACE_AXES + map->axis, link);
}

struct link_visitor torus_map_start(const struct result *result) {
    struct torus_map *map = allocate(1, sizeof *map);
    const json_t *dimensions = json_object_get(result->notes, "dimensions");
    map->exists = read_axes(result, map->axes);
    if (map->exists) {
        map->is_wide = read_axis(dimensions, "u", 1, MAX_CHIPS).coordinate.size > 1;
        aggregate(map->axes);
        map->heat = heat_new(cell_count(map->axes) * SPACE_AXES);
    }
    return (struct link_visitor){map, start_tier, add_link};
}

static json_t *finish_map(struct torus_map *map) {
    json_t *list = json_array(), *torus = json_pack("{so}", "axes", list);
    for (size_t i = 0; i < AXES; i++) {
        const struct torus_map_axis *axis = &map->axes[i];
        json_array_append_new(list,
                              json_pack("{ss sI sI sb s[iii]}", "name",
                                        map->is_wide && i == SPACE_AXES ? "layer" : axis_names[i],
                                        "size", (json_int_t)axis->coordinate.size, "block",
                                        (json_int_t)axis->block, "wraps", axis->wraps, "twist",
                                        axis->twist[0], axis->twist[1], axis->twist[2]));
    }
    heat_finish(&map->heat, torus);
    return torus;
}

void torus_map_finish(struct link_visitor visitor, json_t *detail) {
    struct torus_map *map = visitor.context;
    if (map->exists)
        json_object_set_new(detail, "torus", finish_map(map));
    free(map);
}
