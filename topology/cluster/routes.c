/* routes.c - a cluster's links and routes, for the engine.
 *
 * There is one route between two chips: up the tree until the destination lies below, then down.
 * Its word is 0 where traffic is sprayed. With ECMP it is the flow's hash, of which each choice of
 * a cable uses up a part. */
#include "base/hash.h"
#include "base/integers.h"
#include "topology/cluster/cluster.h"

static const struct link_spec no_link = {.to = NO_NODE};

static uint32_t up_port_count(const struct up_ports *up) {
    return up->parents * up->ports_per_parent;
}

static uint32_t port_count(const struct fabric *fabric, uint32_t node) {
    const struct cluster *cluster = (const struct cluster *)fabric;
    struct site site = cluster_site(cluster, node);
    if (site.part < PART_LEAF)
        return site.host->vertices[site.vertex].ports;
    uint32_t down = cluster_down_ports(cluster, site.part);
    if (site.part == PART_CORE)
        return down;
    return down + up_port_count(cluster_up_ports(cluster, site.part));
}

static struct link_spec link_in_host(const struct cluster *cluster, struct site site,
                                     uint32_t port) {
    const struct host_link *link = host_link(site.host, site.vertex, port);
    uint32_t to =
        link->to != NO_VERTEX
            ? cluster_node(cluster, site.host_index, link->to)
            : cluster->first_node[PART_LEAF] +
                  cluster_leaf(cluster, site.host_index, site.vertex - site.host->first[PART_NIC]);
    return (struct link_spec){to, link->rate_Bps, link->latency_ps};
}

static struct link_spec link_to_switch(const struct cluster *cluster, const struct up_ports *level,
                                       enum part part, uint32_t index) {
    uint32_t to = cluster->first_node[part] + index;
    if (to >= cluster->first_node[part + 1])
        return no_link;
    return (struct link_spec){to, level->rate_Bps, cluster->network_latency_ps};
}

static struct link_spec link_of_leaf(const struct cluster *cluster, uint32_t leaf, uint32_t port) {
    const struct fat_tree *tree = &cluster->tree;
    const struct up_ports *up = &cluster->leaf_up;
    uint32_t down = cluster_down_ports(cluster, PART_LEAF);
    if (port >= down)
        return link_to_switch(cluster, up, PART_SPINE,
                              leaf / tree->leaves_per_pod * up->parents +
                                  (port - down) / up->ports_per_parent);
    const struct host *host = cluster->host;
    uint32_t rails = host->plan.rails;
    uint32_t host_index = leaf / rails * tree->hosts_per_unit + port / tree->adapters_per_rail;
    uint32_t adapter = port % tree->adapters_per_rail * rails + leaf % rails;
    uint32_t to = cluster->first_node[PART_NIC] + host_index * host->plan.adapters + adapter;
    if (to >= cluster->first_node[PART_LEAF])
        return no_link;
    const struct host_link *uplink = host_step(host, host->first[PART_NIC], 0, true);
    return (struct link_spec){to, uplink->rate_Bps, uplink->latency_ps};
}

static struct link_spec link_of_spine(const struct cluster *cluster, uint32_t spine,
                                      uint32_t port) {
    const struct up_ports *below = &cluster->leaf_up, *up = &cluster->spine_up;
    uint32_t down = cluster_down_ports(cluster, PART_SPINE);
    if (port >= down)
        return link_to_switch(cluster, up, PART_CORE,
                              spine % below->parents * up->parents +
                                  (port - down) / up->ports_per_parent);
    return link_to_switch(cluster, below, PART_LEAF,
                          spine / below->parents * cluster->tree.leaves_per_pod +
                              port / below->ports_per_parent);
}

static struct link_spec link_of_core(const struct cluster *cluster, uint32_t core, uint32_t port) {
    const struct up_ports *below = &cluster->spine_up;
    return link_to_switch(cluster, below, PART_SPINE,
                          port / below->ports_per_parent * cluster->leaf_up.parents +
                              core / below->parents);
}

