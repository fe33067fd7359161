/* cables.c - the real devices and cables behind a cluster's nodes and links.
 *
 * Cables are numbered host by host (each NIC's cable to its leaf included), then by leaf and
 * uplink, then by spine and uplink. */
#include "base/integers.h"
#include "topology/cluster/cluster.h"

/* How many devices one node of that part stands for. */
static uint32_t devices_per_node(const struct cluster *cluster, enum part part) {
    uint32_t nodes = cluster->first_node[part + 1] - cluster->first_node[part];
    return cluster->wiring.device_types[part].count / nodes;
}

static uint32_t node_of(const struct wiring *wiring, struct device device) {
    const struct cluster *cluster = (const struct cluster *)wiring;
    return cluster->first_node[device.type] + device.index / devices_per_node(cluster, device.type);
}

static struct device first_device(const struct wiring *wiring, uint32_t node) {
    const struct cluster *cluster = (const struct cluster *)wiring;
    struct site site = cluster_site(cluster, node);
    return (struct device){site.part, site.index * devices_per_node(cluster, site.part)};
}

static uint32_t far_node(const struct cluster *cluster, uint32_t node, uint32_t port) {
    return cluster_fabric_ops.link(&cluster->wiring.fabric, node, port).to;
}

static uint32_t wire_count(const struct wiring *wiring, uint32_t node, uint32_t port) {
    const struct cluster *cluster = (const struct cluster *)wiring;
    struct site site = cluster_site(cluster, node);
    if (site.part < PART_LEAF)
        return host_link(site.host, site.vertex, port)->cables;
    if (far_node(cluster, node, port) == NO_NODE)
        return 0;
    enum part lower = site.part - (port < cluster_down_ports(cluster, site.part));
    if (lower == PART_NIC)
        return cluster->host->plan.nics_per_adapter;
    return cluster_up_ports(cluster, lower)->cables;
}

/* The device of `node` at which cable `index` of one of its links ends. */
static struct device end_of_cable(const struct cluster *cluster, uint32_t node, uint32_t index) {
    struct device device = first_device(&cluster->wiring, node);
    if (device.type == PART_NIC)
        device.index += index;
    if (device.type == PART_NVSWITCH)
        for (const uint32_t *links = cluster->system->node.links.at; index >= *links;
             index -= *links++)
            device.index++;
    return device;
}

static struct wire wire_in_host(const struct cluster *cluster, uint32_t node, uint32_t port,
                                uint32_t index) {
    struct site site = cluster_site(cluster, node);
    const struct host_link *link = host_link(site.host, site.vertex, port);
    uint64_t cable = (uint64_t)site.host_index * cluster->host->cables + link->first_cable + index;
    struct wire wire = {.id = 2 * cable + link->backward,
                        .src = end_of_cable(cluster, node, index),
                        .dst = end_of_cable(cluster, far_node(cluster, node, port), index),
                        .kind = "pcie",
                        .tier = "pcie",
                        .bandwidth_Bps = link->cable.bandwidth_Bps};
    if (link->fast) {
        wire.kind = cluster->system->link_kind;
        wire.tier = host_count(site.host, PART_NVSWITCH) ? "nvswitch" : "gpu";
    } else if (link->to == NO_VERTEX) {
        wire.kind = "nic";
        wire.tier = "leaf";
    } else if (wire.src.type == PART_CPU && wire.dst.type == PART_CPU) {
        wire.kind = wire.tier = "socket";
    }
    return wire;
}

/* Uplinks are counted over all leaves, or over all spines. */
static struct wire wire_up(const struct cluster *cluster, enum part part, uint64_t uplink) {
    const struct fat_tree *tree = &cluster->tree;
    const struct uplinks *up = part == PART_LEAF ? &tree->leaf : &tree->spine;
    uint32_t lower = (uint32_t)(uplink / up->count),
             parent = (uint32_t)(uplink % up->count) / up->cables;
    uint32_t group = part == PART_LEAF ? lower / tree->leaves_per_pod : lower % tree->leaf.parents;
    uint64_t cable = (uint64_t)(cluster->hosts - 1) * cluster->host->cables +
                     cluster->last_host->cables +
                     (part == PART_LEAF ? 0 : (uint64_t)tree->leaves * tree->leaf.count) + uplink;
    return (struct wire){.id = 2 * cable,
                         .src = {part, lower},
                         .dst = {part + 1, group * up->parents + parent},
                         .kind = "network",
                         .tier = part == PART_LEAF ? "spine" : "core",
                         .bandwidth_Bps = up->bandwidth_Bps};
}

