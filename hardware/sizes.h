/* sizes.h - the shapes and chip counts that a system comes in. */
#ifndef PODSIM_HARDWARE_SIZES_H
#define PODSIM_HARDWARE_SIZES_H

#include "base/text.h"
#include "hardware/system.h"

#define TWISTED_SUFFIX ":twisted"

enum {
    MAX_AXES = 6,
    TWISTED_AXES = 3
};

static inline const char *shape_axis_name(uint32_t axis) {
    static const char *const names[MAX_AXES] = {"x", "y", "z", "u", "v", "w"};
    return names[axis];
}

/* One slice. A switch or a cluster has one axis, its chip count. */
struct slice_shape {
    uint32_t axes;
    uint32_t sides[MAX_AXES]; /* 1 beyond `axes` */
    bool twisted;
};

static inline uint32_t shape_chips(const struct slice_shape *shape) {
    uint32_t chips = 1;
    for (uint32_t axis = 0; axis < MAX_AXES; axis++)
        chips *= shape->sides[axis];
    return chips;
}

struct short_text shape_text(const struct slice_shape *shape); /* "4x4x8:twisted" */

/* Read "8x8x8", "4x4x8:twisted", or "512" for the best shape of that many chips. An impossible
 * shape is an error that names valid ones. */
bool shape_read(const struct system *system, const char *text, struct slice_shape *shape,
                struct error *err);

bool shape_wraps(const struct system *system, const struct slice_shape *shape, uint32_t axis);
bool shape_can_twist(const struct system *system, const struct slice_shape *shape);

/* Fill in up to `room` valid, untwisted shapes of that many chips, the most compact first, and
 * return how many. Shapes that differ only in the order of their sides are listed once. */
size_t system_shapes(const struct system *system, uint32_t chips, struct slice_shape *shapes,
                     size_t room);

/* The fewest chips of any valid shape that has at least `chips`; 0 if there is none. */
uint32_t system_next_size(const struct system *system, uint32_t chips);

#endif
