#include "hardware/sizes.h"

#include "base/integers.h"
#include "base/units.h"
#include "sim/fabric.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHAPES_SUGGESTED = 4,
    DRAGONFLY_AXES = 3
};

/* Of a shape that is asked for by its chip count. */
static uint32_t usual_axes(const struct system *system) {
    if (system->fabric == FABRIC_DRAGONFLY)
        return DRAGONFLY_AXES;
    return system_is_grid(system) && system->slice.axes ? system->slice.axes : 1;
}

static bool takes_any_shape(const struct system *system) {
    return !system_is_grid(system) || (!system->slice.shapes.count && !system->slice.cube_side);
}

struct short_text shape_text(const struct slice_shape *shape) {
    struct short_text text = short_printf("%u", shape->sides[0]);
    for (uint32_t axis = 1; axis < shape->axes; axis++)
        text = short_printf("%sx%u", text.text, shape->sides[axis]);
    return short_printf("%s%s", text.text, shape->twisted ? TWISTED_SUFFIX : "");
}

static const struct slice_shape ONE_CHIP = {.sides = {1, 1, 1, 1, 1, 1}};

static struct slice_shape sorted(struct slice_shape shape) {
    for (int i = 1; i < MAX_AXES; i++) {
        for (int j = i; j > 0 && shape.sides[j] < shape.sides[j - 1]; j--) {
            uint32_t side = shape.sides[j];
            shape.sides[j] = shape.sides[j - 1];
            shape.sides[j - 1] = side;
        }
    }
    return shape;
}

static bool same_sides(struct slice_shape a, struct slice_shape b) {
    a = sorted(a);
    b = sorted(b);
    return !memcmp(a.sides, b.sides, sizeof a.sides);
}

/* Whether the shape spans at most `axes` axes; if so, it is given exactly that many. */
static bool fit_axes(struct slice_shape *shape, uint32_t axes) {
    for (uint32_t axis = axes; axis < MAX_AXES; axis++)
        if (shape->sides[axis] > 1)
            return false;
    shape->axes = axes;
    return true;
}

static bool parse_shape(const char *text, struct slice_shape *shape, struct error *err) {
    *shape = ONE_CHIP;
    uint64_t chips = 1;
    for (const char *at = text; isdigit((unsigned char)*at) && shape->axes < MAX_AXES;) {
        char *end;
        unsigned long long side = strtoull(at, &end, 10);
        if (!side)
            return FAIL_INPUT(err, "'%s' has a side of 0; every side needs at least 1 chip", text);
        if (side > MAX_CHIPS || (chips *= side) > MAX_CHIPS)
            return FAIL_INPUT(err, "'%s' is past podsim's limit of %s chips", text,
                              format_count(MAX_CHIPS).text);
        shape->sides[shape->axes++] = (uint32_t)side;
        shape->twisted = same_text(end, TWISTED_SUFFIX);
        if (!*end || shape->twisted)
            return true;
        if (tolower((unsigned char)*end) != 'x')
            break;
        at = end + 1;
    }
    return FAIL_INPUT(err,
                      "'%s' is no size; give a chip count or up to six sides, such as 64, "
                      "4x4x4 or 4x4x8:twisted%s",
                      text, strchr(text, ',') ? ", without thousands separators" : "");
}

/* False for an entry that is no shape, which check_rules() reports. */
static bool listed_shape(const struct system *system, size_t index, struct slice_shape *shape) {
    struct error ignored;
    return parse_shape(system->slice.shapes.at[index], shape, &ignored) && !shape->twisted &&
           (!system->slice.axes || fit_axes(shape, system->slice.axes));
}

static bool check_rules(const struct system *system, struct error *err) {
    struct slice_shape shape;
    for (size_t i = 0; i < system->slice.shapes.count; i++)
        if (!listed_shape(system, i, &shape))
            return FAIL_INPUT(err,
                              "slice.shapes has '%s', which is no plain shape within "
                              "slice.axes, such as 4x8",
                              system->slice.shapes.at[i]);
    return true;
}

static bool is_whole_cubes(const struct system *system, const struct slice_shape *shape) {
    for (uint32_t axis = 0; axis < shape->axes; axis++)
        if (!system->slice.cube_side || shape->sides[axis] % system->slice.cube_side)
            return false;
    return true;
}

static bool is_valid(const struct system *system, const struct slice_shape *shape) {
    if (shape_chips(shape) > system->max_chips)
        return false;
    if (shape_chips(shape) == 1 || takes_any_shape(system) || is_whole_cubes(system, shape))
        return true;
    struct slice_shape listed;
    for (size_t i = 0; i < system->slice.shapes.count; i++)
        if (listed_shape(system, i, &listed) && same_sides(listed, *shape))
            return true;
    return false;
}

