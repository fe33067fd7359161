/* chips.c - a graph as a whole machine. Chips forward traffic, as those of a torus do.
 *
 * Placement and collectives see the first shape that fits: a lattice; the levels of switches that
 * every chip has one link to; islands of chips on a fast switch; or one dimension of all chips. */
#include "topology/graph/graph.h"
#include "topology/graph/graphs.h"

#include <math.h>

static uint32_t port_count(const struct fabric *fabric, uint32_t node) {
    return graph_port_count(graph_in(fabric), node);
}

static struct link_spec link_at(const struct fabric *fabric, uint32_t node, uint32_t port) {
    return graph_ports(graph_in(fabric), node)[port].link;
}

static uint32_t routes(const struct fabric *fabric, uint32_t src, uint32_t dst, uint32_t rotation,
                       uint32_t flow, uint64_t found[MAX_ROUTES]) {
    uint32_t count = graph_route_count(graph_in(fabric), src, dst);
    uint64_t route = graph_route(graph_in(fabric), src, dst, rotation, flow);
    for (uint32_t i = 0; i < count; i++)
        found[i] = graph_route_variant(route, i, count);
    return count;
}

static uint32_t next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                          uint64_t *route) {
    return graph_next_port(graph_in(fabric), node, dst, route);
}

static uint32_t owner(const struct fabric *fabric, uint32_t node, uint32_t ranks) {
    return network_owner(&graph_in(fabric)->network, node, ranks);
}

static uint32_t fold_node(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node) {
    return graph_fold_node(&graph_in(fabric)->network, folded, node);
}

static uint32_t fold_port(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node, uint32_t port) {
    return graph_fold_port(&graph_in(fabric)->network, folded, node, port);
}

static uint32_t wire_count(const struct wiring *wiring, uint32_t node, uint32_t port) {
    return graph_ports(graph_in(wiring), node)[port].cables;
}

static struct wire wire_at(const struct wiring *wiring, uint32_t node, uint32_t port,
                           uint32_t index) {
    return graph_wire(graph_in(wiring), node, port, index);
}

static uint32_t diameter(const struct wiring *wiring) {
    return graph_diameter(graph_in(wiring));
}

static double bisection_Bps(const struct wiring *wiring) {
    return graph_cut_Bps(graph_in(wiring), wiring->fabric.chips / 2);
}

/* Of the best-cabled chip. */
static double widest_chip_Bps(const struct graph *graph) {
    double widest_Bps = 0;
    for (uint32_t chip = 0; chip < graph->endpoints; chip++) {
        double rate_Bps = 0;
        for (uint32_t port = 0; port < graph_port_count(graph, chip); port++)
            rate_Bps += graph_ports(graph, chip)[port].link.rate_Bps;
        widest_Bps = fmax(widest_Bps, rate_Bps);
    }
    return widest_Bps;
}

static double latency_to_chip_s(const struct graph *graph, uint32_t dst) {
    double latency_s = 0;
    uint64_t route = 0;
    for (uint32_t vertex = 0; vertex != dst;) {
        struct link_spec link =
            graph_ports(graph, vertex)[graph_next_port(graph, vertex, dst, &route)].link;
        latency_s += s_from_ps(link.latency_ps);
        vertex = link.to;
    }
    return latency_s;
}

static struct link_spec widest_link(const struct graph *graph, uint32_t chip) {
    struct link_spec widest = {0};
    for (uint32_t port = 0; port < graph_port_count(graph, chip); port++)
        if (graph_ports(graph, chip)[port].link.rate_Bps > widest.rate_Bps)
            widest = graph_ports(graph, chip)[port].link;
    return widest;
}

/* The chips of each run whose widest links meet at a switch of their own; 1 if there are none. */
static uint32_t island_chips(const struct graph *graph) {
    uint32_t size = graph_port_count(graph, widest_link(graph, 0).to);
    for (uint32_t chip = 0; chip < graph->endpoints; chip++) {
        uint32_t hub = widest_link(graph, chip).to;
        if (hub < graph->endpoints || graph_port_count(graph, hub) != size ||
            graph_neighbour(graph, hub, chip % size) != chip)
            return 1;
    }
    return graph->endpoints % size ? 1 : size;
}

static void add_plain_dimensions(const struct graph *graph, struct wiring *wiring) {
    uint32_t island = island_chips(graph);
    double all_Bps = widest_chip_Bps(graph),
           inside_Bps = island > 1 ? widest_link(graph, 0).rate_Bps : 0;
    wiring_add_dimension(
        wiring,
        (struct dimension){
            "chip", {1, island}, DIMENSION_SWITCH, inside_Bps, latency_to_chip_s(graph, 1)});
    wiring_add_dimension(
        wiring, (struct dimension){island > 1 ? "node" : "chip",
                                   {island, graph->endpoints / island},
                                   island > 1 ? DIMENSION_NETWORK : DIMENSION_DIRECT,
                                   all_Bps - inside_Bps,
                                   latency_to_chip_s(graph, max_u32(graph->endpoints / 2, 1))});
}

static void add_levels(struct graph *graph, struct arena *arena, struct wiring *wiring) {
    graph_find_levels(graph, arena);
    struct dimension inner = {.coordinate = {1, 1},
                              .rate_Bps = widest_chip_Bps(graph),
                              .latency_s = 2 * s_from_ps(graph->ports->link.latency_ps)};
    network_add_dimensions(&graph->network, wiring, inner, inner.rate_Bps, true);
    wiring->dimensions[0].kind = DIMENSION_SWITCH;
}

struct wiring *graph_wire_chips(struct arena *arena, const struct system *system, uint32_t chips,
                                uint64_t seed, struct error *err) {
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
    /* It has no NICs: the cables of its chips are the graph's own. */
    struct network_edge edge = {.system = system,
                                .hosts = chips,
                                .adapters = 1,
                                .rails = 1,
                                .seed = seed,
                                .host_chips = 1,
                                .is_bare = true};
    struct graph *graph = graph_from_cabling(arena, wiring, &edge, NULL, err);
    if (!graph)
        return NULL;
    graph->network.copper_cables = graph->edge_cables;
    wiring->inner_nodes = wiring->fabric.nodes;
    if (!graph->cable_count)
        wiring_add_cables(wiring, 0, link_latency_ps(system->link.latency_s));
    if (chips == 1 || lattice_adopt(graph, arena, wiring))
        return wiring;
    if (graph->endpoints_are_leaves)
        add_levels(graph, arena, wiring);
    else
        add_plain_dimensions(graph, wiring);
    return wiring;
}
