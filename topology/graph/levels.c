/* levels.c - learn the hierarchy of a graph whose endpoints are leaves, and whether it folds.
 *
 * The switches up to some height fall into connected parts: leaves, then pods. Where those parts
 * cut the hosts into equal runs, they are a level. Uneven parts give none, and are still simulated
 * as they are. A tree folds along each coordinate whose every shuffle maps it onto itself. */
#include "topology/graph/graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool find_parents(const struct graph *graph, struct tree_vertex *tree) {
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++)
        tree[vertex].parent = tree[vertex].child = NO_NODE;
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++)
        for (uint32_t port = 0;
             graph->heights[vertex] != UNREACHED && port < graph_port_count(graph, vertex);
             port++) {
            uint32_t to = graph_neighbour(graph, vertex, port);
            if (graph->heights[to] < graph->heights[vertex]) {
                tree[vertex].child = to;
                tree[to].port_at_parent = port;
            } else if (graph->heights[to] > graph->heights[vertex] &&
                       tree[vertex].parent == NO_NODE) {
                tree[vertex].parent = to;
                tree[vertex].up_port = port;
            } else {
                return false;
            }
        }
    return true;
}

/* Whether moving `vertex` to `image` moves its ancestors as earlier moves did, onto like links. */
static bool moves_alike(const struct graph *graph, uint32_t *images, uint32_t vertex,
                        uint32_t image) {
    const struct tree_vertex *tree = graph->tree;
    for (; images[vertex] == NO_NODE; vertex = tree[vertex].parent, image = tree[image].parent) {
        images[vertex] = image;
        if (tree[vertex].parent == NO_NODE || tree[image].parent == NO_NODE)
            return tree[vertex].parent == tree[image].parent;
        if (!graph_ports_are_alike(&graph_ports(graph, vertex)[tree[vertex].up_port],
                                   &graph_ports(graph, image)[tree[image].up_port]))
            return false;
    }
    return images[vertex] == image;
}

/* Of a coordinate of the endpoint's number. A turn and a swap generate all its shuffles. */
static bool is_symmetry(const struct graph *graph, struct coordinate coordinate) {
    if (!graph->tree || graph->endpoints % coordinate_end(coordinate))
        return false;
    uint32_t *images = allocate(graph->vertices, sizeof *images);
    bool alike = true;
    for (int swaps = 0; swaps < 2 && coordinate.size > 1; swaps++) {
        memset(images, UINT8_MAX, graph->vertices * sizeof *images);
        for (uint32_t endpoint = 0; alike && endpoint < graph->endpoints; endpoint++) {
            uint32_t value = coordinate_value(coordinate, endpoint);
            value = swaps ? value ^ (value < 2) : (value + 1) % coordinate.size;
            alike = moves_alike(graph, images, endpoint,
                                coordinate_with_value(coordinate, endpoint, value));
        }
    }
    free(images);
    return alike;
}

static uint32_t part_of_host(const struct graph *graph, uint32_t *parts, uint32_t host) {
    return sets_find(parts, graph_neighbour(graph, host * graph->network.edge.adapters, 0));
}

/* The hosts of each part, if those are equal runs, of which the last may be short; otherwise 0. */
static uint32_t even_run(const struct graph *graph, uint32_t *parts) {
    uint32_t hosts = graph->network.edge.hosts, run = 1;
    while (run < hosts && part_of_host(graph, parts, run) == part_of_host(graph, parts, 0))
        run++;
    bool *seen = allocate(graph->vertices, sizeof *seen), even = true;
    for (uint32_t host = 0; even && host < hosts; host++) {
        uint32_t part = part_of_host(graph, parts, host);
        even = host % run ? part == part_of_host(graph, parts, host - 1) : !seen[part];
        seen[part] = true;
    }
    free(seen);
    return even ? run : 0;
}

/* Of the first host's part: the rate of its endpoints over that of the links which leave it. */
static double taper(const struct graph *graph, uint32_t *parts) {
    uint32_t part = part_of_host(graph, parts, 0);
    double down_Bps = 0, out_Bps = 0;
    for (uint32_t vertex = graph->endpoints; vertex < graph->vertices; vertex++)
        for (uint32_t port = 0;
             sets_find(parts, vertex) == part && port < graph_port_count(graph, vertex); port++) {
            struct link_spec link = graph_ports(graph, vertex)[port].link;
            if (link.to < graph->endpoints)
                down_Bps += link.rate_Bps;
            else if (sets_find(parts, link.to) != part)
                out_Bps += link.rate_Bps;
        }
    return out_Bps > 0 ? down_Bps / out_Bps : 1;
}

