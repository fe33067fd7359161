/* deadlock.c - a depth-first search for a cycle in the wait-for graph, whose nodes are these:
 *
 *   an operation begins    once its dependencies have ended;
 *   it ends                once it has begun, and so have the partners whose data it needs;
 *   all ranks have entered a collective once each of them has begun it.
 *
 * Only waits that hold under every algorithm count, so a cycle is a sure deadlock. */
#include "traces/replay/replay.h"

#include "traces/replay/matching.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_NAMED_WAITS = 4
};

/* An operation of some rank. Those of one rank are numbered in a row. */
struct ranked_op {
    uint32_t rank, index; /* in its sequence */
    uint32_t first_dependency;
    uint32_t match, member; /* its place among the match's members, by rank */
};

enum wait_kind {
    WAIT_NONE,
    WAIT_BEGINS,
    WAIT_ENDS,
    WAIT_ALL_ENTERED,
    WAIT_KINDS
};

struct wait_node {
    enum wait_kind kind;
    uint32_t number;   /* of an entry, or of a match */
    uint32_t followed; /* how many of the nodes before it have been looked at */
};

enum mark {
    MARK_NEW,
    MARK_ON_PATH,
    MARK_REACHED
};

struct wait_graph {
    const struct trace *trace;
    struct rank_mapping mapping;
    struct matching matching;
    struct ranked_op *entries;
    uint32_t *first_member;         /* by match, into `members` */
    uint32_t *members;              /* entries */
    uint8_t (*marks)[WAIT_KINDS];   /* by number */
    LIST_OF(struct wait_node) path; /* each waits for the next */
};

static const struct trace_op *op_of(const struct wait_graph *graph, const struct ranked_op *entry) {
    return &graph->trace->sequences[entry->rank].ops.at[entry->index];
}

static void list_entries(struct wait_graph *graph) {
    const struct matching *matching = &graph->matching;
    for (size_t i = 1; i < matching->matches.count; i++)
        graph->first_member[i] = graph->first_member[i - 1] + matching->matches.at[i - 1].members;
    uint32_t *entered = allocate(matching->matches.count, sizeof *entered);
    uint32_t number = 0, transfer = 0;
    for (uint32_t rank = 0; rank < graph->trace->sequence_count; rank++) {
        const struct sequence *sequence = &graph->trace->sequences[rank];
        for (uint32_t i = 0, dependency = 0; i < sequence->ops.count; i++, number++) {
            struct ranked_op entry = {rank, i, dependency, .match = NO_MATCH};
            dependency += sequence->ops.at[i].dependency_count;
            if (is_transfer(sequence->ops.at[i].action))
                entry.match = matching->match_of.at[transfer++];
            if (entry.match != NO_MATCH) {
                entry.member = entered[entry.match]++;
                graph->members[graph->first_member[entry.match] + entry.member] = number;
            }
            graph->entries[number] = entry;
        }
    }
    free(entered);
}

static struct wait_node member_begins(const struct wait_graph *graph, uint32_t match,
                                      uint32_t member) {
    return (struct wait_node){WAIT_BEGINS, graph->members[graph->first_member[match] + member]};
}

/* What an entry that has begun needs of other ranks. */
static struct wait_node awaited_by(const struct wait_graph *graph, const struct ranked_op *entry) {
    if (entry->match == NO_MATCH)
        return (struct wait_node){WAIT_NONE};
    const struct match *match = &graph->matching.matches.at[entry->match];
    const struct trace_op *op = op_of(graph, entry);
    if (op->action == ACTION_SEND || op->action == ACTION_PERMUTE || match->bytes == UNKNOWN_BYTES)
        return (struct wait_node){WAIT_NONE};
    if (op->action == ACTION_RECEIVE)
        return member_begins(graph, entry->match, 1 - entry->member);
    if (op->action == ACTION_BROADCAST || op->action == ACTION_REDUCE) /* simulated alike */
        return member_begins(graph, entry->match, 0);
    if (op->action == ACTION_SHIFT) {
        int64_t size = match->members, source = (entry->member + size - op->steps % size) % size;
        return member_begins(graph, entry->match, (uint32_t)source);
    }
    return (struct wait_node){WAIT_ALL_ENTERED, entry->match};
}

