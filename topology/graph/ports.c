/* ports.c - a graph's adjacency, made from its list of cables in linear time. */
#include "topology/graph/graph.h"

#include <stdlib.h>

/* An *end* is twice a cable's number, plus 0 or 1. */
static uint32_t vertex_at(const struct graph *graph, uint32_t end) {
    return graph->cables[end / 2].vertices[end % 2];
}

/* A stable counting sort of all ends, by their own vertex or the `far` one. Frees `ends`. */
static uint32_t *sort_ends(const struct graph *graph, uint32_t *ends, bool far) {
    uint32_t count = 2 * graph->cable_count;
    uint32_t *next = allocate(graph->vertices + 1, sizeof *next),
             *sorted = allocate(count, sizeof *sorted);
    for (uint32_t end = 0; end < count; end++)
        next[vertex_at(graph, end) + 1]++;
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++)
        next[vertex + 1] += next[vertex];
    for (uint32_t i = 0; i < count; i++)
        sorted[next[vertex_at(graph, ends[i] ^ far)]++] = ends[i];
    free(next);
    free(ends);
    return sorted;
}

static void find_heights(struct graph *graph) {
    uint32_t *queue = sets_new(graph->vertices), count = graph->endpoints;
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++)
        graph->heights[vertex] = vertex < graph->endpoints ? 0 : UNREACHED;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t port = 0; port < graph_port_count(graph, queue[i]); port++) {
            uint32_t to = graph_neighbour(graph, queue[i], port);
            if (graph->heights[to] == UNREACHED) {
                graph->heights[to] = graph->heights[queue[i]] + 1;
                queue[count++] = to;
            }
        }
    free(queue);
}

/* A bundle is as slow to cross as its longest cable. */
void graph_make_ports(struct graph *graph) {
    uint32_t count = 2 * graph->cable_count, ports = 0, i = 0;
    uint32_t *ends = sort_ends(graph, sort_ends(graph, sets_new(count), true), false);
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++) {
        graph->first_port[vertex] = ports;
        for (uint32_t last = NO_NODE; i < count && vertex_at(graph, ends[i]) == vertex; i++) {
            uint32_t to = vertex_at(graph, ends[i] ^ 1);
            bool bundles = !graph->hashed || min_u32(vertex, to) < graph->endpoints;
            if (to != last || !bundles)
                graph->ports[ports++] = (struct graph_port){{last = to}, i};
            struct graph_port *port = &graph->ports[ports - 1];
            const struct cable_type *type = &graph->cables[ends[i] / 2].type;
            graph->port_cables[i] = ends[i] / 2;
            port->cables++;
            port->link.rate_Bps += payload_Bps(type);
            port->link.latency_ps =
                max_i64(port->link.latency_ps, link_latency_ps(type->latency_s));
        }
    }
    graph->first_port[graph->vertices] = ports;
    free(ends);
    find_heights(graph);
}