bool shape_wraps(const struct system *system, const struct slice_shape *shape, uint32_t axis) {
    const struct slice_rules *rules = &system->slice;
    return system->fabric == FABRIC_TORUS && shape->sides[axis] > 1 &&
           (!rules->cube_side || is_whole_cubes(system, shape)) &&
           (!rules->wrap_length || shape->sides[axis] == rules->wrap_length);
}

bool shape_can_twist(const struct system *system, const struct slice_shape *shape) {
    for (uint32_t axis = 0; axis < MAX_AXES; axis++)
        if (axis < TWISTED_AXES ? !shape_wraps(system, shape, axis) : shape->sides[axis] > 1)
            return false;
    struct slice_shape rising = sorted(*shape);
    const uint32_t *sides = &rising.sides[MAX_AXES - TWISTED_AXES], k = sides[0];
    return system->slice.twists && sides[2] == 2 * k && (sides[1] == k || sides[1] == 2 * k);
}

/* The most compact shapes seen so far, in order. */
struct ranking {
    struct slice_shape *shapes;
    size_t count, room;
};

static bool more_compact(struct slice_shape a, struct slice_shape b) {
    int64_t excess = 0;
    for (uint32_t axis = 0; axis < MAX_AXES; axis++)
        excess += (int64_t)a.sides[axis] - b.sides[axis];
    return excess ? excess < 0 : sorted(a).sides[MAX_AXES - 1] < sorted(b).sides[MAX_AXES - 1];
}

static void rank_shape(struct ranking *ranking, const struct system *system,
                       struct slice_shape shape) {
    if (!is_valid(system, &shape))
        return;
    for (size_t i = 0; i < ranking->count; i++)
        if (same_sides(ranking->shapes[i], shape))
            return;
    size_t at = ranking->count;
    for (; at > 0 && more_compact(shape, ranking->shapes[at - 1]); at--)
        if (at < ranking->room)
            ranking->shapes[at] = ranking->shapes[at - 1];
    if (at < ranking->room)
        ranking->shapes[at] = shape;
    ranking->count += ranking->count < ranking->room;
}

/* Try every way to spread `chips` over the axes from `axis` on, in rising order. */
static void rank_factorings(struct ranking *ranking, const struct system *system,
                            struct slice_shape shape, uint32_t axis, uint32_t chips) {
    if (axis + 1 == shape.axes) {
        shape.sides[axis] = chips;
        rank_shape(ranking, system, shape);
        return;
    }
    for (uint32_t side = axis ? shape.sides[axis - 1] : 1; side <= chips / side; side++) {
        shape.sides[axis] = side;
        if (chips % side == 0)
            rank_factorings(ranking, system, shape, axis + 1, chips / side);
    }
}

size_t system_shapes(const struct system *system, uint32_t chips, struct slice_shape *shapes,
                     size_t room) {
    if (!chips || chips > system->max_chips)
        return 0;
    struct ranking ranking = {.shapes = shapes, .room = room};
    struct slice_shape listed;
    for (size_t i = 0; system_is_grid(system) && i < system->slice.shapes.count; i++)
        if (listed_shape(system, i, &listed) && shape_chips(&listed) == chips)
            rank_shape(&ranking, system, listed);
    struct slice_shape start = ONE_CHIP;
    start.axes = usual_axes(system);
    rank_factorings(&ranking, system, start, 0, chips);
    return ranking.count;
}

/* The valid counts on either side of `chips`: at most it in `below`, at least it in `above`. */
struct neighbours {
    uint32_t below, above;
};

static void offer_count(struct neighbours *near, const struct system *system, uint32_t chips,
                        uint64_t count) {
    if (!count || count > system->max_chips)
        return;
    if (count <= chips)
        near->below = max_u32(near->below, (uint32_t)count);
    if (count >= chips && (!near->above || count < near->above))
        near->above = (uint32_t)count;
}

static struct neighbours nearest_counts(const struct system *system, uint32_t chips) {
    struct neighbours near = {0};
    uint32_t capped = min_u32(chips, system->max_chips);
    offer_count(&near, system, chips, 1);
    if (takes_any_shape(system)) {
        offer_count(&near, system, chips, max_u32(capped, 1));
        return near;
    }
    struct slice_shape listed;
    for (size_t i = 0; i < system->slice.shapes.count; i++)
        if (listed_shape(system, i, &listed))
            offer_count(&near, system, chips, shape_chips(&listed));
    if (!system->slice.cube_side)
        return near;
    uint64_t cube_chips = 1;
    for (uint32_t axis = 0; axis < usual_axes(system); axis++)
        cube_chips *= system->slice.cube_side;
    offer_count(&near, system, chips, capped / cube_chips * cube_chips);
    offer_count(&near, system, chips, divide_up(capped, cube_chips) * cube_chips);
    return near;
}

