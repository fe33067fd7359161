/* order.c - put a rank's nodes in an order that their dependencies allow (Kahn's algorithm).
 *
 * PyTorch's converter writes a node's caller as its control dependency, and obeying those would
 * deadlock. Other producers keep all their order there. So control dependencies count only in a
 * file that has no data dependencies. An id that is not in the file counts as done. */
#include "traces/chakra/nodes.h"

#include "base/heap.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_NAMED_IN_CYCLE = 10
};

struct ordering {
    const struct node_graph *graph;
    uint32_t *earlier;      /* by dependency: the node, or NO_NUMBER if it does not count */
    uint32_t *waiting;      /* by node: dependencies not yet ordered */
    uint32_t *op_of;        /* by node */
    size_t *first_follower; /* by node, and one past the last */
    uint32_t *followers;
    uint32_t *last_collective; /* by process group: an operation's number plus one */
    size_t unknown_ids;
};

static size_t dependencies_end(const struct node *node) {
    return node->first_dependency + node->data_count + node->control_count;
}

static void resolve_ids(struct ordering *order, uint32_t number) {
    const struct node_graph *graph = order->graph;
    const struct node *node = &graph->nodes.at[number];
    for (size_t i = node->first_dependency; i < dependencies_end(node); i++) {
        bool is_control = i - node->first_dependency >= node->data_count;
        order->earlier[i] = NO_NUMBER;
        if (is_control &&
            (graph->has_data_dependencies || graph->dependencies.at[i] == node->op.place))
            continue;
        order->earlier[i] =
            numbering_find(&graph->ids, &graph->dependencies.at[i], sizeof(uint64_t));
        if (order->earlier[i] == NO_NUMBER) {
            order->unknown_ids++;
            continue;
        }
        order->waiting[number]++;
        order->first_follower[order->earlier[i]]++;
    }
}

static void list_followers(struct ordering *order) {
    const struct node_graph *graph = order->graph;
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        resolve_ids(order, node);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        order->first_follower[node + 1] += order->first_follower[node];
    for (uint32_t number = 0; number < graph->nodes.count; number++) {
        const struct node *node = &graph->nodes.at[number];
        for (size_t i = node->first_dependency; i < dependencies_end(node); i++)
            if (order->earlier[i] != NO_NUMBER)
                order->followers[--order->first_follower[order->earlier[i]]] = number;
    }
}

/* A communicator runs its collectives one at a time. On a pipeline's rank their order turns on
 * when messages arrive, which the file does not say; there they share the links instead. */
static void add_node(struct ordering *order, struct trace *trace, struct sequence *sequence,
                     uint32_t number) {
    const struct node *node = &order->graph->nodes.at[number];
    for (size_t i = node->first_dependency; i < dependencies_end(node); i++)
        if (order->earlier[i] != NO_NUMBER)
            sequence_after(sequence, order->op_of[order->earlier[i]]);
    if (is_collective(node->op.action) && !order->graph->has_receives) {
        uint32_t *last = &order->last_collective[node->op.group];
        sequence_after(sequence, *last ? *last - 1 : NO_OP);
        *last = (uint32_t)sequence->ops.count + 1;
    }
    order->op_of[number] = trace_add(trace, sequence, node->op);
}

static void add_in_order(struct ordering *order, struct trace *trace, struct sequence *sequence) {
    const struct node *nodes = order->graph->nodes.at;
    struct heap ready = {0};
    for (uint32_t node = 0; node < order->graph->nodes.count; node++)
        if (!order->waiting[node])
            heap_push(&ready, (double)nodes[node].op.place, node);
    while (ready.count) {
        uint32_t node = (uint32_t)heap_pop(&ready).value;
        add_node(order, trace, sequence, node);
        for (size_t i = order->first_follower[node]; i < order->first_follower[node + 1]; i++) {
            uint32_t follower = order->followers[i];
            if (!--order->waiting[follower])
                heap_push(&ready, (double)nodes[follower].op.place, follower);
        }
    }
    heap_free(&ready);
}

/* A node that was never ready waits for another such. */
static uint32_t blocker_of(const struct ordering *order, uint32_t node) {
    size_t i = order->graph->nodes.at[node].first_dependency;
    while (order->earlier[i] == NO_NUMBER || !order->waiting[order->earlier[i]])
        i++;
    return order->earlier[i];
}

static bool fail_on_cycle(const struct ordering *order, const char *file, struct error *err) {
    const struct node *nodes = order->graph->nodes.at;
    bool *seen = allocate(order->graph->nodes.count, sizeof *seen);
    uint32_t start = 0;
    while (!order->waiting[start])
        start++;
    for (; !seen[start]; start = blocker_of(order, start))
        seen[start] = true;
    free(seen);

    error_set(err, ERROR_INPUT, "%s: a dependency cycle: node %" PRIu64, file,
              nodes[start].op.place);
    uint32_t node = start, named = 0;
    do {
        node = blocker_of(order, node);
        error_append(err, "%s waits for node %" PRIu64, named ? ", which" : "",
                     nodes[node].op.place);
    } while (node != start && ++named < MAX_NAMED_IN_CYCLE);
    if (node != start)
        error_append(err, ", and so on round");
    return false;
}

static size_t count_groups(const struct node_graph *graph) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        if (is_collective(graph->nodes.at[i].op.action))
            count = max_u32(count, graph->nodes.at[i].op.group + 1);
    return count;
}

bool node_graph_order(const struct node_graph *graph, struct trace *trace, uint32_t rank,
                      struct error *err) {
    struct sequence *sequence = &trace->sequences[rank];
    size_t nodes = graph->nodes.count;
    struct arena arena = {0};
    struct ordering order = {
        .graph = graph,
        .earlier = arena_allocate(&arena, graph->dependencies.count, sizeof(uint32_t)),
        .waiting = arena_allocate(&arena, nodes, sizeof(uint32_t)),
        .op_of = arena_allocate(&arena, nodes, sizeof(uint32_t)),
        .first_follower = arena_allocate(&arena, nodes + 1, sizeof(size_t)),
        .followers = arena_allocate(&arena, graph->dependencies.count, sizeof(uint32_t)),
        .last_collective = arena_allocate(&arena, count_groups(graph), sizeof(uint32_t)),
    };
    list_followers(&order);
    add_in_order(&order, trace, sequence);
    if (order.unknown_ids)
        warnings_add(&trace->notes, "some dependencies name nodes that are not in their file; "
                                    "they count as done");
    bool ok = sequence->ops.count == nodes || fail_on_cycle(&order, sequence->file, err);
    arena_free(&arena);
    return ok;
}
