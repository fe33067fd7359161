/* grid.h - meshes, tori and twisted tori, as arithmetic on chip ids.
 *
 * Axes of one chip are left out. Of the rest, axis a has port 2a going plus and 2a + 1 going minus.
 * On a twisted torus the sides are k or 2k, and the wrap-around link of a short axis also moves
 * every long axis by k. */
#ifndef PODSIM_TOPOLOGY_POD_GRID_H
#define PODSIM_TOPOLOGY_POD_GRID_H

#include "hardware/sizes.h"
#include "topology/wiring/wiring.h"

struct grid_axis {
    const char *name;
    struct digit digit;
    bool wraps;
    uint64_t first_cable;
};

struct grid {
    struct wiring wiring;
    const struct system *system;
    struct link_spec link; /* but for where it leads */
    uint32_t twist;        /* k, or 0 when plain */
    uint32_t axis_count;
    struct grid_axis axes[MAX_AXES];
};

/* `shape` is valid for the system. */
struct wiring *grid_wire(struct arena *arena, const struct system *system,
                         const struct slice_shape *shape);

#endif
