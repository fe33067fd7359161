/* sites.c - the first site's network is built once, against a wiring of its own, and answers for
 * all. Within each type of switch the sites follow one another. So do their cables, after which
 * come those to the borders and then the long links. */
#include "topology/network/sites.h"

#include "base/text.h"

#include <math.h>

/* What the first site's network sees: all hosts, and its own switches alone. */
struct site_wiring {
    struct wiring wiring;
    const struct sites *sites;
};

struct sites {
    struct network network;
    struct site_wiring first;
    const struct network *inner;
    uint32_t count, site_hosts, site_chips;
    uint32_t leaf_type, leaves; /* the switches that have NICs, of one site */
    uint32_t border_type, first_border, hub;
    uint64_t site_cables, first_border_cable, first_long_cable;
    struct cable_type border_cable, long_cable;
};

/* A switch below the borders: its site, and its node in the first site's wiring. */
struct site_switch {
    uint32_t site, node;
};

static const struct sites *sites_of(const struct network *network) {
    return (const struct sites *)network;
}

static struct site_switch locate(const struct sites *sites, uint32_t node) {
    uint32_t type = wiring_type_of(sites->network.wiring, node);
    const uint32_t *first = &sites->first.wiring.first_node[type];
    uint32_t index = node - sites->network.wiring->first_node[type], each = first[1] - first[0];
    return (struct site_switch){index / each, first[0] + index % each};
}

static uint32_t node_at(const struct sites *sites, struct site_switch at) {
    uint32_t type = wiring_type_of(&sites->first.wiring, at.node);
    const uint32_t *first = &sites->first.wiring.first_node[type];
    return sites->network.wiring->first_node[type] + at.site * (first[1] - first[0]) + at.node -
           first[0];
}

static uint32_t inner_ports(const struct sites *sites, uint32_t node) {
    return sites->inner->ops->port_count(sites->inner, node);
}

static bool leads_to_border(const struct sites *sites, struct site_switch at, uint32_t port) {
    return port == inner_ports(sites, at.node);
}

static uint32_t switch_of(const struct network *network, uint32_t host, uint32_t adapter) {
    const struct sites *sites = sites_of(network);
    return sites->inner->ops->switch_of(sites->inner, host % sites->site_hosts, adapter) +
           host / sites->site_hosts * sites->leaves;
}

static uint32_t port_count(const struct network *network, uint32_t node) {
    const struct sites *sites = sites_of(network);
    if (node >= sites->first_border)
        return node == sites->hub ? sites->count : sites->leaves + 1;
    struct site_switch at = locate(sites, node);
    return inner_ports(sites, at.node) + (at.node - network->first_switch < sites->leaves);
}

static struct link_spec link_to(const struct cable_type *cable, uint32_t node) {
    struct link_spec link = link_of_cables(cable, 1);
    link.to = node;
    return link;
}

static struct link_spec link_at(const struct network *network, uint32_t node, uint32_t port) {
    const struct sites *sites = sites_of(network);
    if (node == sites->hub)
        return link_to(&sites->long_cable, sites->first_border + port);
    if (node >= sites->first_border && port == sites->leaves)
        return link_to(&sites->long_cable, sites->hub);
    if (node >= sites->first_border)
        return link_to(&sites->border_cable,
                       network->first_switch + (node - sites->first_border) * sites->leaves + port);
    struct site_switch at = locate(sites, node);
    if (leads_to_border(sites, at, port))
        return link_to(&sites->border_cable, sites->first_border + at.site);
    struct link_spec link = sites->inner->ops->link(sites->inner, at.node, port);
    uint32_t adapters = sites->site_hosts * network->edge.adapters;
    if (link.to == NO_NODE)
        return link;
    if (link.to >= network->first_switch)
        link.to = node_at(sites, (struct site_switch){at.site, link.to});
    else if (link.to - network->edge.first_adapter < adapters)
        link.to += at.site * adapters;
    else
        link = (struct link_spec){.to = NO_NODE};
    return link;
}

/* There is one way between sites, so its word is 0. */
static uint64_t route_of(const struct network *network, uint32_t src, uint32_t dst,
                         uint32_t rotation, uint32_t flow) {
    const struct sites *sites = sites_of(network);
    uint32_t chips = sites->site_chips;
    return src / chips != dst / chips
               ? 0
               : sites->inner->ops->route(sites->inner, src % chips, dst % chips, rotation, flow);
}

static uint32_t next_port(const struct network *network, uint32_t node, uint32_t host,
                          uint32_t adapter, uint64_t *route) {
    const struct sites *sites = sites_of(network);
    const struct network *inner = sites->inner;
    uint32_t site = host / sites->site_hosts;
    host %= sites->site_hosts;
    if (node == sites->hub)
        return site;
    if (node >= sites->first_border)
        return node - sites->first_border == site
                   ? inner->ops->switch_of(inner, host, adapter) - network->first_switch
                   : sites->leaves;
    struct site_switch at = locate(sites, node);
    return at.site == site ? inner->ops->next_port(inner, at.node, host, adapter, route)
                           : inner_ports(sites, at.node);
}

