/* cut.c - the maximum flow between two halves of a graph's endpoints, by Dinic's method. */
#include "topology/graph/graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SPENT_BPS 1e-3 /* what rounding may leave of a cable's bandwidth */

/* An *arc* is a place in `port_cables`: a cable, as seen from one of its ends. */
struct cut_search {
    const struct graph *graph;
    uint32_t split;
    double *flow_Bps;    /* by cable, from its first end to its second */
    uint32_t *first_arc; /* by vertex, and then the count */
    uint32_t *next_arc, *depth, *stack;
};

static uint32_t far_end(const struct cut_search *search, uint32_t vertex, uint32_t arc) {
    const uint32_t *ends = search->graph->cables[search->graph->port_cables[arc]].vertices;
    return ends[ends[0] == vertex];
}

static double direction(const struct cut_search *search, uint32_t vertex, uint32_t arc) {
    return search->graph->cables[search->graph->port_cables[arc]].vertices[0] == vertex ? 1 : -1;
}

static double spare_Bps(const struct cut_search *search, uint32_t vertex, uint32_t arc) {
    uint32_t cable = search->graph->port_cables[arc];
    return search->graph->cables[cable].type.bandwidth_Bps -
           direction(search, vertex, arc) * search->flow_Bps[cable];
}

static void find_depths(struct cut_search *search) {
    uint32_t *queue = search->stack, count = search->split;
    for (uint32_t vertex = 0; vertex < search->graph->vertices; vertex++) {
        search->depth[vertex] = vertex < search->split ? 0 : UNREACHED;
        search->next_arc[vertex] = search->first_arc[vertex];
        queue[vertex] = vertex;
    }
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t vertex = queue[i], arc = search->first_arc[vertex];
             arc < search->first_arc[vertex + 1]; arc++) {
            uint32_t to = far_end(search, vertex, arc);
            if (search->depth[to] == UNREACHED && spare_Bps(search, vertex, arc) > SPENT_BPS) {
                search->depth[to] = search->depth[vertex] + 1;
                queue[count++] = to;
            }
        }
}

/* Push what fits along one path from `source`, and return it; 0 if there is none. */
static double push_one_path(struct cut_search *search, uint32_t source) {
    uint32_t *path = search->stack, length = 0;
    path[0] = source;
    while (path[length] < search->split || path[length] >= search->graph->endpoints) {
        uint32_t vertex = path[length], arc = search->next_arc[vertex];
        if (arc == search->first_arc[vertex + 1]) {
            if (!length)
                return 0;
            search->next_arc[path[--length]]++;
        } else if (search->depth[far_end(search, vertex, arc)] == length + 1 &&
                   spare_Bps(search, vertex, arc) > SPENT_BPS) {
            path[++length] = far_end(search, vertex, arc);
        } else {
            search->next_arc[vertex]++;
        }
    }
    double pushed_Bps = INFINITY;
    for (uint32_t i = 0; i < length; i++)
        pushed_Bps = fmin(pushed_Bps, spare_Bps(search, path[i], search->next_arc[path[i]]));
    for (uint32_t i = 0; i < length; i++) {
        uint32_t arc = search->next_arc[path[i]];
        search->flow_Bps[search->graph->port_cables[arc]] +=
            direction(search, path[i], arc) * pushed_Bps;
    }
    return pushed_Bps;
}

double graph_cut_Bps(const struct graph *graph, uint32_t split) {
    struct arena arena = {0};
    struct cut_search search = {graph, split,
                                arena_allocate(&arena, graph->cable_count, sizeof(double))};
    uint32_t **lists[] = {&search.first_arc, &search.next_arc, &search.depth, &search.stack};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        *lists[i] = arena_allocate(&arena, graph->vertices + 1, sizeof(uint32_t));
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++) {
        search.first_arc[vertex + 1] = search.first_arc[vertex];
        for (uint32_t port = 0; port < graph_port_count(graph, vertex); port++)
            search.first_arc[vertex + 1] += graph_ports(graph, vertex)[port].cables;
    }
    double total_Bps = 0;
    for (double before_Bps = -1; total_Bps > before_Bps;) {
        before_Bps = total_Bps;
        find_depths(&search);
        for (uint32_t source = 0; source < split;) {
            double pushed_Bps = push_one_path(&search, source);
            total_Bps += pushed_Bps;
            source += pushed_Bps == 0;
        }
    }
    arena_free(&arena);
    return total_Bps;
}
