/* build.c - from a file's list of cables to a checked graph, for the endpoints that a machine has.
 */
#include "topology/graph/graph.h"

#include "base/units.h"

#include <stdlib.h>

struct cabling_builder {
    struct graph *graph;
    struct arena scratch;
    uint32_t first_vertex[MAX_SWITCH_KINDS + 2]; /* by kind, before any merge */
    const struct listed_cable **nic_cables;      /* by NIC of the file */
};

static const char *name_of(struct cabling_builder *builder, struct cabled_device device) {
    return cabling_name(&builder->scratch, builder->graph->cabling, device);
}

/* Of an adapter, its first NIC. */
static struct cabled_device device_of_endpoint(const struct graph *graph, uint32_t endpoint) {
    const struct network_edge *edge = &graph->network.edge;
    if (edge->is_bare)
        return (struct cabled_device){ENDPOINT_KIND, endpoint};
    return (struct cabled_device){ENDPOINT_KIND,
                                  endpoint / edge->adapters * edge->system->nic_count +
                                      endpoint % edge->adapters * edge->nics_per_adapter};
}

/* NO_NODE for a chip or a NIC that the machine leaves out. */
static uint32_t vertex_of(const struct cabling_builder *builder, struct cabled_device device) {
    const struct network_edge *edge = &builder->graph->network.edge;
    if (device.kind != ENDPOINT_KIND)
        return builder->first_vertex[device.kind] + device.index;
    uint32_t vertex = device.index;
    if (!edge->is_bare) {
        uint32_t adapter = device.index % edge->system->nic_count / edge->nics_per_adapter;
        vertex = adapter < edge->adapters
                     ? device.index / edge->system->nic_count * edge->adapters + adapter
                     : NO_NODE;
    }
    return vertex < builder->graph->endpoints ? vertex : NO_NODE;
}

static bool is_at_endpoint(const struct listed_cable *cable) {
    return cable->ends[0].kind == ENDPOINT_KIND || cable->ends[1].kind == ENDPOINT_KIND;
}

static bool check_nic_cable(struct cabling_builder *builder, const struct listed_cable *cable,
                            struct error *err) {
    const struct cabling *cabling = builder->graph->cabling;
    uint32_t per_node = builder->graph->network.edge.system->nic_count;
    struct cabled_device nic = cable->ends[cable->ends[0].kind != ENDPOINT_KIND];
    if (cable->ends[0].kind == cable->ends[1].kind)
        return FAIL_INPUT(err, "this link joins two NICs; put a switch between them");
    if (nic.index / per_node >= cabling->nodes)
        return FAIL_INPUT(
            err, "unknown device 'nic%u'; with nic.count at %u, the %u nodes have nic0 to nic%u",
            nic.index, per_node, cabling->nodes, cabling->nodes * per_node - 1);
    const struct listed_cable *earlier = builder->nic_cables[nic.index];
    if (earlier || cable->count > 1)
        return FAIL_INPUT(
            err,
            "%s has a cable already, on line %u; a NIC has one, so count each port in nic.count",
            name_of(builder, nic), (earlier ? earlier : cable)->line);
    builder->nic_cables[nic.index] = cable;
    return true;
}

static bool check_nics(struct cabling_builder *builder, struct error *err) {
    const struct cabling *cabling = builder->graph->cabling;
    const struct network_edge *edge = &builder->graph->network.edge;
    uint64_t nics = (uint64_t)cabling->nodes * edge->system->nic_count;
    if (nics > MAX_GRAPH_ENDPOINTS)
        return FAIL_INPUT(err, "%s:%u: a graph has at most %s NICs", cabling->file, cabling->line,
                          format_count(MAX_GRAPH_ENDPOINTS).text);
    if (edge->hosts > cabling->nodes)
        return FAIL_INPUT(
            err, "that takes %u nodes, and the graph has %u; set node.even_chips=0 to fill them",
            edge->hosts, cabling->nodes);
    builder->nic_cables = arena_allocate(&builder->scratch, nics, sizeof(struct listed_cable *));
    for (const struct listed_cable *cable = cabling->cables;
         cable < cabling->cables + cabling->cable_count; cable++)
        if (is_at_endpoint(cable) && !check_nic_cable(builder, cable, err))
            return FAIL_WITHIN(err, "%s:%u", cabling->file, cable->line);
    for (uint32_t nic = 0; nic < nics; nic++)
        if (!builder->nic_cables[nic])
            return FAIL_INPUT(err,
                              "%s:%u: nic%u has no cable; add its link, or set nic.count (now %u) "
                              "to the NICs that each node has",
                              cabling->file, cabling->line, nic, edge->system->nic_count);
    return true;
}

