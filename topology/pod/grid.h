/* grid.h - the inside of a mesh, a torus or a twisted torus, for those that route round its faults.
 *
 * Axes of one chip are left out. Of the rest, axis a has port 2a going plus and 2a + 1 going minus.
 * On a twisted torus the sides are k or 2k, and the wrap-around link of a short axis also moves
 * every long axis by k.
 *
 * A route is a stack of up to three straight legs, the first in the low bits:
 *
 *     | hops (18) | port (3) | hops (18) | port (3) | hops (18) | port (3) |
 *
 * A leg too long for its bits ends the word, and the rest is planned when the word runs out.
 * A *wide* grid, of more than three axes, has six shorter legs: | hops (6) | port (4) |. */
#ifndef PODSIM_TOPOLOGY_POD_GRID_H
#define PODSIM_TOPOLOGY_POD_GRID_H

#include "hardware/sizes.h"
#include "topology/wiring/wiring.h"

struct grid_axis {
    const char *name;
    struct coordinate coordinate;
    bool wraps;
    uint64_t first_cable;
    double bandwidth_Bps;
    struct link_spec link; /* but for where it leads */
};

struct chip_grid {
    struct wiring wiring;
    const struct system *system;
    uint32_t twist; /* k, or 0 when plain */
    uint32_t axis_count;
    struct grid_axis axes[MAX_AXES];
};

enum {
    PORT_BITS = 3,
    LEG_BITS = 21,
    PORT_MASK = (1 << PORT_BITS) - 1,
    ONE_HOP = 1 << PORT_BITS,
    HOPS_MASK = (1 << LEG_BITS) - ONE_HOP,
};

/* Where a straight leg ends, or NO_NODE if it runs off the edge. `hops` is at most the side. */
uint32_t grid_advance(const struct chip_grid *grid, uint32_t chip, uint32_t port, uint32_t hops);

/* The chip that lies from chip 0 as `dst` lies from `src`, as if every axis wrapped. */
uint32_t grid_offset(const struct chip_grid *grid, uint32_t src, uint32_t dst);

/* The healthy routes, as fabric_ops gives them. */
uint32_t grid_routes(const struct fabric *fabric, uint32_t src, uint32_t dst, uint32_t rotation,
                     uint32_t flow, uint64_t routes[MAX_ROUTES]);

/* An optical switch holds one link of one axis on the face of every cube. They are numbered by
 * axis, and then by place on the face with the lower axis fastest. There are none unless the grid
 * is of whole cubes. */
uint32_t grid_optical_switches(const struct chip_grid *grid);

/* The switch that the cable leaving `chip` in the plus direction passes, or NO_NODE. */
uint32_t grid_optical_switch(const struct chip_grid *grid, uint32_t chip, uint32_t axis);

#endif
