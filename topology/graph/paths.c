/* paths.c - routes of fewest links, from one breadth-first search for each destination that is
 * asked for. Endpoints that are leaves share the search of their switch, and are left out of it.
 *
 * A route's word is a fraction, 0 in a tree. Where several ports lead nearer, it picks one in
 * proportion to their rates, and what is left of it is scaled up for the next choice. With ECMP it
 * is a hash, and all ports weigh the same. */
#include "topology/graph/graph.h"

#include "base/hash.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#define FRACTION_MASK (ROUTE_DETOUR - 1)

/* Steps that spread any run of multiples evenly: the fractions of the roots of 5, 2, 3 and 7. */
#define SRC_STEP UINT64_C(0x3c6ef372fe94f82b)
#define DST_STEP UINT64_C(0x6a09e667f3bcc908)
#define FLOW_STEP UINT64_C(0xbb67ae8584caa73b)
#define ROTATION_STEP UINT64_C(0xa54ff53a5f1d36f1)

enum {
    FRACTION_BITS = 63,
    CACHE_BYTES = 256 << 20,
    MAX_PIECES = 8, /* of a message that is spread over its routes */
};

/* How to leave a vertex for one destination. */
struct way_out {
    uint32_t first_port;
    uint32_t distance; /* + 1, so that 0 is unseen */
    uint16_t ports;    /* like ones in a row; 0 if they must be looked for */
    uint8_t routes;    /* from here, up to MAX_PIECES */
};

struct path_table {
    struct way_out *ways; /* by vertex, from `first_vertex` */
    uint32_t target;
};

struct path_tables {
    uint32_t first_vertex, vertices, slots;
    uint32_t *queue;
    uint32_t *port_at_switch; /* by endpoint, where those are leaves */
    struct path_table *tables;
};

static void release_tables(void *object) {
    struct path_tables *paths = object;
    for (uint32_t slot = 0; slot < paths->slots; slot++)
        free(paths->tables[slot].ways);
}

void graph_prepare_paths(struct graph *graph, struct arena *arena) {
    struct path_tables *paths = graph->paths = arena_allocate(arena, 1, sizeof *paths);
    paths->first_vertex = graph->endpoints_are_leaves ? graph->endpoints : 0;
    paths->vertices = graph->vertices - paths->first_vertex;
    paths->slots = min_u32(paths->vertices,
                           (uint32_t)(CACHE_BYTES / sizeof(struct way_out) / paths->vertices)) |
                   1;
    paths->queue = arena_allocate(arena, paths->vertices, sizeof *paths->queue);
    paths->tables = arena_allocate(arena, paths->slots, sizeof *paths->tables);
    paths->port_at_switch = arena_allocate(arena, paths->first_vertex, sizeof(uint32_t));
    arena_adopt(arena, paths, release_tables);
    for (uint32_t vertex = paths->first_vertex; vertex < graph->vertices; vertex++)
        for (uint32_t port = 0; port < graph_port_count(graph, vertex); port++)
            if (graph_neighbour(graph, vertex, port) < paths->first_vertex)
                paths->port_at_switch[graph_neighbour(graph, vertex, port)] = port;
}

static double port_weight(const struct graph *graph, const struct graph_port *port) {
    return graph->hashed ? port->cables : port->link.rate_Bps;
}

static void visit(const struct graph *graph, struct way_out *ways, uint32_t vertex,
                  uint32_t *queued) {
    struct path_tables *paths = graph->paths;
    struct way_out *way = &ways[vertex - paths->first_vertex];
    const struct graph_port *ports = graph_ports(graph, vertex);
    uint32_t nearer = 0, routes = 0;
    bool in_a_row = true;
    for (uint32_t port = 0, count = graph_port_count(graph, vertex); port < count; port++) {
        if (ports[port].link.to < paths->first_vertex)
            continue;
        struct way_out *next = &ways[ports[port].link.to - paths->first_vertex];
        if (!next->distance) {
            next->distance = way->distance + 1;
            paths->queue[(*queued)++] = ports[port].link.to;
        } else if (next->distance < way->distance) {
            way->first_port = nearer ? way->first_port : port;
            in_a_row &= port == way->first_port + nearer++ &&
                        ports[port].link.rate_Bps == ports[way->first_port].link.rate_Bps;
            routes += next->routes;
        }
    }
    way->ports = in_a_row && nearer <= UINT16_MAX ? (uint16_t)nearer : 0;
    way->routes = (uint8_t)min_u32(max_u32(routes, 1), MAX_PIECES);
}

static uint32_t searched_vertex(const struct graph *graph, uint32_t endpoint) {
    return graph->endpoints_are_leaves ? graph_neighbour(graph, endpoint, 0) : endpoint;
}