static void add_cables(struct cabling_builder *builder, bool at_endpoints) {
    struct graph *graph = builder->graph;
    const struct cabling *cabling = graph->cabling;
    struct cable_type usual = at_endpoints ? network_edge_cable(&graph->network.edge)
                                           : network_trunk_cable(&graph->network.edge);
    for (const struct listed_cable *listed = cabling->cables;
         listed < cabling->cables + cabling->cable_count; listed++) {
        struct graph_cable cable = {.type = usual, .line = listed->line};
        for (int end = 0; end < 2; end++) {
            cable.ends[end] = listed->ends[end];
            cable.vertices[end] = vertex_of(builder, listed->ends[end]);
        }
        if (is_at_endpoint(listed) != at_endpoints || cable.vertices[0] == NO_NODE ||
            cable.vertices[1] == NO_NODE)
            continue;
        if (listed->bandwidth_Bps > 0)
            cable.type.bandwidth_Bps = listed->bandwidth_Bps;
        if (listed->latency_s >= 0)
            cable.type.latency_s = listed->latency_s;
        for (uint32_t i = 0; i < listed->count; i++)
            graph->cables[graph->cable_count++] = cable;
    }
}

static bool connect_vertices(struct cabling_builder *builder, struct arena *arena,
                             struct error *err) {
    struct graph *graph = builder->graph;
    const struct cabling *cabling = graph->cabling;
    uint64_t cables = 0;
    for (size_t i = 0; i < cabling->cable_count; i++)
        if ((cables += cabling->cables[i].count) > MAX_GRAPH_CABLES)
            return FAIL_INPUT(err, "%s:%u: a graph has at most %s cables", cabling->file,
                              cabling->cables[i].line, format_count(MAX_GRAPH_CABLES).text);
    builder->first_vertex[1] = graph->endpoints;
    for (uint32_t kind = 1; kind < cabling->kind_count; kind++)
        builder->first_vertex[kind + 1] = builder->first_vertex[kind] + cabling->kinds[kind].count;
    graph->vertices = builder->first_vertex[cabling->kind_count];
    graph->cables = arena_allocate(arena, cables, sizeof *graph->cables);
    graph->ports = arena_allocate(arena, 2 * cables, sizeof *graph->ports);
    graph->port_cables = arena_allocate(arena, 2 * cables, sizeof *graph->port_cables);
    graph->first_port = arena_allocate(arena, graph->vertices + 1, sizeof *graph->first_port);
    graph->heights = arena_allocate(arena, graph->vertices, sizeof *graph->heights);
    add_cables(builder, true);
    graph->edge_cables = graph->cable_count;
    add_cables(builder, false);
    graph_make_ports(graph);
    return true;
}

/* The NICs of an adapter are one link. */
static bool check_adapters(struct cabling_builder *builder, struct error *err) {
    const struct graph *graph = builder->graph;
    for (uint32_t adapter = 0; adapter < graph->endpoints; adapter++) {
        const struct graph_port *port = graph_ports(graph, adapter);
        const struct graph_cable *first = graph_port_cable(graph, port, 0);
        bool alike = graph_port_count(graph, adapter) == 1;
        for (uint32_t i = 1; i < port->cables; i++) {
            const struct cable_type *type = &graph_port_cable(graph, port, i)->type;
            alike &= type->bandwidth_Bps == first->type.bandwidth_Bps &&
                     type->latency_s == first->type.latency_s;
        }
        if (!alike)
            return FAIL_INPUT(err,
                              "%s:%u: %s serves the same GPU as the next NIC, so both need like "
                              "cables to one switch; otherwise list the GPUs as `chips`",
                              graph->cabling->file, first->line,
                              name_of(builder, device_of_endpoint(graph, adapter)));
    }
    return true;
}

