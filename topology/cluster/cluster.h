/* cluster.h - a GPU cluster: copies of one host under a fat tree.
 *
 * The fabric's nodes are numbered part by part, and within a part host by host. Where traffic is
 * sprayed, the spines of a pod are one node and so are all core switches, with one link for all
 * the cables between two nodes. With ECMP each switch is a node and each cable a link.
 *
 * A switch of the network has its ports down first, in the order of what lies below, then those up.
 */
#ifndef PODSIM_TOPOLOGY_CLUSTER_CLUSTER_H
#define PODSIM_TOPOLOGY_CLUSTER_CLUSTER_H

#include "topology/network/fat_tree.h"
#include "topology/wiring/wiring.h"

/* The uplinks of one switch as the engine sees them. */
struct up_ports {
    uint32_t parents, ports_per_parent;
    uint32_t cables; /* in one link */
    double rate_Bps;
};

struct cluster {
    struct wiring wiring;
    const struct system *system;
    const struct host *host, *last_host; /* the same, unless the last is partly filled */
    uint32_t hosts, host_chips;
    struct fat_tree tree;
    struct up_ports leaf_up, spine_up;
    int64_t network_latency_ps;
    uint32_t first_node[CLUSTER_PARTS + 1];
    uint64_t seed;
};

struct wiring *cluster_wire(struct arena *arena, const struct system *system, uint32_t chips,
                            uint64_t seed, struct error *err);

/* A node of the fabric: which of its part it is, and where, if it is in a host. */
struct site {
    enum part part;
    uint32_t index;
    uint32_t host_index, vertex;
    const struct host *host;
};

static inline const struct host *cluster_host(const struct cluster *cluster, uint32_t host_index) {
    return host_index + 1 < cluster->hosts ? cluster->host : cluster->last_host;
}

static inline struct site cluster_site(const struct cluster *cluster, uint32_t node) {
    struct site site = {PART_CHIP};
    while (node >= cluster->first_node[site.part + 1])
        site.part++;
    site.index = node - cluster->first_node[site.part];
    if (site.part < PART_LEAF) {
        uint32_t per_host = host_count(cluster->host, site.part);
        site.host_index = site.index / per_host;
        site.host = cluster_host(cluster, site.host_index);
        site.vertex = site.host->first[site.part] + site.index % per_host;
    }
    return site;
}

static inline uint32_t cluster_node(const struct cluster *cluster, uint32_t host_index,
                                    uint32_t vertex) {
    const struct host *host = cluster_host(cluster, host_index);
    enum part part = host->vertices[vertex].part;
    return cluster->first_node[part] + host_index * host_count(cluster->host, part) + vertex -
           host->first[part];
}

/* The leaf, counted from 0, and its port, to which a host's adapter is cabled. */
static inline uint32_t cluster_leaf(const struct cluster *cluster, uint32_t host_index,
                                    uint32_t adapter) {
    uint32_t rails = cluster->host->plan.rails;
    return host_index / cluster->tree.hosts_per_unit * rails + adapter % rails;
}

static inline uint32_t cluster_leaf_port(const struct cluster *cluster, uint32_t host_index,
                                         uint32_t adapter) {
    return host_index % cluster->tree.hosts_per_unit * cluster->tree.adapters_per_rail +
           adapter / cluster->host->plan.rails;
}

/* Of a leaf or a spine. */
static inline const struct up_ports *cluster_up_ports(const struct cluster *cluster,
                                                      enum part part) {
    return part == PART_LEAF ? &cluster->leaf_up : &cluster->spine_up;
}

/* Of a leaf, a spine or a core switch. */
static inline uint32_t cluster_down_ports(const struct cluster *cluster, enum part part) {
    const struct fat_tree *tree = &cluster->tree;
    if (part == PART_LEAF)
        return tree->hosts_per_unit * tree->adapters_per_rail;
    if (part == PART_SPINE)
        return tree->leaves_per_pod * cluster->leaf_up.ports_per_parent;
    return tree->pods * cluster->spine_up.ports_per_parent;
}

/* The lowest chip that a node serves. It may lie past the last chip of a partly filled host. */
uint32_t cluster_first_chip(const struct cluster *cluster, uint32_t node);

/* routes.c, cables.c, dimensions.c and folding.c each give one side of a cluster. */
extern const struct fabric_ops cluster_fabric_ops;
extern const struct wiring_ops cluster_wiring_ops;
void cluster_add_dimensions(struct cluster *cluster);
void cluster_add_turns(struct cluster *cluster);
uint32_t cluster_fold_node(const struct fabric *fabric, const struct digits *folded, uint32_t node);
uint32_t cluster_fold_port(const struct fabric *fabric, const struct digits *folded, uint32_t node,
                           uint32_t port);

#endif
