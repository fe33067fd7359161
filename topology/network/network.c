#include "topology/network/network.h"

#include <math.h>

void network_begin(struct network *network, struct wiring *wiring, const struct network_edge *edge,
                   const struct network_ops *ops) {
    *network = (struct network){ops, wiring, *edge, .first_switch = wiring->fabric.nodes,
                                .first_cable = wiring->cables};
    network->edge.planes = max_u32(edge->planes, 1);
    wiring->network = network;
}

struct cable_type network_edge_cable(const struct network_edge *edge) {
    return edge->is_bare ? edge->system->link : edge->system->nic;
}

struct cable_type network_trunk_cable(const struct network_edge *edge) {
    struct cable_type cable = network_edge_cable(edge);
    if (!edge->is_bare)
        cable.latency_s = edge->system->network.latency_s;
    return cable;
}

struct network_parts network_count_parts(const struct network *network) {
    const struct wiring *wiring = network->wiring;
    const struct network_edge *edge = &network->edge;
    uint64_t adapters =
        min_u32(network->first_switch - edge->first_adapter, edge->hosts * edge->adapters);
    struct network_parts parts = {.cables = adapters * edge->nics_per_adapter + wiring->cables -
                                            network->first_cable};
    for (uint32_t type = 0; type < wiring->device_type_count; type++)
        if (wiring->first_node[type] >= network->first_switch)
            parts.switches += wiring->device_types[type].count;
    parts.transceivers = 2 * (parts.cables - network->copper_cables);
    parts.switch_ports = 2 * parts.cables - adapters * edge->nics_per_adapter;
    return parts;
}

struct link_spec network_link_to_adapter(const struct network *network, uint32_t host,
                                         uint32_t adapter) {
    const struct network_edge *edge = &network->edge;
    struct cable_type cable = network_edge_cable(edge);
    struct link_spec link = link_of_cables(&cable, edge->nics_per_adapter);
    link.to = edge->first_adapter + host * edge->adapters + adapter;
    return link.to < network->first_switch ? link : (struct link_spec){.to = NO_NODE};
}

uint32_t network_wire_count(const struct network *network, uint32_t node, uint32_t port) {
    uint32_t to = network->ops->link(network, node, port).to;
    if (to < network->first_switch)
        return network->edge.nics_per_adapter;
    return to == NO_NODE ? 0 : network->ops->wire_count(network, node, port);
}

struct wire network_wire(const struct network *network, uint32_t node, uint32_t port,
                         uint32_t index) {
    const struct wiring *wiring = network->wiring;
    uint32_t to = network->ops->link(network, node, port).to;
    if (to >= network->first_switch)
        return network->ops->wire(network, node, port, index);
    uint32_t port_back = wiring->fabric.ops->port_count(&wiring->fabric, to) - 1;
    return wire_reversed(wiring->ops->wire(wiring, to, port_back, index));
}

/* Each type of switch spreads evenly, so a switch tends to be held with the hosts below it. */
uint32_t network_owner(const struct network *network, uint32_t node, uint32_t ranks) {
    const uint32_t *first = &network->wiring->first_node[wiring_type_of(network->wiring, node)];
    return (uint32_t)((uint64_t)(node - first[0]) * ranks / (first[1] - first[0]));
}

void network_add_dimensions(const struct network *network, struct wiring *wiring,
                            struct dimension inner, double nic_Bps, bool hosts_are_alike) {
    struct dimension dimension = inner;
    dimension.kind = DIMENSION_NETWORK;
    for (uint32_t i = 0; i < network->level_count; i++) {
        const struct network_level *level = &network->levels[i];
        nic_Bps /= level->oversubscription;
        dimension.name = level->name;
        dimension.coordinate =
            (struct coordinate){coordinate_end(dimension.coordinate), level->size};
        dimension.rate_Bps = fmin(dimension.rate_Bps, nic_Bps);
        dimension.latency_s += level->added_latency_s;
        wiring_add_dimension(wiring, dimension);
        if (hosts_are_alike && level->is_symmetric)
            wiring_add_symmetry(wiring, dimension.coordinate, level->only_as_a_whole);
    }
}
