/* nodes.c - a graph as the network of GPU nodes. */
#include "topology/graph/graph.h"
#include "topology/graph/graphs.h"

#include <math.h>
#include <stdlib.h>

static uint32_t vertex_of(const struct network *network, uint32_t node) {
    return node - network->edge.first_adapter;
}

static const struct graph_port *adapter_port(const struct network *network, uint32_t host,
                                             uint32_t adapter) {
    return graph_ports(graph_of(network), host * network->edge.adapters + adapter);
}

static uint32_t switch_of(const struct network *network, uint32_t host, uint32_t adapter) {
    return network->edge.first_adapter + adapter_port(network, host, adapter)->link.to;
}

static const struct cable_type *adapter_cable(const struct network *network, uint32_t host,
                                              uint32_t adapter) {
    return &graph_port_cable(graph_of(network), adapter_port(network, host, adapter), 0)->type;
}

static uint32_t port_count(const struct network *network, uint32_t node) {
    return graph_port_count(graph_of(network), vertex_of(network, node));
}

static struct link_spec link_at(const struct network *network, uint32_t node, uint32_t port) {
    struct link_spec link = graph_ports(graph_of(network), vertex_of(network, node))[port].link;
    link.to += network->edge.first_adapter;
    return link;
}

static uint64_t route_of(const struct network *network, uint32_t src, uint32_t dst,
                         uint32_t rotation, uint32_t flow) {
    return graph_route(graph_of(network), src, dst, rotation, flow);
}

static uint32_t next_port(const struct network *network, uint32_t node, uint32_t host,
                          uint32_t adapter, uint64_t *route) {
    return graph_next_port(graph_of(network), vertex_of(network, node),
                           host * network->edge.adapters + adapter, route);
}

static uint32_t wire_count(const struct network *network, uint32_t node, uint32_t port) {
    return graph_ports(graph_of(network), vertex_of(network, node))[port].cables;
}

static struct wire wire_at(const struct network *network, uint32_t node, uint32_t port,
                           uint32_t index) {
    return graph_wire(graph_of(network), vertex_of(network, node), port, index);
}

static uint32_t diameter(const struct network *network) {
    return network->edge.adapters ? graph_diameter(graph_of(network)) - 2 : 0;
}

static double oversubscription(const struct network *network) {
    const struct network_edge *edge = &network->edge;
    uint32_t half = edge->hosts / 2 * edge->adapters;
    uint32_t nics = min_u32(half, graph_of(network)->endpoints - half) * edge->nics_per_adapter;
    return nics * edge->system->nic.bandwidth_Bps / graph_cut_Bps(graph_of(network), half);
}

const struct network *graph_network_build(struct arena *arena, struct wiring *wiring,
                                          const struct network_edge *edge, struct error *err) {
    static const struct network_ops ops = {
        switch_of,        port_count,      link_at,         route_of,
        next_port,        wire_count,      wire_at,         diameter,
        oversubscription, graph_fold_node, graph_fold_port, .adapter_cable = adapter_cable};
    struct graph *graph = graph_from_cabling(arena, wiring, edge, &ops, err);
    if (graph && edge->adapters)
        graph_find_levels(graph, arena);
    return graph ? &graph->network : NULL;
}

static uint32_t switch_number(const struct cabling *cabling, struct cabled_device device) {
    for (uint32_t kind = 1; kind < device.kind; kind++)
        device.index += cabling->kinds[kind].count;
    return device.index;
}

static uint32_t switch_count(const struct cabling *cabling) {
    return switch_number(cabling, (struct cabled_device){cabling->kind_count, 0});
}

static bool repeats_every(const uint32_t *switches, uint32_t count, uint32_t period) {
    for (uint32_t i = period; i < count; i++)
        if (switches[i] != switches[i - period])
            return false;
    return count % period == 0;
}

/* A leaf is taken to face half its ports down. The congestion of all-to-alls depends on this. */
static void limit_switch_ports(struct system *system) {
    const struct cabling *cabling = system->graph;
    uint32_t *nics = allocate(switch_count(cabling), sizeof *nics), most = 1;
    for (const struct listed_cable *cable = cabling->cables;
         cable < cabling->cables + cabling->cable_count; cable++)
        for (int end = 0; end < 2; end++)
            if (cable->ends[end].kind == ENDPOINT_KIND && cable->ends[!end].kind != ENDPOINT_KIND)
                most = max_u32(most, ++nics[switch_number(cabling, cable->ends[!end])]);
    system->network.switch_ports = min_u32(system->network.switch_ports, 2 * most);
    free(nics);
}

void graph_find_rails(struct system *system) {
    const struct cabling *cabling = system->graph;
    uint32_t adapters = max_u32(min_u32(system->nic_count, system->node.chips), 1);
    uint32_t nics_per_adapter = max_u32(system->nic_count / adapters, 1), rails = 1;
    uint32_t *switches = allocate(adapters, sizeof *switches);
    uint32_t *parts = sets_new(switch_count(cabling) + 1);
    for (size_t i = 0; i < cabling->cable_count; i++) {
        const struct cabled_device *ends = cabling->cables[i].ends;
        struct cabled_device low = ends[ends[0].kind > ends[1].kind],
                             high = ends[ends[0].kind <= ends[1].kind];
        if (low.kind != ENDPOINT_KIND)
            sets_join(parts, switch_number(cabling, low), switch_number(cabling, high));
        else if (high.kind != ENDPOINT_KIND && low.index / nics_per_adapter < adapters)
            switches[low.index / nics_per_adapter] = switch_number(cabling, high);
    }
    while (!repeats_every(switches, adapters, rails))
        rails++;
    system->network.rails = rails < adapters ? rails : 0;
    system->network.planes = 1;
    limit_switch_ports(system);
    system->network.topology = NETWORK_FAT_TREE;
    for (uint32_t rail = 1; rail < rails; rail++)
        if (sets_find(parts, switches[rail]) != sets_find(parts, switches[0]))
            system->network.topology = NETWORK_RAIL_ONLY;
    free(switches);
    free(parts);
}
