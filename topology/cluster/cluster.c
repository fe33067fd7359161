#include "topology/cluster/cluster.h"

#include "base/text.h"
#include "topology/network/sites.h"

struct cluster {
    struct wiring wiring;
    const struct system *system;
    const struct host *host, *last_host; /* the same, unless the last is partly filled */
    uint32_t hosts, host_chips;
    const struct network *network;
};

/* A node of the fabric that is in a host. */
struct host_node {
    enum host_part part;
    uint32_t host_index, vertex;
    const struct host *host;
};

static const struct cluster *cluster_of(const void *fabric_or_wiring) {
    return fabric_or_wiring;
}

static bool is_switch(const struct cluster *cluster, uint32_t node) {
    return node >= cluster->wiring.first_node[HOST_PARTS];
}

static const struct host *host_at(const struct cluster *cluster, uint32_t host_index) {
    return host_index + 1 < cluster->hosts ? cluster->host : cluster->last_host;
}

static inline struct host_node locate(const struct cluster *cluster, uint32_t node) {
    enum host_part part = wiring_type_of(&cluster->wiring, node);
    uint32_t index = node - cluster->wiring.first_node[part];
    uint32_t per_host = host_count(cluster->host, part);
    const struct host *host = host_at(cluster, index / per_host);
    return (struct host_node){part, index / per_host, host->first[part] + index % per_host, host};
}

static uint32_t node_at(const struct cluster *cluster, uint32_t host_index, uint32_t vertex) {
    const struct host *host = host_at(cluster, host_index);
    enum host_part part = host->vertices[vertex].part;
    return cluster->wiring.first_node[part] + host_index * host_count(cluster->host, part) +
           vertex - host->first[part];
}

static uint32_t port_count(const struct fabric *fabric, uint32_t node) {
    const struct cluster *cluster = cluster_of(fabric);
    if (is_switch(cluster, node))
        return cluster->network->ops->port_count(cluster->network, node);
    struct host_node at = locate(cluster, node);
    return at.host->vertices[at.vertex].ports;
}

static const struct cable_type *adapter_cable(const struct cluster *cluster, struct host_node at) {
    const struct network *network = cluster->network;
    return network->ops->adapter_cable
               ? network->ops->adapter_cable(network, at.host_index,
                                             at.vertex - at.host->first[PART_NIC])
               : &cluster->system->nic;
}

static struct link_spec link_at(const struct fabric *fabric, uint32_t node, uint32_t port) {
    const struct cluster *cluster = cluster_of(fabric);
    const struct network *network = cluster->network;
    if (is_switch(cluster, node))
        return network->ops->link(network, node, port);
    struct host_node at = locate(cluster, node);
    const struct host_link *link = host_link(at.host, at.vertex, port);
    if (link->to != NO_VERTEX)
        return (struct link_spec){node_at(cluster, at.host_index, link->to), link->rate_Bps,
                                  link->latency_ps};
    struct link_spec uplink = link_of_cables(adapter_cable(cluster, at), link->cables);
    uplink.to =
        network->ops->switch_of(network, at.host_index, at.vertex - at.host->first[PART_NIC]);
    return uplink;
}

static uint32_t routes(const struct fabric *fabric, uint32_t src, uint32_t dst, uint32_t rotation,
                       uint32_t flow, uint64_t found[MAX_ROUTES]) {
    const struct network *network = cluster_of(fabric)->network;
    found[0] = network->ops->route(network, src, dst, rotation, flow);
    return 1;
}

static uint32_t next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                          uint64_t *route) {
    const struct cluster *cluster = cluster_of(fabric);
    uint32_t host_index = dst / cluster->host_chips, chip = dst % cluster->host_chips;
    if (is_switch(cluster, node))
        return cluster->network->ops->next_port(cluster->network, node, host_index,
                                                chip / cluster->host->plan.chips_per_adapter,
                                                route);
    struct host_node at = locate(cluster, node);
    const uint16_t *ports = host_index == at.host_index ? at.host->inward : at.host->outward;
    return ports[at.vertex * cluster->host_chips + chip];
}

/* Ranks hold runs of whole hosts. */
static uint32_t owner(const struct fabric *fabric, uint32_t node, uint32_t ranks) {
    const struct cluster *cluster = cluster_of(fabric);
    if (is_switch(cluster, node))
        return network_owner(cluster->network, node, ranks);
    return (uint32_t)((uint64_t)locate(cluster, node).host_index * ranks / cluster->hosts);
}

static uint32_t fold_node(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node) {
    const struct cluster *cluster = cluster_of(fabric);
    if (is_switch(cluster, node))
        return cluster->network->ops->fold_node(cluster->network, folded, node);
    struct host_node at = locate(cluster, node);
    uint32_t chip = at.host_index * cluster->host_chips + at.host->vertices[at.vertex].first_chip;
    chip = coordinates_with_index(folded, chip, 0);
    return node_at(cluster, chip / cluster->host_chips,
                   host_vertex_serving(at.host, at.part, chip % cluster->host_chips));
}

