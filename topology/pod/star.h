/* star.h - the ideal switch: every chip has one link to it, and it never blocks. */
#ifndef PODSIM_TOPOLOGY_POD_STAR_H
#define PODSIM_TOPOLOGY_POD_STAR_H

#include "topology/wiring/wiring.h"

struct wiring *star_wire(struct arena *arena, const struct system *system, uint32_t chips);

#endif
