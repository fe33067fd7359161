/* grid_balance.h - detours for an all-to-all over a whole grid, chosen together so that they level
 * the load of its links. A TPU pod's routing tables are optimised for the same traffic.
 *
 * In that all-to-all every message is split over all its routes, and its rotation is its
 * grid_offset(). Only routes that are cut move. */
#ifndef PODSIM_TOPOLOGY_FAULTS_GRID_BALANCE_H
#define PODSIM_TOPOLOGY_FAULTS_GRID_BALANCE_H

#include "topology/faults/grid_detours.h"

/* Rings send with this offset and rotation too, and should not pay for a plan. So the plan takes
 * its detours as given: grid_detour_short() with a hash of 0. */
enum {
    UNPLANNED_OFFSET = 1
};

struct grid_balance *grid_balance_new(const struct grid_detours *detours);
void grid_balance_free(struct grid_balance *balance); /* NULL is fine */

/* NO_DETOUR where none was found, or so many routes are cut that they were left to chance. */
uint64_t grid_balance_detour(const struct grid_balance *balance, const struct cut_route *cut);

#endif