static uint32_t wire_count(const struct network *network, uint32_t node, uint32_t port) {
    const struct sites *sites = sites_of(network);
    if (node >= sites->first_border)
        return 1;
    struct site_switch at = locate(sites, node);
    return leads_to_border(sites, at, port)
               ? 1
               : sites->inner->ops->wire_count(sites->inner, at.node, port);
}

static struct wire long_wire(const struct sites *sites, uint32_t site) {
    return (struct wire){2 * (sites->first_long_cable + site),
                         {sites->border_type, site},
                         {sites->border_type + 1, 0},
                         "wan",
                         "site",
                         sites->long_cable.bandwidth_Bps};
}

/* `leaf` counts through all sites. */
static struct wire border_wire(const struct sites *sites, uint32_t leaf) {
    return (struct wire){2 * (sites->first_border_cable + leaf),
                         first_device_of(sites->network.wiring, sites->network.first_switch + leaf),
                         {sites->border_type, leaf / sites->leaves},
                         "network",
                         "border",
                         sites->border_cable.bandwidth_Bps};
}

static struct wire wire_at(const struct network *network, uint32_t node, uint32_t port,
                           uint32_t index) {
    const struct sites *sites = sites_of(network);
    if (node == sites->hub)
        return wire_reversed(long_wire(sites, port));
    if (node >= sites->first_border) {
        uint32_t site = node - sites->first_border;
        return port == sites->leaves
                   ? long_wire(sites, site)
                   : wire_reversed(border_wire(sites, site * sites->leaves + port));
    }
    struct site_switch at = locate(sites, node);
    if (leads_to_border(sites, at, port))
        return border_wire(sites, node - network->first_switch);
    struct wire wire = sites->inner->ops->wire(sites->inner, at.node, port, index);
    const struct device_type *types = sites->first.wiring.device_types;
    wire.id += 2 * sites->site_cables * at.site;
    wire.src.index += at.site * types[wire.src.type].count;
    wire.dst.index += at.site * types[wire.dst.type].count;
    return wire;
}

static uint32_t diameter(const struct network *network) {
    const uint32_t leaf_to_hub = 2;
    const struct network *inner = sites_of(network)->inner;
    return max_u32(inner->ops->diameter(inner), 2 * leaf_to_hub);
}

static double site_nics(const struct sites *sites) {
    const struct network_edge *edge = &sites->network.edge;
    return (double)sites->site_hosts * edge->adapters * edge->nics_per_adapter;
}

static double oversubscription(const struct network *network) {
    const struct sites *sites = sites_of(network);
    return fmax(sites->inner->ops->oversubscription(sites->inner),
                site_nics(sites) * network->edge.system->nic.bandwidth_Bps /
                    sites->long_cable.bandwidth_Bps);
}

static uint32_t fold_site(const struct sites *sites, const struct coordinates *folded,
                          uint32_t site) {
    return coordinates_with_index(folded, site * sites->site_chips, 0) / sites->site_chips;
}

static uint32_t fold_node(const struct network *network, const struct coordinates *folded,
                          uint32_t node) {
    const struct sites *sites = sites_of(network);
    if (node == sites->hub)
        return node;
    if (node >= sites->first_border)
        return sites->first_border + fold_site(sites, folded, node - sites->first_border);
    struct site_switch at = locate(sites, node);
    return node_at(
        sites, (struct site_switch){fold_site(sites, folded, at.site),
                                    sites->inner->ops->fold_node(sites->inner, folded, at.node)});
}

static uint32_t fold_port(const struct network *network, const struct coordinates *folded,
                          uint32_t node, uint32_t port) {
    const struct sites *sites = sites_of(network);
    const struct network *inner = sites->inner;
    if (node == sites->hub)
        return fold_site(sites, folded, port);
    if (node >= sites->first_border)
        return port == sites->leaves
                   ? port
                   : inner->ops->fold_node(inner, folded, network->first_switch + port) -
                         network->first_switch;
    struct site_switch at = locate(sites, node);
    return leads_to_border(sites, at, port) ? port
                                            : inner->ops->fold_port(inner, folded, at.node, port);
}

static uint32_t fold_in_first_site(const struct fabric *fabric, const struct coordinates *folded,
                                   uint32_t node) {
    const struct sites *sites = ((const struct site_wiring *)fabric)->sites;
    const struct fabric *whole = &sites->network.wiring->fabric;
    return node < sites->network.first_switch
               ? whole->ops->fold_node(whole, folded, node)
               : sites->inner->ops->fold_node(sites->inner, folded, node);
}

static const char *why_idle(const struct network *network, const char *key, bool keeps_to_rails) {
    const struct network *inner = sites_of(network)->inner;
    bool shapes_borders = ends_with(key, "oversubscription") || same_text(key, "network.latency");
    return inner->ops->why_idle && !shapes_borders
               ? inner->ops->why_idle(inner, key, keeps_to_rails)
               : NULL;
}

static const struct network_ops sites_ops = {switch_of,        port_count, link_at,   route_of,
                                             next_port,        wire_count, wire_at,   diameter,
                                             oversubscription, fold_node,  fold_port, why_idle};

