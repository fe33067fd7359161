/* sites.h - copies of one network in several data centres, and the long links between them:
 *
 *     leaf ---- site ==== wan ==== site ---- leaf
 *
 * Every switch that has NICs gets one more link, to its site's border router, as wide as its way
 * to the rest of its own site. Each border has one long link to a hub that never blocks. */
#ifndef PODSIM_TOPOLOGY_NETWORK_SITES_H
#define PODSIM_TOPOLOGY_NETWORK_SITES_H

#include "topology/network/network.h"

#define SITE_DIMENSION "site"

/* `build`'s network in each of the system's sites, or just that if there is only one. */
const struct network *sites_build(struct arena *arena, struct wiring *wiring,
                                  const struct network_edge *edge, network_builder *build,
                                  struct error *err);

/* The network of the first site; `network` itself if it has no sites or is NULL. */
const struct network *network_of_one_site(const struct network *network);

#endif
