/* detours.h - routes round the links that are down.
 *
 * A route that meets no dead link is kept. Any other is replaced, from its source on, by a
 * shortest path of the live links. Searches are cached, but no answer depends on the cache. */
#ifndef PODSIM_TOPOLOGY_FAULTS_DETOURS_H
#define PODSIM_TOPOLOGY_FAULTS_DETOURS_H

#include "topology/wiring/wiring.h"

/* The wiring's own link() says which links are down; NULL if none is. */
struct detours *detours_new(const struct wiring *wiring, const struct fabric_ops *healthy);
void detours_free(struct detours *detours); /* NULL is fine */

/* Fails as ERROR_RUN, naming the chips that are cut off. The calls below need it to hold. */
bool detours_reach_all_chips(struct detours *detours, struct error *err);

/* `route` itself, or a word with ROUTE_DETOUR set. `salt` chooses among equal paths. */
uint64_t detours_mend(struct detours *detours, uint32_t src, uint32_t dst, uint64_t route,
                      uint64_t salt);
uint32_t detours_next_port(struct detours *detours, uint32_t node, uint32_t dst, uint64_t route);

#endif
