/* graph.h - a network that a system file lists cable by cable, as the files of this folder share
 * it.
 *
 * Its *endpoints* are chips, or the adapters of GPU nodes. They are its first *vertices*, and the
 * switches follow. A vertex is a node of the fabric, but numbered from the first endpoint.
 *
 * (1) Where traffic is sprayed, a vertex may stand for several switches (merge.c), and a port for
 *     all the cables between two vertices.
 * (2) Ports are in the order of the vertices that they lead to, but for the chips of a lattice.
 * (3) A vertex's *height* is its distance from the nearest endpoint. */
#ifndef PODSIM_TOPOLOGY_GRAPH_GRAPH_H
#define PODSIM_TOPOLOGY_GRAPH_GRAPH_H

#include "base/disjoint_sets.h"
#include "hardware/cabling.h"
#include "topology/network/network.h"

#define UNREACHED UINT32_MAX

struct graph_cable {
    struct cabled_device ends[2];
    uint32_t vertices[2];
    struct cable_type type;
    uint32_t line;
};

struct graph_port {
    struct link_spec link;        /* `to` is a vertex */
    uint32_t first_cable, cables; /* a run of `port_cables` */
};

struct graph {
    struct network network;
    const struct cabling *cabling;
    uint32_t endpoints, vertices;
    uint32_t first_type; /* of device, of its switches */
    bool hashed;

    struct graph_cable *cables; /* those at an endpoint come first */
    uint32_t cable_count, edge_cables;

    uint32_t *first_port; /* by vertex, and then the count */
    struct graph_port *ports;
    uint32_t *port_cables;
    uint32_t *heights;

    bool endpoints_are_leaves; /* each has one port, to a switch */
    struct tree_vertex *tree;  /* NULL unless there is one way between any two endpoints */
    struct path_tables *paths;
    const struct lattice *lattice; /* NULL unless its chips form one */
};

struct tree_vertex {
    uint32_t parent, child; /* any one child; NO_NODE where there is none */
    uint32_t up_port, port_at_parent;
};

static inline const struct graph *graph_of(const struct network *network) {
    return (const struct graph *)network;
}

static inline const struct graph *graph_in(const void *fabric_or_wiring) {
    return graph_of(((const struct wiring *)fabric_or_wiring)->network);
}

static inline uint32_t graph_port_count(const struct graph *graph, uint32_t vertex) {
    return graph->first_port[vertex + 1] - graph->first_port[vertex];
}

static inline struct graph_port *graph_ports(const struct graph *graph, uint32_t vertex) {
    return &graph->ports[graph->first_port[vertex]];
}

static inline uint32_t graph_neighbour(const struct graph *graph, uint32_t vertex, uint32_t port) {
    return graph_ports(graph, vertex)[port].link.to;
}

static inline struct graph_cable *graph_port_cable(const struct graph *graph,
                                                   const struct graph_port *port, uint32_t index) {
    return &graph->cables[graph->port_cables[port->first_cable + index]];
}

static inline bool graph_ports_are_alike(const struct graph_port *a, const struct graph_port *b) {
    return a->link.rate_Bps == b->link.rate_Bps && a->link.latency_ps == b->link.latency_ps &&
           a->cables == b->cables;
}

/* build.c. Begin the network and add its devices and cables to the wiring. NULL on failure. */
struct graph *graph_from_cabling(struct arena *arena, struct wiring *wiring,
                                 const struct network_edge *edge, const struct network_ops *ops,
                                 struct error *err);

/* One direction of a cable of a port. */
struct wire graph_wire(const struct graph *graph, uint32_t vertex, uint32_t port, uint32_t index);

/* ports.c. Fill the ports from the cables' vertices, and then the heights. */
void graph_make_ports(struct graph *graph);

/* merge.c. Move the cables of switches that share their work to one of them. `kinds` and `merged`
 * are by vertex; the latter is filled with that one. */
void graph_merge_switches(struct graph *graph, const uint8_t *kinds, uint32_t *merged);

/* merge.c. Drop the cables that lead only to switches with no endpoint behind them. */
void graph_prune(struct graph *graph);

/* paths.c: routes of fewest links between endpoints, as in fabric_ops. */
void graph_prepare_paths(struct graph *graph, struct arena *arena);
uint32_t graph_route_count(const struct graph *graph, uint32_t src, uint32_t dst);
uint64_t graph_route(const struct graph *graph, uint32_t src, uint32_t dst, uint32_t rotation,
                     uint32_t flow);
uint64_t graph_route_variant(uint64_t route, uint32_t index, uint32_t count);
uint32_t graph_next_port(const struct graph *graph, uint32_t vertex, uint32_t dst, uint64_t *route);
uint32_t graph_diameter(const struct graph *graph); /* between endpoints */

/* cut.c. The nominal bandwidth from the endpoints below `split` to the others. */
double graph_cut_Bps(const struct graph *graph, uint32_t split);

/* levels.c, where endpoints are leaves: find the network's levels and its symmetry. */
void graph_find_levels(struct graph *graph, struct arena *arena);
uint32_t graph_fold_node(const struct network *network, const struct coordinates *folded,
                         uint32_t node);
uint32_t graph_fold_port(const struct network *network, const struct coordinates *folded,
                         uint32_t node, uint32_t port);

/* lattice.c. If the chips form one, give `wiring` its routes, dimensions and symmetries. */
bool lattice_adopt(struct graph *graph, struct arena *arena, struct wiring *wiring);

#endif
