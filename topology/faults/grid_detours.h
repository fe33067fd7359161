/* grid_detours.h - routes round the dead links of one mesh or torus.
 *
 * A detour has up to five straight legs: part of the way along two axes, all of it along the third,
 * and the rest. So it crosses the plane of a dead link anywhere between its ends, or one "wild" hop
 * outside them, as those of TPU v4 do (Zu and others, NSDI 2024). */
#ifndef PODSIM_TOPOLOGY_FAULTS_GRID_DETOURS_H
#define PODSIM_TOPOLOGY_FAULTS_GRID_DETOURS_H

#include "base/memory.h"
#include "sim/run.h"
#include "topology/pod/grid.h"

/* Legs are stacked as in a healthy route, in fewer bits each. */
enum {
    DETOUR_LEG_BITS = 12,
    DETOUR_HOPS_MASK = (1 << DETOUR_LEG_BITS) - ONE_HOP,
    DETOUR_LEGS = 5,
    NO_DETOUR = 0
};

struct grid_detours {
    const struct chip_grid *grid;
    uint32_t ports;
    LIST_OF(struct link_name) dead;
    uint16_t *hops_to_fault; /* by chip and port, the dead link included; 0 if none ahead */
};

/* Whether its legs fit a detour's word. The rest of this file needs that. */
bool grid_takes_detours(const struct chip_grid *grid);

struct grid_detours *grid_detours_new(const struct chip_grid *grid);
void grid_detours_add_dead_link(struct grid_detours *detours, struct link_name link);
void grid_detours_free(struct grid_detours *detours); /* NULL is fine */

/* Whether a healthy route from `chip` meets a dead link. It takes a step for each leg. */
bool grid_route_is_cut(const struct grid_detours *detours, uint32_t chip, uint64_t route);

/* A route that is cut, among the equally short healthy ones between its ends. */
struct cut_route {
    uint32_t src, dst, index, count;
    const uint64_t *routes;
};

/* One of its detours, drawn by `hash`; NO_DETOUR if that one is cut too. */
uint64_t grid_detour_draw(const struct grid_detours *detours, const struct cut_route *cut,
                          uint64_t hash);

/* The shortest of several draws, or NO_DETOUR. */
uint64_t grid_detour_short(const struct grid_detours *detours, const struct cut_route *cut,
                           uint64_t hash);

static inline uint32_t detour_take_hop(uint64_t *legs) {
    uint64_t word = *legs - ONE_HOP;
    *legs = word & DETOUR_HOPS_MASK ? word : word >> DETOUR_LEG_BITS;
    return word & PORT_MASK;
}

#endif