/* Of the nodes that must come before `node`, the next to follow; WAIT_NONE after the last. */
static struct wait_node next_before(const struct wait_graph *graph, struct wait_node *node) {
    const struct wait_node none = {WAIT_NONE};
    uint32_t nth = node->followed++;
    if (node->kind == WAIT_ALL_ENTERED)
        return nth < graph->matching.matches.at[node->number].members
                   ? member_begins(graph, node->number, nth)
                   : none;
    const struct ranked_op *entry = &graph->entries[node->number];
    if (node->kind == WAIT_ENDS) {
        if (nth == 0)
            return (struct wait_node){WAIT_BEGINS, node->number};
        return nth == 1 ? awaited_by(graph, entry) : none;
    }
    if (nth == op_of(graph, entry)->dependency_count)
        return none;
    uint32_t earlier =
        graph->trace->sequences[entry->rank].dependencies.at[entry->first_dependency + nth];
    return (struct wait_node){WAIT_ENDS, node->number - entry->index + earlier};
}

/* If `node` is never reached, the path ends with a node that it holds twice. */
static bool is_reached(struct wait_graph *graph, struct wait_node node) {
    do {
        if (node.kind == WAIT_NONE) {
            struct wait_node last = graph->path.at[--graph->path.count];
            graph->marks[last.number][last.kind] = MARK_REACHED;
        } else if (graph->marks[node.number][node.kind] != MARK_REACHED) {
            LIST_ADD(graph->path, node);
            if (graph->marks[node.number][node.kind] == MARK_ON_PATH)
                return false;
            graph->marks[node.number][node.kind] = MARK_ON_PATH;
        }
        if (graph->path.count)
            node = next_before(graph, &graph->path.at[graph->path.count - 1]);
    } while (graph->path.count);
    return true;
}

static void append_wait(const struct wait_graph *graph, const struct ranked_op *waiting,
                        const struct ranked_op *awaited, struct error *err) {
    append_transfer(&graph->mapping, op_of(graph, waiting), waiting->rank, err);
    error_append(err, ", which waits for rank %u to reach %s %" PRIu64 "; ", awaited->rank,
                 graph->trace->place_word, op_of(graph, awaited)->place);
}

static void describe_cycle(const struct wait_graph *graph, struct error *err) {
    const struct wait_node *last = &graph->path.at[graph->path.count - 1], *cycle = graph->path.at;
    while (cycle->kind != last->kind || cycle->number != last->number)
        cycle++;
    size_t length = (size_t)(last - cycle), named = 0;
    error_set(err, ERROR_RUN, "the ranks deadlock: ");
    for (size_t i = 0; i < length; i++) {
        const struct wait_node *next = &cycle[i + 1];
        if (next->kind == WAIT_ALL_ENTERED)
            next = &cycle[(i + 2) % length];
        if (cycle[i].kind != WAIT_ENDS || next->number == cycle[i].number)
            continue;
        if (named++ == MAX_NAMED_WAITS) {
            error_append(err, "and so on round; ");
            break;
        }
        append_wait(graph, &graph->entries[cycle[i].number], &graph->entries[next->number], err);
    }
    error_append(err, "put the transfers in an order that all ranks can follow");
}

static bool find_cycle(struct wait_graph *graph, struct arena *arena) {
    size_t entries = graph->trace->op_total;
    graph->entries = arena_allocate(arena, entries, sizeof *graph->entries);
    graph->marks = arena_allocate(arena, entries, sizeof *graph->marks);
    graph->first_member = arena_allocate(arena, graph->matching.matches.count, sizeof(uint32_t));
    graph->members = arena_allocate(arena, graph->matching.match_of.count, sizeof(uint32_t));
    list_entries(graph);
    for (uint32_t number = 0; number < entries; number++)
        if (!is_reached(graph, (struct wait_node){WAIT_ENDS, number}))
            return true;
    return false;
}

bool trace_explain_deadlock(const struct trace *trace, const struct machine *machine,
                            struct error *err) {
    if (trace->sequence_count == 1) /* all ranks keep the same order */
        return false;
    struct wait_graph graph = {trace};
    struct arena arena = {0};
    struct error unused;
    bool found = mapping_make(&graph.mapping, trace, machine, NULL, &unused) &&
                 matching_find(&graph.matching, &graph.mapping, NULL, &unused) &&
                 find_cycle(&graph, &arena);
    if (found)
        describe_cycle(&graph, err);
    free(graph.path.at);
    arena_free(&arena);
    matching_free(&graph.matching);
    mapping_free(&graph.mapping);
    return found;
}