static struct wire wire_upward(const struct cluster *cluster, uint32_t node, uint32_t port,
                               uint32_t index) {
    struct site site = cluster_site(cluster, node);
    if (site.part < PART_LEAF)
        return wire_in_host(cluster, node, port, index);
    const struct up_ports *up = cluster_up_ports(cluster, site.part);
    uint64_t link = (uint64_t)site.index * up->parents * up->ports_per_parent + port -
                    cluster_down_ports(cluster, site.part);
    return wire_up(cluster, site.part, link * up->cables + index);
}

/* The port of the node below by which a switch's link down comes back. */
static uint32_t port_back(const struct cluster *cluster, struct site upper, uint32_t port,
                          uint32_t lower_node) {
    if (upper.part == PART_LEAF)
        return cluster_fabric_ops.port_count(&cluster->wiring.fabric, lower_node) - 1;
    const struct up_ports *up = cluster_up_ports(cluster, upper.part - 1);
    return cluster_down_ports(cluster, upper.part - 1) +
           upper.index % up->parents * up->ports_per_parent + port % up->ports_per_parent;
}

static struct wire wire_at(const struct wiring *wiring, uint32_t node, uint32_t port,
                           uint32_t index) {
    const struct cluster *cluster = (const struct cluster *)wiring;
    struct site site = cluster_site(cluster, node);
    if (site.part < PART_LEAF || port >= cluster_down_ports(cluster, site.part))
        return wire_upward(cluster, node, port, index);
    uint32_t lower = far_node(cluster, node, port);
    struct wire up = wire_upward(cluster, lower, port_back(cluster, site, port, lower), index);
    return (struct wire){.id = up.id ^ 1,
                         .src = up.dst,
                         .dst = up.src,
                         .kind = up.kind,
                         .tier = up.tier,
                         .bandwidth_Bps = up.bandwidth_Bps};
}

static uint32_t links_on_way(const struct host *host, uint32_t from, uint32_t chip, bool leaving) {
    uint32_t links = 0;
    for (; from != (leaving ? NO_VERTEX : chip); links++)
        from = host_step(host, from, chip, leaving)->to;
    return links;
}

static uint32_t diameter(const struct wiring *wiring) {
    const struct cluster *cluster = (const struct cluster *)wiring;
    uint32_t switch_links = 2 * ((cluster->tree.leaves > 1) + (cluster->tree.pods > 1)), most = 0;
    for (uint32_t from = 0; from < cluster->host_chips; from++) {
        for (uint32_t chip = 0; chip < from; chip++)
            most = max_u32(most, links_on_way(cluster->host, from, chip, false));
        if (cluster->hosts > 1)
            most = max_u32(most, 2 * links_on_way(cluster->host, from, from, true) + switch_links);
    }
    return most;
}

static double bisection_Bps(const struct wiring *wiring) {
    const struct cluster *cluster = (const struct cluster *)wiring;
    const struct system *system = cluster->system;
    if (cluster->hosts == 1)
        return host_bisection_Bps(cluster->host);
    uint32_t half_hosts = cluster->hosts / 2,
             nics = cluster->host->plan.adapters * cluster->host->plan.nics_per_adapter;
    uint32_t half_nics =
        min_u32(half_hosts * nics, wiring->device_types[PART_NIC].count - half_hosts * nics);
    return half_nics * system->nic.bandwidth_Bps /
           (cluster->tree.units > 1 ? system->network.oversubscription : 1) /
           (cluster->tree.pods > 1 ? system->network.core_oversubscription : 1);
}

const struct wiring_ops cluster_wiring_ops = {
    .node_of = node_of,
    .wire_count = wire_count,
    .wire = wire_at,
    .diameter = diameter,
    .bisection_Bps = bisection_Bps,
};
