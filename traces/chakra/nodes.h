/* nodes.h - one rank's Chakra file as a graph of operations. */
#ifndef PODSIM_TRACES_CHAKRA_NODES_H
#define PODSIM_TRACES_CHAKRA_NODES_H

#include "traces/chakra/process_groups.h"

struct node {
    struct trace_op op; /* a collective's `group` is a number of process_groups.h */
    size_t first_dependency;
    uint32_t data_count, control_count; /* in that order in `dependencies` */
};

/* A zeroed struct is empty. */
struct node_graph {
    LIST_OF(struct node) nodes;
    struct numbering ids;           /* numbers the nodes */
    LIST_OF(uint64_t) dependencies; /* ids */
    bool has_data_dependencies, has_receives;
};

bool node_graph_read(struct node_graph *graph, struct trace *trace, uint32_t rank,
                     struct process_groups *groups, struct error *err);

/* Add the nodes to the rank's sequence: of those that are ready, the lowest id first, which is
 * the order in which the rank issues them. Fails on a cycle. */
bool node_graph_order(const struct node_graph *graph, struct trace *trace, uint32_t rank,
                      struct error *err);

void node_graph_free(struct node_graph *graph);

#endif