/* The levels of a site, as one if they overrun it, and then the sites. Returns how many times
 * narrower than its NICs a leaf's way through those levels is. */
static double add_levels(struct sites *sites) {
    const struct system *system = sites->network.edge.system;
    struct network *network = &sites->network;
    struct network_level whole = {"node", .size = 1, .oversubscription = 1, .is_symmetric = true};
    for (uint32_t i = 0; i < sites->inner->level_count; i++) {
        struct network_level level = sites->inner->levels[i];
        network_add_level(network, level);
        whole.size *= level.size;
        whole.oversubscription *= level.oversubscription;
        whole.added_latency_s += level.added_latency_s;
        whole.is_symmetric &= level.is_symmetric;
    }
    /* Levels count slices where there are any, and otherwise hosts. */
    uint32_t members = sites->site_hosts / max_u32(network->edge.slice_hosts, 1);
    if (whole.size != members) {
        whole.size = members;
        whole.is_symmetric = false;
        network->level_count = 0;
        network_add_level(network, whole);
    }
    double inside_Bps = site_nics(sites) * payload_Bps(&system->nic) / whole.oversubscription;
    double latency_s = system->site.latency_s + 2 * system->network.latency_s;
    network_add_level(network, (struct network_level){SITE_DIMENSION, sites->count,
                                                      inside_Bps / system->site.bandwidth_Bps,
                                                      latency_s - whole.added_latency_s,
                                                      whole.is_symmetric});
    return whole.oversubscription;
}

/* The first leaf is as full as any. */
static uint32_t nics_of_a_leaf(const struct sites *sites) {
    const struct network *network = &sites->network;
    uint32_t adapters = 0;
    for (uint32_t port = inner_ports(sites, network->first_switch); port-- > 0;)
        adapters += link_at(network, network->first_switch, port).to < network->first_switch;
    return adapters * network->edge.nics_per_adapter;
}

static void add_switches(struct sites *sites, struct wiring *wiring) {
    const struct wiring *first = &sites->first.wiring;
    sites->leaf_type = wiring->device_type_count;
    sites->leaves = first->first_node[sites->leaf_type + 1] - first->first_node[sites->leaf_type];
    for (uint32_t type = sites->leaf_type; type < first->device_type_count; type++)
        wiring_add_devices(wiring, first->device_types[type].name,
                           sites->count * (first->first_node[type + 1] - first->first_node[type]),
                           first->device_types[type].per_node);
    sites->border_type = wiring->device_type_count;
    sites->first_border = wiring->fabric.nodes;
    wiring_add_devices(wiring, "site", sites->count, 1);
    sites->hub = wiring->fabric.nodes;
    wiring_add_devices(wiring, "wan", 1, 1);
}

static void add_cables(struct sites *sites, struct wiring *wiring, double taper) {
    const struct system *system = sites->network.edge.system;
    sites->border_cable = network_trunk_cable(&sites->network.edge);
    sites->border_cable.bandwidth_Bps *= nics_of_a_leaf(sites) / taper;
    sites->long_cable =
        (struct cable_type){system->site.bandwidth_Bps, 1, system->site.latency_s / 2};
    sites->site_cables = sites->first.wiring.cables - wiring->cables;
    wiring_add_cables(wiring, sites->count * sites->site_cables,
                      sites->first.wiring.fabric.min_latency_ps);
    sites->first_border_cable = wiring_add_cables(wiring, (uint64_t)sites->count * sites->leaves,
                                                  link_latency_ps(sites->border_cable.latency_s));
    sites->first_long_cable =
        wiring_add_cables(wiring, sites->count, link_latency_ps(sites->long_cable.latency_s));
    sites->network.copper_cables = sites->count * sites->inner->copper_cables;
}

const struct network *sites_build(struct arena *arena, struct wiring *wiring,
                                  const struct network_edge *edge, network_builder *build,
                                  struct error *err) {
    static const struct fabric_ops first_site_ops = {.fold_node = fold_in_first_site};
    uint32_t count = edge->system->site.count;
    if (count <= 1)
        return build(arena, wiring, edge, err);
    struct sites *sites = arena_allocate(arena, 1, sizeof *sites);
    *sites = (struct sites){.first = {*wiring, sites},
                            .count = count,
                            .site_hosts = edge->hosts / count,
                            .site_chips = wiring->fabric.chips / count};
    sites->first.wiring.fabric.ops = &first_site_ops;
    sites->first.wiring.fabric.chips = sites->site_chips;
    struct network_edge site_edge = *edge;
    site_edge.hosts = sites->site_hosts;
    if (!(sites->inner = build(arena, &sites->first.wiring, &site_edge, err)))
        return NULL;
    network_begin(&sites->network, wiring, edge, &sites_ops);
    sites->network.rails_are_alike = sites->inner->rails_are_alike;
    add_switches(sites, wiring);
    add_cables(sites, wiring, add_levels(sites));
    wiring->fabric.first_long_haul_node = sites->first_border;
    return &sites->network;
}

const struct network *network_of_one_site(const struct network *network) {
    return network && network->ops == &sites_ops ? sites_of(network)->inner : network;
}