/* Between the switches of the first host and another. */
static double latency_to_host_s(const struct graph *graph, uint32_t host) {
    uint32_t dst = host * graph->network.edge.adapters;
    uint64_t route = 0;
    int64_t latency_ps = 0;
    for (uint32_t vertex = graph_neighbour(graph, 0, 0);
         vertex != graph_neighbour(graph, dst, 0);) {
        struct link_spec link =
            graph_ports(graph, vertex)[graph_next_port(graph, vertex, dst, &route)].link;
        latency_ps = min_i64(latency_ps + link.latency_ps, TIME_LIMIT_PS);
        vertex = link.to;
    }
    return s_from_ps(latency_ps);
}

static void join_up_to(const struct graph *graph, uint32_t *parts, uint32_t height) {
    for (uint32_t i = graph->edge_cables; i < graph->cable_count; i++) {
        const uint32_t *ends = graph->cables[i].vertices;
        if (max_u32(graph->heights[ends[0]], graph->heights[ends[1]]) <= height)
            sets_join(parts, ends[0], ends[1]);
    }
}

static void add_levels(struct graph *graph) {
    struct network *network = &graph->network;
    const char *names[MAX_NETWORK_LEVELS] = {network->edge.is_bare ? "chip" : "node", "leaf", "pod",
                                             "zone"};
    uint32_t *parts = sets_new(graph->vertices), hosts = network->edge.hosts, below = 1;
    double taper_below = 1, taper_so_far = 1, latency_so_far_s = 0;
    for (uint32_t height = 0; below < hosts; height++) {
        join_up_to(graph, parts, height);
        uint32_t run = height < MAX_NETWORK_LEVELS - 1 ? even_run(graph, parts) : hosts;
        if (!run || (run < hosts && run % below))
            continue;
        if (run > below) {
            uint32_t size = (uint32_t)divide_up(run, below);
            double latency_s =
                fmax(latency_to_host_s(graph, run < hosts ? below : hosts - 1), latency_so_far_s);
            network_add_level(
                network,
                (struct network_level){
                    names[network->level_count], size, taper_below / taper_so_far,
                    latency_s - latency_so_far_s,
                    is_symmetry(graph, (struct coordinate){below * network->edge.adapters, size})});
            latency_so_far_s = latency_s;
            taper_so_far = taper_below;
            below = run;
        }
        taper_below = fmax(taper_below, taper(graph, parts));
    }
    free(parts);
}

void graph_find_levels(struct graph *graph, struct arena *arena) {
    const struct network_edge *edge = &graph->network.edge;
    struct tree_vertex *tree = arena_allocate(arena, graph->vertices, sizeof *tree);
    graph->tree = find_parents(graph, tree) ? tree : NULL;
    graph->network.rails_are_alike =
        is_symmetry(graph, (struct coordinate){1, edge->rails}) &&
        is_symmetry(graph, (struct coordinate){edge->rails, edge->adapters / edge->rails});
    add_levels(graph);
}

static uint32_t fold_vertex(const struct graph *graph, const struct coordinates *folded,
                            uint32_t vertex) {
    const struct network_edge *edge = &graph->network.edge;
    const struct fabric *fabric = &graph->network.wiring->fabric;
    if (graph->heights[vertex] == UNREACHED)
        return vertex;
    uint32_t height = graph->heights[vertex];
    while (vertex >= graph->endpoints)
        vertex = graph->tree[vertex].child;
    vertex = edge->is_bare ? coordinates_with_index(folded, vertex, 0)
                           : fabric->ops->fold_node(fabric, folded, edge->first_adapter + vertex) -
                                 edge->first_adapter;
    while (height-- > 0)
        vertex = graph->tree[vertex].parent;
    return vertex;
}

uint32_t graph_fold_node(const struct network *network, const struct coordinates *folded,
                         uint32_t node) {
    uint32_t first = network->edge.first_adapter;
    return first + fold_vertex(graph_of(network), folded, node - first);
}

/* A link is represented by the one at the representative of its lower end. */
uint32_t graph_fold_port(const struct network *network, const struct coordinates *folded,
                         uint32_t node, uint32_t port) {
    const struct graph *graph = graph_of(network);
    uint32_t vertex = node - network->edge.first_adapter, to = graph_neighbour(graph, vertex, port);
    if (graph->heights[vertex] == UNREACHED)
        return port;
    return to == graph->tree[vertex].parent
               ? graph->tree[fold_vertex(graph, folded, vertex)].up_port
               : graph->tree[fold_vertex(graph, folded, to)].port_at_parent;
}
