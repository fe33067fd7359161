/* bare.c - chips that are cabled straight to a network. Chip i is its own adapter, and has cable i.
 */
#include "topology/cluster/cluster.h"

static const struct network *network_of(const void *fabric_or_wiring) {
    return ((const struct wiring *)fabric_or_wiring)->network;
}

static uint32_t port_count(const struct fabric *fabric, uint32_t node) {
    const struct network *network = network_of(fabric);
    return node < fabric->chips ? 1 : network->ops->port_count(network, node);
}

static struct link_spec link_at(const struct fabric *fabric, uint32_t node, uint32_t port) {
    const struct network *network = network_of(fabric);
    if (node >= fabric->chips)
        return network->ops->link(network, node, port);
    struct link_spec link = link_of_cables(&network->edge.system->link, 1);
    link.to = network->ops->switch_of(network, node, 0);
    return link;
}

static uint32_t routes(const struct fabric *fabric, uint32_t src, uint32_t dst, uint32_t rotation,
                       uint32_t flow, uint64_t found[MAX_ROUTES]) {
    found[0] = network_of(fabric)->ops->route(network_of(fabric), src, dst, rotation, flow);
    return 1;
}

static uint32_t next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                          uint64_t *route) {
    const struct network *network = network_of(fabric);
    return node < fabric->chips ? 0 : network->ops->next_port(network, node, dst, 0, route);
}

static uint32_t owner(const struct fabric *fabric, uint32_t node, uint32_t ranks) {
    return network_owner(network_of(fabric), node, ranks);
}

static uint32_t fold_node(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node) {
    return network_of(fabric)->ops->fold_node(network_of(fabric), folded, node);
}

static uint32_t fold_port(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node, uint32_t port) {
    return network_of(fabric)->ops->fold_port(network_of(fabric), folded, node, port);
}

static uint32_t wire_count(const struct wiring *wiring, uint32_t node, uint32_t port) {
    return node < wiring->fabric.chips ? 1 : network_wire_count(wiring->network, node, port);
}

static struct wire wire_at(const struct wiring *wiring, uint32_t node, uint32_t port,
                           uint32_t index) {
    if (node >= wiring->fabric.chips)
        return network_wire(wiring->network, node, port, index);
    const struct system *system = wiring->network->edge.system;
    struct device far = first_device_of(wiring, link_at(&wiring->fabric, node, port).to);
    return (struct wire){.id = 2 * (uint64_t)node,
                         .src = {CHIP_DEVICE, node},
                         .dst = far,
                         .kind = system->link_kind,
                         .tier = wiring->device_types[far.type].name,
                         .bandwidth_Bps = system->link.bandwidth_Bps};
}

static uint32_t diameter(const struct wiring *wiring) {
    return wiring->fabric.chips > 1 ? 2 + wiring->network->ops->diameter(wiring->network) : 0;
}

static double bisection_Bps(const struct wiring *wiring) {
    uint32_t half = wiring->fabric.chips / 2;
    return half * wiring->network->edge.system->link.bandwidth_Bps /
           wiring->network->ops->oversubscription(wiring->network);
}

struct wiring *bare_cluster_wire(struct arena *arena, const struct system *system, uint32_t chips,
                                 network_builder *build_network, uint64_t seed, struct error *err) {
    static const struct fabric_ops fabric_ops = {port_count,
                                                 link_at,
                                                 routes,
                                                 next_port,
                                                 owner,
                                                 .fold_node = fold_node,
                                                 .fold_port = fold_port};
    static const struct wiring_ops wiring_ops = {wire_count, wire_at, diameter, bisection_Bps};
    struct wiring *wiring = arena_allocate(arena, 1, sizeof *wiring);
    *wiring = wiring_of(&fabric_ops, &wiring_ops, chips);
    struct link_spec link = link_of_cables(&system->link, 1);
    wiring_add_cables(wiring, chips, link.latency_ps);
    struct network_edge edge = {.system = system,
                                .hosts = chips,
                                .adapters = 1,
                                .rails = 1,
                                .nics_per_adapter = 1,
                                .seed = seed,
                                .host_chips = 1,
                                .is_bare = true};
    const struct network *network = build_network(arena, wiring, &edge, err);
    if (!network)
        return NULL;
    wiring->inner_nodes = wiring->fabric.nodes;
    struct dimension inner = {.coordinate = {1, 1},
                              .rate_Bps = link.rate_Bps,
                              .latency_s = 2 * s_from_ps(link.latency_ps)};
    network_add_dimensions(network, wiring, inner, link.rate_Bps, true);
    if (network->levels[0].size > 1)
        wiring->dimensions[0].kind = DIMENSION_SWITCH;
    return wiring;
}
