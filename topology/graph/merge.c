/* merge.c - find the switches that sprayed traffic treats as one, such as the spines of a pod or
 * the NVSwitches of a node. Made one vertex, they turn a fat tree into a plain tree.
 *
 * Two switches merge if they are of one kind and height, have no cables sideways, and serve the
 * same vertices below. Above the leaves three quarters of the same will do, so that a missing cable
 * thins a bundle, as a fault does, and does not split it. */
#include "topology/graph/graph.h"

#include <stdlib.h>

#define LEAST_OVERLAP 0.75 /* assumed */

enum {
    MAX_MERGED_HEIGHT = 6, /* above any Clos network that is built */
    MAX_CANDIDATES = 64,   /* tried for one switch, which keeps the work linear */
};

struct merger {
    struct graph *graph;
    const uint8_t *kinds;
    uint32_t *merged;
    uint32_t *below_of, *tried_for; /* by vertex: the last switch that marked it so */
    bool *can_merge;
};

static bool has_cable_sideways(const struct graph *graph, uint32_t vertex) {
    for (uint32_t port = 0; port < graph_port_count(graph, vertex); port++)
        if (graph->heights[graph_neighbour(graph, vertex, port)] == graph->heights[vertex])
            return true;
    return false;
}

static bool serves_the_same(const struct merger *merger, uint32_t vertex, uint32_t below,
                            uint32_t other) {
    const struct graph *graph = merger->graph;
    uint32_t others_below = 0, shared = 0;
    for (uint32_t port = 0; port < graph_port_count(graph, other); port++) {
        uint32_t to = graph_neighbour(graph, other, port);
        others_below += graph->heights[to] < graph->heights[other];
        shared += merger->below_of[to] == vertex;
    }
    return shared >=
           max_u32(below, others_below) * (graph->heights[vertex] > 1 ? LEAST_OVERLAP : 1);
}

/* An earlier switch that takes `vertex` in, or else itself. */
static uint32_t find_twin(struct merger *merger, uint32_t vertex) {
    const struct graph *graph = merger->graph;
    uint32_t ports = graph_port_count(graph, vertex), height = graph->heights[vertex], below = 0;
    for (uint32_t port = 0; port < ports; port++) {
        uint32_t to = graph_neighbour(graph, vertex, port);
        if (graph->heights[to] < height) {
            merger->below_of[to] = vertex;
            below++;
        }
    }
    for (uint32_t port = 0, tried = 0; port < ports; port++) {
        uint32_t lower = graph_neighbour(graph, vertex, port);
        for (uint32_t up = graph_port_count(graph, lower);
             merger->below_of[lower] == vertex && up-- > 0;) {
            uint32_t other = merger->merged[graph_neighbour(graph, lower, up)];
            if (other >= vertex || graph->heights[other] != height || !merger->can_merge[other] ||
                merger->kinds[other] != merger->kinds[vertex] || merger->tried_for[other] == vertex)
                continue;
            merger->tried_for[other] = vertex;
            if (serves_the_same(merger, vertex, below, other))
                return other;
            if (++tried == MAX_CANDIDATES)
                return vertex;
        }
    }
    return vertex;
}

static void merge_at_height(struct merger *merger, uint32_t height) {
    struct graph *graph = merger->graph;
    bool any = false;
    for (uint32_t vertex = graph->endpoints; vertex < graph->vertices; vertex++) {
        merger->can_merge[vertex] =
            graph->heights[vertex] == height && !has_cable_sideways(graph, vertex);
        if (merger->can_merge[vertex])
            any |= (merger->merged[vertex] = find_twin(merger, vertex)) != vertex;
    }
    if (!any)
        return;
    for (struct graph_cable *cable = graph->cables; cable < graph->cables + graph->cable_count;
         cable++)
        for (int end = 0; end < 2; end++)
            cable->vertices[end] = merger->merged[cable->vertices[end]];
    graph_make_ports(graph);
}

void graph_merge_switches(struct graph *graph, const uint8_t *kinds, uint32_t *merged) {
    struct merger merger = {graph,
                            kinds,
                            merged,
                            allocate(graph->vertices, sizeof(uint32_t)),
                            allocate(graph->vertices, sizeof(uint32_t)),
                            allocate(graph->vertices, sizeof(bool))};
    for (uint32_t height = 1; height <= MAX_MERGED_HEIGHT; height++)
        merge_at_height(&merger, height);
    free(merger.below_of);
    free(merger.tried_for);
    free(merger.can_merge);
}

void graph_prune(struct graph *graph) {
    uint32_t *left = allocate(graph->vertices, sizeof *left); /* ports; 0 once it is dropped */
    uint32_t *queue = allocate(graph->vertices, sizeof *queue), count = 0, kept = 0;
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++) {
        left[vertex] = graph->heights[vertex] == UNREACHED ? 0 : graph_port_count(graph, vertex);
        if (vertex >= graph->endpoints && left[vertex] == 1)
            queue[count++] = vertex;
    }
    for (uint32_t i = 0; i < count; i++) {
        left[queue[i]] = 0;
        for (uint32_t port = 0; port < graph_port_count(graph, queue[i]); port++) {
            uint32_t to = graph_neighbour(graph, queue[i], port);
            if (to >= graph->endpoints && left[to] > 1 && --left[to] == 1)
                queue[count++] = to;
        }
    }
    for (uint32_t i = 0; i < graph->cable_count; i++) {
        const uint32_t *ends = graph->cables[i].vertices;
        if (i < graph->edge_cables || (left[ends[0]] && left[ends[1]]))
            graph->cables[kept++] = graph->cables[i];
    }
    graph->cable_count = kept;
    free(left);
    free(queue);
    graph_make_ports(graph);
}