static uint32_t fold_port(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node, uint32_t port) {
    const struct cluster *cluster = cluster_of(fabric);
    if (is_switch(cluster, node))
        return cluster->network->ops->fold_port(cluster->network, folded, node, port);
    return host_fold_port(cluster->host, folded, locate(cluster, node).vertex, port);
}

static uint32_t wire_count(const struct wiring *wiring, uint32_t node, uint32_t port) {
    const struct cluster *cluster = cluster_of(wiring);
    if (is_switch(cluster, node))
        return network_wire_count(cluster->network, node, port);
    struct host_node at = locate(cluster, node);
    return host_link(at.host, at.vertex, port)->cables;
}

/* The device of `node` at which cable `index` of one of its links ends. */
static struct device end_of_cable(const struct cluster *cluster, uint32_t node, uint32_t index) {
    struct device device = first_device_of(&cluster->wiring, node);
    if (device.type == PART_NIC)
        device.index += index;
    if (device.type == PART_NVSWITCH)
        for (const uint32_t *links = cluster->system->node.links.at; index >= *links;
             index -= *links++)
            device.index++;
    return device;
}

static struct wire wire_at(const struct wiring *wiring, uint32_t node, uint32_t port,
                           uint32_t index) {
    const struct cluster *cluster = cluster_of(wiring);
    if (is_switch(cluster, node))
        return network_wire(cluster->network, node, port, index);
    struct host_node at = locate(cluster, node);
    const struct host_link *link = host_link(at.host, at.vertex, port);
    uint64_t cable = (uint64_t)at.host_index * cluster->host->cables + link->first_cable + index;
    struct wire wire = {.id = 2 * cable + link->backward,
                        .src = end_of_cable(cluster, node, index),
                        .dst =
                            end_of_cable(cluster, link_at(&wiring->fabric, node, port).to, index),
                        .kind = "pcie",
                        .tier = "pcie",
                        .bandwidth_Bps = link->cable.bandwidth_Bps};
    if (link->fast) {
        wire.kind = cluster->system->link_kind;
        wire.tier = host_count(at.host, PART_NVSWITCH) ? "nvswitch" : "gpu";
    } else if (link->to == NO_VERTEX) {
        wire.kind = "nic";
        wire.bandwidth_Bps = adapter_cable(cluster, at)->bandwidth_Bps;
        wire.tier = wiring->device_types[wire.dst.type].name;
    } else if (wire.src.type == PART_CPU && wire.dst.type == PART_CPU) {
        wire.kind = wire.tier = "socket";
    }
    return wire;
}

static uint32_t diameter(const struct wiring *wiring) {
    const struct cluster *cluster = cluster_of(wiring);
    uint32_t within = 0, outward = 0;
    for (uint32_t from = 0; from < cluster->host_chips; from++) {
        for (uint32_t chip = 0; chip < from; chip++)
            within = max_u32(within, host_path(cluster->host, from, chip, false).links);
        if (cluster->hosts > 1)
            outward = max_u32(outward, host_path(cluster->host, from, from, true).links);
    }
    return max_u32(within, 2 * outward + cluster->network->ops->diameter(cluster->network));
}

static double bisection_Bps(const struct wiring *wiring) {
    const struct cluster *cluster = cluster_of(wiring);
    if (cluster->hosts == 1)
        return host_bisection_Bps(cluster->host);
    const struct host_plan *plan = &cluster->host->plan;
    uint32_t nics = cluster->hosts / 2 * plan->adapters * plan->nics_per_adapter;
    return min_u32(nics, wiring->device_types[PART_NIC].count - nics) *
           cluster->system->nic.bandwidth_Bps /
           cluster->network->ops->oversubscription(cluster->network);
}

const char *cluster_why_idle(const struct wiring *wiring, const char *key, bool faulty) {
    const struct cluster *cluster = cluster_of(wiring);
    const struct network *network = cluster->network;
    bool keeps_to_rails = cluster->system->network.pxn && cluster->last_host == cluster->host &&
                          host_count(cluster->host, PART_NVSWITCH) && !faulty;
    if (network->edge.planes > 1 && same_text(key, "network.pxn"))
        return "no switch joins its rails or planes, so data always changes rails within a node";
    return network->ops->why_idle ? network->ops->why_idle(network, key, keeps_to_rails) : NULL;
}

/* Jobs of 128 or 256 GPUs take 64 of each rack of 72, so that all their groups are alike. */
static uint32_t chips_per_host(const struct system *system, uint32_t chips) {
    uint32_t full = system->node.chips, even = system->node.even_chips;
    if (chips > full && chips % full && even && even < full && chips % even == 0)
        return even;
    return min_u32(chips, full);
}

