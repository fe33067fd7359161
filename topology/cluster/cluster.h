/* cluster.h - a GPU cluster: copies of one host (node/), joined by any network (network/).
 *
 * The hosts' nodes are numbered part by part, and within a part host by host; their cables host by
 * host, each NIC's cable to its switch included. The network's follow. */
#ifndef PODSIM_TOPOLOGY_CLUSTER_CLUSTER_H
#define PODSIM_TOPOLOGY_CLUSTER_CLUSTER_H

#include "topology/network/network.h"
#include "topology/node/host.h"

struct wiring *cluster_wire(struct arena *arena, const struct system *system, uint32_t chips,
                            network_builder *build_network, uint64_t seed, struct error *err);

/* Chips that each have one link to a switch of the network, with no host around them. */
struct wiring *bare_cluster_wire(struct arena *arena, const struct system *system, uint32_t chips,
                                 network_builder *build_network, uint64_t seed, struct error *err);

/* Why a system key changes nothing in this cluster, or NULL if it may. */
const char *cluster_why_idle(const struct wiring *wiring, const char *key, bool faulty);

#endif
