/* pod.h - machines whose chips are cabled to each other, or to one switch, and copies of those. */
#ifndef PODSIM_TOPOLOGY_POD_POD_H
#define PODSIM_TOPOLOGY_POD_POD_H

#include "hardware/sizes.h"
#include "topology/wiring/wiring.h"

/* A mesh, a torus or a twisted torus. `shape` is valid for the system. */
struct wiring *grid_wire(struct arena *arena, const struct system *system,
                         const struct slice_shape *shape);

/* The ideal switch: every chip has one link to it, and it never blocks. */
struct wiring *star_wire(struct arena *arena, const struct system *system, uint32_t chips);

/* `slice` is a grid or a star, and is shared by all the copies. */
struct wiring *multislice_wire(struct arena *arena, const struct system *system,
                               const struct wiring *slice, uint32_t slices, struct error *err);

#endif