uint32_t system_next_size(const struct system *system, uint32_t chips) {
    return nearest_counts(system, chips).above;
}

static void append_shapes(const struct system *system, uint32_t chips, size_t most,
                          struct error *err) {
    struct slice_shape shapes[SHAPES_SUGGESTED];
    size_t count = system_shapes(system, chips, shapes, most);
    for (size_t i = 0; i < count; i++)
        error_append(err, "%s%s", i ? ", " : "", shape_text(&shapes[i]).text);
    error_append(err, " (%s chip%s)", format_count(chips).text, chips == 1 ? "" : "s");
}

static bool refuse_shape(const struct system *system, const struct slice_shape *shape,
                         struct error *err) {
    uint32_t chips = shape_chips(shape);
    if (chips > system->max_chips && system->graph)
        return FAIL_INPUT(
            err, "the graph of %s has %s chips, not %s; leave the size out to take them all",
            system->name, format_count(system->max_chips).text, format_count(chips).text);
    if (chips > system->max_chips) {
        return FAIL_INPUT(err, "%s has at most %s chip%s, not %s; %sraise max_chips with --set",
                          system->name, format_count(system->max_chips).text,
                          system->max_chips == 1 ? "" : "s", format_count(chips).text,
                          system_is_grid(system) ? "join slices with --slices, or " : "");
    }
    struct neighbours near = nearest_counts(system, chips);
    error_set(err, ERROR_INPUT, "%s has no slice of %s%s; try ", system->name,
              shape_text(shape).text, shape->axes == 1 ? " chips" : "");
    append_shapes(system, near.below, near.below == chips ? SHAPES_SUGGESTED : 1, err);
    if (near.above > chips) {
        error_append(err, " or ");
        append_shapes(system, near.above, 1, err);
    }
    for (size_t i = 0; i < system->slice.shapes.count; i++)
        error_append(err, "%s%s", i ? ", " : ". Valid shapes: ", system->slice.shapes.at[i]);
    if (system->slice.cube_side)
        error_append(err, "; and any whose sides are all multiples of %u", system->slice.cube_side);
    return false;
}

static bool check_twist(const struct system *system, const struct slice_shape *shape,
                        struct error *err) {
    if (!shape->twisted || shape_can_twist(system, shape))
        return true;
    if (system->fabric != FABRIC_TORUS || !system->slice.twists)
        return FAIL_INPUT(err,
                          "%s cannot be twisted; only a three-dimensional torus can, such as "
                          "tpu-v4:4x4x8:twisted",
                          system->name);
    return FAIL_INPUT(err,
                      "%s is impossible: a twist needs k x k x 2k or k x 2k x 2k with every "
                      "axis wrapped, such as 4x4x8 or 4x8x8",
                      shape_text(shape).text);
}

/* False if the system has no such shape. A chip count stands for its most compact one. */
static bool resolve_shape(const struct system *system, struct slice_shape asked,
                          struct slice_shape *shape) {
    if (asked.axes == 1)
        return system_shapes(system, asked.sides[0], shape, 1) > 0;
    *shape = asked;
    if (system->slice.axes && !fit_axes(shape, system->slice.axes))
        return false;
    return is_valid(system, shape);
}

bool shape_read(const struct system *system, const char *text, struct slice_shape *shape,
                struct error *err) {
    struct slice_shape asked;
    if (!parse_shape(text, &asked, err) || (system_is_grid(system) && !check_rules(system, err)))
        return false;
    if (system->fabric == FABRIC_DRAGONFLY && asked.axes > 1 && asked.axes != DRAGONFLY_AXES)
        return FAIL_INPUT(
            err,
            "a dragonfly takes its chips a router, routers a group and groups, as in %s:4x8x33",
            system->name);
    if (!system_is_grid(system) && asked.axes > usual_axes(system))
        return FAIL_INPUT(err, "%s takes a chip count, not a shape; try %s:%u", system->name,
                          system->name, shape_chips(&asked));
    bool twisted = asked.twisted;
    asked.twisted = false;
    if (!resolve_shape(system, asked, shape))
        return refuse_shape(system, &asked, err);
    shape->twisted = twisted;
    return check_twist(system, shape, err);
}