static struct link_spec link_at(const struct fabric *fabric, uint32_t node, uint32_t port) {
    const struct cluster *cluster = (const struct cluster *)fabric;
    struct site site = cluster_site(cluster, node);
    switch (site.part) {
    case PART_LEAF:
        return link_of_leaf(cluster, site.index, port);
    case PART_SPINE:
        return link_of_spine(cluster, site.index, port);
    case PART_CORE:
        return link_of_core(cluster, site.index, port);
    default:
        return link_in_host(cluster, site, port);
    }
}

static uint32_t routes(const struct fabric *fabric, uint32_t src, uint32_t dst, uint32_t rotation,
                       uint32_t flow, uint64_t found[MAX_ROUTES]) {
    const struct cluster *cluster = (const struct cluster *)fabric;
    found[0] = 0;
    if (cluster->system->network.multipath == MULTIPATH_ECMP) {
        uint64_t pair = hash_add(hash_add(cluster->seed, src), dst);
        found[0] = hash_add(hash_add(pair, flow), rotation) & ~ROUTE_DETOUR;
    }
    return 1;
}

static uint32_t pick(uint64_t *route, uint32_t choices) {
    if (choices == 1)
        return 0;
    uint32_t choice = (uint32_t)(*route % choices);
    *route /= choices;
    return choice;
}

static uint32_t next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                          uint64_t *route) {
    const struct cluster *cluster = (const struct cluster *)fabric;
    struct site site = cluster_site(cluster, node);
    uint32_t host_index = dst / cluster->host_chips, chip = dst % cluster->host_chips;
    if (site.part < PART_LEAF) {
        const uint16_t *ports =
            host_index == site.host_index ? site.host->inward : site.host->outward;
        return ports[site.vertex * cluster->host_chips + chip];
    }
    uint32_t adapter = chip / cluster->host->plan.chips_per_adapter;
    uint32_t leaf = cluster_leaf(cluster, host_index, adapter);
    const struct up_ports *leaf_up = &cluster->leaf_up, *spine_up = &cluster->spine_up;
    if (site.part == PART_LEAF)
        return leaf == site.index
                   ? cluster_leaf_port(cluster, host_index, adapter)
                   : cluster_down_ports(cluster, PART_LEAF) + pick(route, up_port_count(leaf_up));
    uint32_t pod = leaf / cluster->tree.leaves_per_pod;
    if (site.part == PART_CORE)
        return pod * spine_up->ports_per_parent + pick(route, spine_up->ports_per_parent);
    if (pod != site.index / leaf_up->parents)
        return cluster_down_ports(cluster, PART_SPINE) + pick(route, up_port_count(spine_up));
    return leaf % cluster->tree.leaves_per_pod * leaf_up->ports_per_parent +
           pick(route, leaf_up->ports_per_parent);
}

uint32_t cluster_first_chip(const struct cluster *cluster, uint32_t node) {
    struct site site = cluster_site(cluster, node);
    const struct host_plan *plan = &cluster->host->plan;
    uint32_t unit_chips = cluster->tree.hosts_per_unit * cluster->host_chips;
    switch (site.part) {
    case PART_LEAF:
        return site.index / plan->rails * unit_chips +
               site.index % plan->rails * plan->chips_per_adapter;
    case PART_SPINE:
        return site.index / cluster->leaf_up.parents * cluster->tree.units_per_pod * unit_chips;
    case PART_CORE:
        return 0;
    default:
        return site.host_index * cluster->host_chips + site.host->vertices[site.vertex].first_chip;
    }
}

/* Ranks hold runs of whole hosts, which are whole units too where those divide evenly. A switch is
 * held with one of the hosts below it, so that the switches of a unit or pod spread over ranks. */
static uint32_t owner(const struct fabric *fabric, uint32_t node, uint32_t ranks) {
    const struct cluster *cluster = (const struct cluster *)fabric;
    struct site site = cluster_site(cluster, node);
    if (site.part < PART_LEAF)
        return (uint32_t)((uint64_t)site.host_index * ranks / cluster->hosts);
    uint32_t peers = cluster->first_node[site.part + 1] - cluster->first_node[site.part];
    return (uint32_t)((uint64_t)site.index * ranks / peers);
}

const struct fabric_ops cluster_fabric_ops = {
    .port_count = port_count,
    .link = link_at,
    .routes = routes,
    .next_port = next_port,
    .owner = owner,
    .fold_node = cluster_fold_node,
    .fold_port = cluster_fold_port,
};
