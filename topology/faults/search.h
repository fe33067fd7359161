/* search.h - shortest paths over the links that are left, on any wiring. Searches are cached, but
 * no answer depends on the cache. */
#ifndef PODSIM_TOPOLOGY_FAULTS_SEARCH_H
#define PODSIM_TOPOLOGY_FAULTS_SEARCH_H

#include "sim/run.h"
#include "topology/wiring/wiring.h"

/* The wiring's own link() says which links are down. */
struct path_search *path_search_new(const struct wiring *wiring);
void path_search_free(struct path_search *paths);

/* Fails as ERROR_RUN, naming the chips that are cut off. The calls below need it to hold. `dead`
 * lists both directions. */
bool path_search_reaches_all(struct path_search *paths, const struct link_name *dead, size_t count,
                             struct error *err);

/* How many ports of `node` start a shortest path to `dst`. With `inner`, paths keep to the wiring's
 * inner nodes, and there may be none. */
uint32_t path_search_choices(struct path_search *paths, uint32_t node, uint32_t dst, bool inner);

/* One of those ports. Consecutive turns take them in turn. */
uint32_t path_search_port(struct path_search *paths, uint32_t node, uint32_t dst, bool inner,
                          uint64_t turn);

/* NO_NODE unless the port has a live link. */
static inline uint32_t live_neighbour(const struct fabric *fabric, uint32_t node, uint32_t port) {
    struct link_spec link = fabric->ops->link(fabric, node, port);
    return link.rate_Bps > 0 ? link.to : NO_NODE;
}

#endif
