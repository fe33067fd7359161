/* tree.c - reduce up one binary tree and broadcast down it, pipelined in K chunks.
 *
 *   all-reduce, height H   at most (2H + K - 1) (h + 3S / Kw); it injects 2 (n - 1) S
 *   broadcast              at most (H + K - 1) (h + 2S / Kw)
 *
 * A member's place in the tree is its rank. */
#include "collectives/generic/generic.h"
#include "collectives/patterns/binary_tree.h"
#include "collectives/patterns/spans.h"

#include <math.h>

enum {
    MAX_CHUNKS = 64, /* more would gain little, and every one takes hops */
};

struct single_tree {
    struct plan plan;
    uint32_t height;
};

/* A member's relatives, by rank, and the rounds in which its first chunk leaves. */
struct tree_member {
    uint32_t parent, children[MAX_CHILDREN], child_count;
    bool is_root, reduces;
    uint32_t up_round, down_round;
};

static struct tree_member branch_of(const struct single_tree *tree, uint32_t chip) {
    const struct collective *collective = &tree->plan.collective;
    uint32_t size = collective->group.size;
    uint32_t rank = group_rank(&collective->group, chip);
    struct tree_member branch = {.is_root = !rank,
                                 .reduces = collective->op == COLLECTIVE_ALL_REDUCE};
    branch.child_count = binary_tree_children(rank, size, branch.children);
    branch.parent = rank ? binary_tree_parent(rank, size) : 0;

    uint32_t depth = 0;
    for (; rank; rank = binary_tree_parent(rank, size))
        depth++;
    branch.up_round = tree->height - depth;
    branch.down_round = (branch.reduces ? tree->height : 0) + depth;
    return branch;
}

static struct rounds tree_rounds(const struct schedule *schedule, struct step at) {
    const struct single_tree *tree = (const struct single_tree *)schedule;
    struct tree_member branch = branch_of(tree, at.chip);
    uint32_t chunks = tree->plan.collective.parts;
    uint32_t up_chunks = branch.reduces ? chunks : 0;
    uint32_t larger = (uint32_t)(tree->plan.collective.size_bytes % chunks); /* by a byte */
    bool sends_up = branch.reduces && !branch.is_root;
    struct round_span spans[] = {
        {branch.up_round - 1, up_chunks, .receives = branch.child_count},
        {branch.up_round, larger, .sends = sends_up},
        {branch.up_round + larger, chunks - larger, .sends = sends_up},
        {branch.down_round - 1, chunks, .receives = !branch.is_root},
        {branch.down_round, larger, .sends = branch.child_count},
        {branch.down_round + larger, chunks - larger, .sends = branch.child_count},
    };
    return rounds_of_spans(spans, COUNT_OF(spans), at.round);
}

/* What send `index` of a round carries, and to which rank: the parent first. */
static struct payload tree_send(const struct single_tree *tree, struct step at, uint32_t index,
                                uint32_t *rank) {
    struct tree_member branch = branch_of(tree, at.chip);
    bool sends_up = branch.reduces && !branch.is_root && at.round >= branch.up_round &&
                    at.round - branch.up_round < tree->plan.collective.parts;
    bool is_up = sends_up && index == 0;
    *rank = is_up ? branch.parent : branch.children[index - sends_up];
    return (struct payload){at.round - (is_up ? branch.up_round : branch.down_round), 0, 1, is_up};
}

static void tree_message(const struct schedule *schedule, struct step at, uint32_t index,
                         struct message *message) {
    const struct single_tree *tree = (const struct single_tree *)schedule;
    const struct collective *collective = &tree->plan.collective;
    uint32_t rank = 0;
    struct payload payload = tree_send(tree, at, index, &rank);
    message->to = group_chip_at(&collective->group, at.chip, rank);
    message->bytes = even_part(collective->size_bytes, collective->parts, payload.part);
    plan_charge(&tree->plan, at.chip, payload.adds, message);
}

static uint32_t tree_payload(const struct collective *collective, struct step at, uint32_t index,
                             struct payload payload[MAX_PAYLOADS]) {
    uint32_t rank = 0;
    payload[0] = tree_send((const struct single_tree *)collective, at, index, &rank);
    return 1;
}

/* The latency from the root to the first leaf or the last, and that of the longest edge there. */
static double longest_branch_s(const struct single_tree *tree, double *edge_s) {
    uint32_t size = tree->plan.collective.group.size;
    double longest_s = 0;
    for (uint32_t side = 0; side < 2; side++) {
        double branch_s = 0;
        for (uint32_t rank = side ? size - 1 : 1; rank; rank = binary_tree_parent(rank, size)) {
            struct path_estimate edge =
                shape_lone_path(&tree->plan.shape, rank, binary_tree_parent(rank, size));
            *edge_s = fmax(*edge_s, edge.latency_s);
            branch_s += plan_step_s(&tree->plan, edge, 0);
        }
        longest_s = fmax(longest_s, branch_s);
    }
    return longest_s;
}

struct collective *plan_tree(const struct plan_input *input, struct error *err) {
    static const struct schedule_ops ops = {plan_all_lanes, tree_rounds, tree_message,
                                            plan_involves};
    static const struct collective_data data = {.payload = tree_payload};
    enum collective_op op = input->request->op;
    if (op != COLLECTIVE_ALL_REDUCE && op != COLLECTIVE_BROADCAST)
        return refuse(input, "a tree moves whole buffers, as in all-reduce and broadcast", err);
    struct single_tree *tree = plan_new(input, sizeof *tree, &ops, &data);
    struct collective *collective = &tree->plan.collective;
    tree->height = binary_tree_height(collective->group.size);
    collective->algorithm = algorithm_names[ALGORITHM_TREE];
    collective->pieces = 1;
    group_pin_ranks(&collective->group, &collective->schedule.symmetry);

    /* The edges' latencies add up along the longest branch, and the pipeline keeps time with the
     * longest edge. */
    struct path_estimate path = {.rate_Bps = shape_lone_rate_Bps(&tree->plan.shape)};
    double branch_s = longest_branch_s(tree, &path.latency_s);
    double sharers = MAX_CHILDREN + (op == COLLECTIVE_ALL_REDUCE);
    double load_bytes = sharers * (double)collective->size_bytes;
    double fill_rounds = halves_of(op) * tree->height - 1.0;
    double best_chunks =
        sqrt(fill_rounds * load_bytes / path.rate_Bps / plan_step_s(&tree->plan, path, 0));
    collective->parts = (uint32_t)fmin(MAX_CHUNKS, fmax(1, best_chunks));
    double chunk_s = load_bytes / collective->parts / path.rate_Bps;
    /* While the pipeline fills, only about two thirds of a link's sharers are there. */
    collective->estimate_s +=
        halves_of(op) * branch_s + (1 + fill_rounds * 2 / 3) * chunk_s +
        (collective->parts - 1) *
            (op == COLLECTIVE_BROADCAST
                 ? chunk_s
                 : fmax(chunk_s, plan_step_s(&tree->plan, path, 0) + chunk_s / sharers));
    collective->schedule.hops_per_chip =
        halves_of(op) * collective->parts * axis_path(tree->plan.shape.axes, 1).hops;
    return collective;
}
