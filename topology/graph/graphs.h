/* graphs.h - machines whose system file lists their cables (hardware/cabling.h). */
#ifndef PODSIM_TOPOLOGY_GRAPH_GRAPHS_H
#define PODSIM_TOPOLOGY_GRAPH_GRAPHS_H

#include "topology/network/network.h"

/* The first `chips` of a graph of chips. */
struct wiring *graph_wire_chips(struct arena *arena, const struct system *system, uint32_t chips,
                                uint64_t seed, struct error *err);

/* Whether it was found to be a product of axes, each with links of its own. */
bool wiring_is_lattice(const struct wiring *wiring);

/* TPU 8i's trays and groups, which podsim lists as a graph itself. */
struct wiring *boardfly_wire(struct arena *arena, const struct system *system, uint32_t chips,
                             uint64_t seed, struct error *err);

/* The network of a graph of nodes, once graph_find_rails() has read its rails and planes into the
 * system from the cables of its first node. */
network_builder graph_network_build;
void graph_find_rails(struct system *system);

#endif
