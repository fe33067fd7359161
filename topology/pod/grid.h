/* grid.h - meshes, tori and twisted tori, as arithmetic on chip ids.
 *
 * Axes of one chip are left out. Of the rest, axis a has port 2a going plus and 2a + 1 going minus.
 * On a twisted torus the sides are k or 2k, and the wrap-around link of a short axis also moves
 * every long axis by k. */
#ifndef PODSIM_TOPOLOGY_POD_GRID_H
#define PODSIM_TOPOLOGY_POD_GRID_H

#include "topology/pod/pod.h"

struct grid_axis {
    const char *name;
    struct digit digit;
    bool wraps;
    uint64_t first_cable;
};

struct chip_grid {
    struct wiring wiring;
    const struct system *system;
    struct link_spec link; /* but for where it leads */
    uint32_t twist;        /* k, or 0 when plain */
    uint32_t axis_count;
    struct grid_axis axes[MAX_AXES];
};

/* `routes` and `next_port` of sim/fabric.h: shortest paths. */
uint32_t grid_routes(const struct fabric *fabric, uint32_t src, uint32_t dst, uint32_t rotation,
                     uint32_t flow, uint64_t routes[MAX_ROUTES]);
uint32_t grid_next_port(const struct fabric *fabric, uint32_t node, uint32_t dst, uint64_t *route);

#endif