/* Among planes, only the adapters in the same place of their hosts need to reach each other. Those
 * that are cut off are the ones outside the largest part. */
static bool check_part(struct cabling_builder *builder, uint32_t *sets, uint32_t *members,
                       uint32_t first, uint32_t step, struct error *err) {
    const struct graph *graph = builder->graph;
    uint32_t reference = first, lost = NO_NODE, lost_count = 0;
    for (uint32_t endpoint = first; endpoint < graph->endpoints; endpoint += step)
        if (++members[sets_find(sets, endpoint)] > members[sets_find(sets, reference)])
            reference = endpoint;
    reference = sets_find(sets, reference);
    for (uint32_t endpoint = first; endpoint < graph->endpoints; endpoint += step)
        if (sets_find(sets, endpoint) != reference && !lost_count++)
            lost = endpoint;
    if (!lost_count)
        return true;
    const struct cabling *cabling = graph->cabling;
    bool has_cable = graph_port_count(graph, lost) > 0;
    error_set(err, ERROR_INPUT, "%s:%u: the graph is disconnected: %s has no %s %s", cabling->file,
              has_cable ? graph_port_cable(graph, graph_ports(graph, lost), 0)->line
                        : cabling->line,
              name_of(builder, device_of_endpoint(graph, lost)),
              has_cable ? "path to" : "cable, and so no path to",
              name_of(builder, device_of_endpoint(graph, reference)));
    if (lost_count > 1)
        error_append(err, ", and %s more cannot reach it", format_count(lost_count - 1).text);
    error_append(err, "; add the links that join them, or leave one part out");
    return false;
}

static bool check_connected(struct cabling_builder *builder, struct error *err) {
    const struct graph *graph = builder->graph;
    uint32_t *sets = sets_new(graph->vertices),
             *members = allocate(graph->vertices, sizeof *members);
    for (uint32_t i = 0; i < graph->cable_count; i++)
        sets_join(sets, graph->cables[i].vertices[0], graph->cables[i].vertices[1]);
    uint32_t step = graph->network.edge.planes > 1 ? graph->network.edge.adapters : 1;
    bool ok = true;
    for (uint32_t first = 0; ok && first < step; first++)
        ok = check_part(builder, sets, members, first, step, err);
    free(sets);
    free(members);
    return ok;
}

/* Give each kind's switches to the wiring, and turn `merged` into each one's new vertex. */
static void add_switches(struct cabling_builder *builder, struct arena *arena,
                         struct wiring *wiring, uint32_t *merged) {
    struct graph *graph = builder->graph;
    graph->vertices = graph->endpoints;
    for (uint32_t kind = 1; kind < graph->cabling->kind_count; kind++) {
        const struct cabled_kind *listed = &graph->cabling->kinds[kind];
        uint32_t *node_of = arena_allocate(arena, listed->count, sizeof *node_of);
        uint32_t *first_of = arena_allocate(arena, listed->count, sizeof *first_of), nodes = 0;
        for (uint32_t i = 0, first = builder->first_vertex[kind]; i < listed->count; i++) {
            uint32_t twin = merged[first + i] - first;
            node_of[i] = twin == i ? nodes++ : node_of[twin];
            first_of[node_of[i]] = twin;
            merged[first + i] = graph->vertices + node_of[i];
        }
        graph->vertices += nodes;
        wiring_add_devices(wiring, listed->name, nodes, 1);
        wiring->device_types[wiring->device_type_count - 1] =
            (struct device_type){listed->name, listed->count, 1, node_of, first_of};
    }
}