static bool build_hosts(struct cluster *cluster, struct arena *arena, uint32_t chips,
                        struct error *err) {
    const struct system *system = cluster->system;
    uint32_t sites = max_u32(system->site.count, 1), site_chips = chips / sites;
    if (chips % sites)
        return FAIL_INPUT(err,
                          "%u GPUs do not split evenly over %u sites; change the size or --sites",
                          chips, sites);
    cluster->host_chips = chips_per_host(system, site_chips);
    if (sites > 1 && site_chips % cluster->host_chips)
        return FAIL_INPUT(err, "each of %u sites needs whole nodes of %u GPUs; give %u GPUs in all",
                          sites, cluster->host_chips,
                          (site_chips - site_chips % cluster->host_chips) * sites);
    cluster->hosts = (uint32_t)divide_up(chips, cluster->host_chips);
    struct host_plan plan;
    if (!host_plan(&plan, system, cluster->host_chips, cluster->hosts > 1, err))
        return false;
    uint32_t rest = chips % cluster->host_chips;
    if (rest && plan.planes > 1)
        return FAIL_INPUT(err,
                          "no switch joins this network's rails or planes, so each node needs all "
                          "its %u GPUs and their NICs; give %u or %u GPUs",
                          plan.chips, chips - rest, chips - rest + plan.chips);
    plan.has_cpus |= rest && !host_fast_links_join(system, rest);
    cluster->host = host_build(arena, &plan, plan.chips);
    cluster->last_host = rest ? host_build(arena, &plan, rest) : cluster->host;
    return true;
}

static void wire_hosts(struct cluster *cluster, uint32_t chips) {
    static const struct fabric_ops fabric_ops = {port_count,
                                                 link_at,
                                                 routes,
                                                 next_port,
                                                 owner,
                                                 .fold_node = fold_node,
                                                 .fold_port = fold_port};
    static const struct wiring_ops wiring_ops = {wire_count, wire_at, diameter, bisection_Bps};
    static const char *const names[HOST_PARTS] = {"chip", "nvswitch", "pcie", "cpu", "nic"};
    const struct host *host = cluster->host, *last = cluster->last_host;
    const uint32_t per_node[HOST_PARTS] = {1, (uint32_t)cluster->system->node.links.count, 1, 1,
                                           host->plan.nics_per_adapter};
    struct wiring *wiring = &cluster->wiring;
    *wiring = wiring_of(&fabric_ops, &wiring_ops, chips);
    wiring->host = host;
    for (uint32_t part = PART_NVSWITCH; part < HOST_PARTS; part++)
        wiring_add_devices(wiring, names[part],
                           (cluster->hosts - 1) * host_count(host, part) + host_count(last, part),
                           per_node[part]);
    wiring->first_switch = wiring->fabric.nodes;
    wiring->inner_nodes = wiring->first_node[PART_PCIE];
    int64_t least_ps =
        host->link_count ? TIME_LIMIT_PS : link_latency_ps(cluster->system->link.latency_s);
    for (uint32_t i = 0; i < host->link_count; i++)
        least_ps = min_i64(least_ps, host->links[i].latency_ps);
    wiring_add_cables(wiring, (uint64_t)(cluster->hosts - 1) * host->cables + last->cables,
                      least_ps);
}

static void add_dimensions(struct cluster *cluster) {
    const struct host_plan *plan = &cluster->host->plan;
    bool hosts_are_alike = cluster->last_host == cluster->host;
    host_add_dimensions(cluster->host, &cluster->wiring);
    if (hosts_are_alike && cluster->network->rails_are_alike)
        host_add_symmetries(cluster->host, &cluster->wiring);
    if (cluster->hosts == 1)
        return;
    struct host_path out = host_path(cluster->host, 0, 0, true);
    struct dimension inner = {.coordinate = {1, plan->chips},
                              .rate_Bps = out.rate_Bps / plan->chips_per_adapter,
                              .latency_s = 2 * out.latency_s};
    double nic_Bps =
        payload_Bps(&cluster->system->nic) * plan->nics_per_adapter / plan->chips_per_adapter;
    network_add_dimensions(cluster->network, &cluster->wiring, inner, nic_Bps, hosts_are_alike);
}

struct wiring *cluster_wire(struct arena *arena, const struct system *system, uint32_t chips,
                            network_builder *build_network, uint64_t seed, struct error *err) {
    struct cluster *cluster = arena_allocate(arena, 1, sizeof *cluster);
    cluster->system = system;
    if (!build_hosts(cluster, arena, chips, err))
        return NULL;
    wire_hosts(cluster, chips);
    const struct host_plan *plan = &cluster->host->plan;
    struct network_edge edge = {.system = system,
                                .hosts = cluster->hosts,
                                .adapters = plan->adapters,
                                .rails = plan->rails,
                                .nics_per_adapter = plan->nics_per_adapter,
                                .first_adapter = cluster->wiring.first_node[PART_NIC],
                                .seed = seed,
                                .planes = plan->planes,
                                .host_chips = plan->chips};
    cluster->network = sites_build(arena, &cluster->wiring, &edge, build_network, err);
    if (!cluster->network)
        return NULL;
    add_dimensions(cluster);
    return &cluster->wiring;
}