static const struct way_out *ways_to(const struct graph *graph, uint32_t target) {
    struct path_tables *paths = graph->paths;
    assert(paths->slots > 0);
    struct path_table *table =
        &paths->tables[wrap_below(target - paths->first_vertex, paths->slots)];
    if (table->ways && table->target == target)
        return table->ways;
    free(table->ways);
    *table = (struct path_table){allocate(paths->vertices, sizeof *table->ways), target};
    table->ways[target - paths->first_vertex].distance = 1;
    paths->queue[0] = target;
    for (uint32_t i = 0, queued = 1; i < queued; i++)
        visit(graph, table->ways, paths->queue[i], &queued);
    return table->ways;
}

uint32_t graph_route_count(const struct graph *graph, uint32_t src, uint32_t dst) {
    if (graph->tree || graph->hashed)
        return 1;
    return ways_to(graph, searched_vertex(
                              graph, dst))[searched_vertex(graph, src) - graph->paths->first_vertex]
        .routes;
}

uint64_t graph_route(const struct graph *graph, uint32_t src, uint32_t dst, uint32_t rotation,
                     uint32_t flow) {
    if (graph->tree || !graph->paths)
        return 0;
    if (!graph->hashed)
        return (src * SRC_STEP + dst * DST_STEP + flow * FLOW_STEP + rotation * ROTATION_STEP) >> 1;
    return hash_add(hash_add(hash_add(hash_add(graph->network.edge.seed, src), dst), flow),
                    rotation) &
           FRACTION_MASK;
}

uint64_t graph_route_variant(uint64_t route, uint32_t index, uint32_t count) {
    return (route + index * (FRACTION_MASK / count)) & FRACTION_MASK;
}

/* Its weight in the choice, or 0. */
static double weight_if_nearer(const struct graph *graph, const struct way_out *ways,
                               uint32_t distance, const struct graph_port *port, double least_Bps) {
    uint32_t first = graph->paths->first_vertex;
    bool is_nearer = port->link.to >= first && ways[port->link.to - first].distance < distance;
    return is_nearer && port->link.rate_Bps >= least_Bps ? port_weight(graph, port) : 0;
}

/* A chip shuns a link of less than half the rate of another as near, as a GPU does its NIC where
 * NVLink will do. */
static uint32_t weigh_ports(const struct graph *graph, const struct way_out *ways, uint32_t vertex,
                            uint64_t *route) {
    const struct way_out *way = &ways[vertex - graph->paths->first_vertex];
    const struct graph_port *ports = graph_ports(graph, vertex);
    uint32_t count = graph_port_count(graph, vertex), chosen = way->first_port;
    double least_Bps = 0, total = 0;
    for (uint32_t port = way->first_port; vertex < graph->endpoints && port < count; port++)
        if (weight_if_nearer(graph, ways, way->distance, &ports[port], 0) > 0)
            least_Bps = fmax(least_Bps, ports[port].link.rate_Bps / 2);
    for (uint32_t port = way->first_port; port < count; port++)
        total += weight_if_nearer(graph, ways, way->distance, &ports[port], least_Bps);
    double left = (double)*route * 0x1p-63 * total, within = 0;
    for (uint32_t port = way->first_port; port < count && left >= 0; port++) {
        double weight = weight_if_nearer(graph, ways, way->distance, &ports[port], least_Bps);
        if (weight > 0) {
            chosen = port;
            within = left / weight;
            left -= weight;
        }
    }
    *route = (uint64_t)(fmin(within, 1) * 0x1p63) & FRACTION_MASK;
    return chosen;
}

uint32_t graph_next_port(const struct graph *graph, uint32_t vertex, uint32_t dst,
                         uint64_t *route) {
    const struct path_tables *paths = graph->paths;
    if (vertex < paths->first_vertex)
        return 0;
    uint32_t target = searched_vertex(graph, dst);
    if (vertex == target)
        return paths->port_at_switch[dst];
    const struct way_out *ways = ways_to(graph, target), *way = &ways[vertex - paths->first_vertex];
    if (!way->ports)
        return weigh_ports(graph, ways, vertex, route);
    uint128 scaled = (uint128)*route * way->ports;
    *route = (uint64_t)scaled & FRACTION_MASK;
    return way->first_port + (uint32_t)(scaled >> FRACTION_BITS);
}

uint32_t graph_diameter(const struct graph *graph) {
    const struct path_tables *paths = graph->paths;
    uint32_t height = graph->endpoints_are_leaves, farthest = 1;
    for (uint32_t target = paths->first_vertex; target < graph->vertices; target++) {
        const struct way_out *ways =
            graph->heights[target] == height ? ways_to(graph, target) : NULL;
        for (uint32_t i = 0; ways && i < paths->vertices; i++)
            if (graph->heights[paths->first_vertex + i] == height)
                farthest = max_u32(farthest, ways[i].distance);
    }
    return graph->endpoints > 1 ? farthest - 1 + 2 * height : 0;
}