static void settle_vertices(struct cabling_builder *builder, struct arena *arena,
                            struct wiring *wiring) {
    struct graph *graph = builder->graph;
    const struct cabling *cabling = graph->cabling;
    uint32_t *merged = sets_new(graph->vertices);
    uint8_t *kinds = arena_allocate(&builder->scratch, graph->vertices, 1);
    for (uint32_t vertex = 0, kind = 0; vertex < graph->vertices; kinds[vertex++] = (uint8_t)kind)
        kind += vertex == builder->first_vertex[kind + 1];
    if (!graph->hashed)
        graph_merge_switches(graph, kinds, merged);
    if (graph->network.edge.hosts <
        cabling->nodes + cabling->kinds[ENDPOINT_KIND].count * graph->network.edge.is_bare)
        graph_prune(graph);
    add_switches(builder, arena, wiring, merged);
    for (uint32_t i = 0; i < graph->cable_count; i++) {
        struct graph_cable *cable = &graph->cables[i];
        for (int end = 0; end < 2; end++)
            cable->vertices[end] = merged[cable->vertices[end]];
        bool is_own = graph->network.edge.is_bare || i >= graph->edge_cables;
        wiring_add_cables(wiring, is_own, link_latency_ps(cable->type.latency_s));
    }
    free(merged);
    graph_make_ports(graph);
    graph->endpoints_are_leaves = true;
    for (uint32_t endpoint = 0; endpoint < graph->endpoints; endpoint++)
        graph->endpoints_are_leaves &= graph_port_count(graph, endpoint) == 1 &&
                                       graph_neighbour(graph, endpoint, 0) >= graph->endpoints;
}

struct graph *graph_from_cabling(struct arena *arena, struct wiring *wiring,
                                 const struct network_edge *edge, const struct network_ops *ops,
                                 struct error *err) {
    struct graph *graph = arena_allocate(arena, 1, sizeof *graph);
    *graph = (struct graph){.cabling = edge->system->graph,
                            .endpoints = wiring->fabric.nodes - edge->first_adapter,
                            .first_type = wiring->device_type_count,
                            .hashed = edge->system->network.multipath == MULTIPATH_ECMP};
    network_begin(&graph->network, wiring, edge, ops);
    graph->network.rails_are_alike = !edge->adapters;
    if (!edge->adapters)
        return graph;
    struct cabling_builder builder = {graph};
    bool ok = (edge->is_bare || check_nics(&builder, err)) &&
              connect_vertices(&builder, arena, err) &&
              (edge->is_bare || check_adapters(&builder, err)) && check_connected(&builder, err);
    if (ok) {
        settle_vertices(&builder, arena, wiring);
        graph_prepare_paths(graph, arena);
    }
    arena_free(&builder.scratch);
    return ok ? graph : NULL;
}

static struct device device_of(const struct graph *graph, struct cabled_device device) {
    return (struct device){device.kind == ENDPOINT_KIND ? CHIP_DEVICE
                                                        : graph->first_type + device.kind - 1,
                           device.index};
}

/* A cable's tier is the later kind of its two ends. */
struct wire graph_wire(const struct graph *graph, uint32_t vertex, uint32_t port, uint32_t index) {
    const struct network *network = &graph->network;
    const struct graph_cable *cable =
        graph_port_cable(graph, &graph_ports(graph, vertex)[port], index);
    uint64_t number = (uint64_t)(cable - graph->cables);
    uint32_t kind = max_u32(cable->ends[0].kind, cable->ends[1].kind);
    struct wire wire = {.id = 2 * (network->edge.is_bare
                                       ? number
                                       : network->first_cable + number - graph->edge_cables),
                        .src = device_of(graph, cable->ends[0]),
                        .dst = device_of(graph, cable->ends[1]),
                        .kind = network->edge.is_bare ? network->edge.system->link_kind : "network",
                        .tier = graph->cabling->kinds[kind].name,
                        .bandwidth_Bps = cable->type.bandwidth_Bps};
    return cable->vertices[0] == vertex ? wire : wire_reversed(wire);
}
