/* detours.h - routes round the links that are down.
 *
 * A route that meets no dead link is kept. Any other is replaced from its source on, by the first
 * of these that gets through:
 *
 * (1) On a mesh or a torus, straight legs (grid_detours.h), which level an all-to-all
 *     (grid_balance.h).
 * (2) Where flows are hashed, another hash.
 * (3) Between hosts or slices, the healthy routes of the chips near either end: a route for each,
 *     so that what a dead NIC carried is shared by all the others.
 * (4) Shortest paths (search.h): a route for each link that starts one. */
#ifndef PODSIM_TOPOLOGY_FAULTS_DETOURS_H
#define PODSIM_TOPOLOGY_FAULTS_DETOURS_H

#include "sim/run.h"
#include "topology/wiring/wiring.h"

/* `dead` lists both directions, and the wiring's own link() agrees. Fails as ERROR_RUN, naming the
 * chips, if any are cut off. */
struct detours *detours_new(const struct wiring *wiring, const struct fabric_ops *healthy,
                            const struct link_name *dead, size_t count, struct error *err);
void detours_free(struct detours *detours); /* NULL is fine */

/* As in fabric_ops. Words that are not healthy ones have ROUTE_DETOUR set, and only those are for
 * detours_next_port(). */
uint32_t detours_routes(struct detours *detours, uint32_t src, uint32_t dst, uint32_t rotation,
                        uint32_t flow, uint64_t routes[MAX_ROUTES]);
uint32_t detours_next_port(struct detours *detours, uint32_t node, uint32_t dst, uint64_t *route);

#endif
