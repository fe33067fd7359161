/* tree.c - NCCL's all-reduce by two binary trees between nodes, each with half the data.
 *
 *     0               7       Within a node the data is first summed along each channel's chain to
 *     |               |       its head ("tree"), or by the NVSwitch ("nvls-tree"), and at the end
 *     4               3       spread the same way. The heads of a channel, which are on one rail,
 *   2   6           5   1     form the trees. A leaf of one tree is an inner node of the other, so
 *  1 3 5 7         6 4 2 0    every NIC carries twice its channel's share, whatever the size.
 *
 *   time = 2 (chain + height) x latency + (1 + height / slices) x S / bandwidth
 *
 * The data moves in slices, one level each round. A piece is a channel's share, and part 2k + t is
 * slice k of tree t. Each tree has lanes of its own, so that one sends while the other waits. */
#include "collectives/nccl/call.h"
#include "collectives/patterns/binary_tree.h"
#include "collectives/patterns/spans.h"

#include <math.h>

enum {
    TREES = DOUBLE_TREE,
    MAX_SLICES = 256,
    SLICES_PER_STEP = 8, /* the counts that are tried grow by an eighth */
    MAX_STREAMED_SLICES = 16,
    STREAMED_SLICE_BYTES = 128 << 10,
    MAX_FLOWS = 2 + MAX_CHILDREN + 1, /* two in the node, the children and the parent */
};

/* Of what rings reach of a NIC, a tree's share (NCCL's tuner). */
#define TREE_EFFICIENCY 0.92

/* Of the wire's rate, what the kernels of a chain reach (NCCL's tuner, for LL128). */
#define CHAIN_EFFICIENCY (7.0 / 9)

/* Between two nodes a tree sends half as much as among more, but its kernels are little quicker
 * for it, and use only this share of the NICs. Fitted. */
#define TWO_NODE_EFFICIENCY 0.5

/* While the pipeline fills, later slices hold the first up: by this share of a full round's time.
 * Read from simulations. */
#define FILL_CROWDING 0.12

/* Two children share their parent's NIC, and their level takes so many times as long. Likewise. */
#define SHARED_LEVEL 1.85

struct double_tree {
    struct nccl_plan plan;
    bool in_switch;
    struct channels channels; /* of the chains */
    uint32_t chain, height;   /* rounds that a slice takes to reach the head, and then the root */
    uint32_t slices;
};

/* The slices that a lane exchanges with one neighbour, or through the switch with all its node. */
struct tree_flow {
    uint32_t send_round, receive_round; /* of the first slice */
    bool adds, through_switch;
    uint32_t node, position; /* of the neighbour */
};

struct tree_flows {
    struct rank_position where;
    uint32_t which; /* tree */
    uint32_t channel, count;
    struct tree_flow at[MAX_FLOWS];
};

static uint32_t last_level(const struct double_tree *tree) {
    return 2 * (tree->chain + tree->height) - 1;
}

/* An edge that the sum climbs at `level`. The result comes back down it as long before the end. */
static void add_edge(const struct double_tree *tree, struct tree_flows *flows,
                     struct tree_flow flow, uint32_t level) {
    uint32_t back = last_level(tree) - level;
    flow.send_round = flow.adds ? level : back;
    flow.receive_round = flow.adds ? back : level;
    flows->at[flows->count++] = flow;
}

/* The edge above place `child`, whose other end from this lane is place `to`. */
static void add_tree_edge(const struct double_tree *tree, struct tree_flows *flows, uint32_t to,
                          uint32_t child) {
    struct tree_flow flow = {.adds = to != child,
                             .node = double_tree_member(flows->which, to, flows->where.nodes)};
    add_edge(tree, flows, flow, tree->chain + binary_tree_level(child));
}

static void add_tree_edges(const struct double_tree *tree, struct tree_flows *flows) {
    uint32_t nodes = flows->where.nodes;
    uint32_t place = double_tree_place(flows->which, flows->where.node, nodes);
    uint32_t children[MAX_CHILDREN];
    uint32_t child_count = binary_tree_children(place, nodes, children);
    for (uint32_t i = 0; i < child_count; i++)
        add_tree_edge(tree, flows, children[i], children[i]);
    if (place)
        add_tree_edge(tree, flows, binary_tree_parent(place, nodes), place);
}

/* The multicast goes first: it is short on the way up, and then comes down beside the sum. */
static void add_switch_flows(const struct double_tree *tree, struct tree_flows *flows) {
    for (uint32_t adds = 0; adds <= 1; adds++) {
        uint32_t level = adds ? 0 : last_level(tree);
        flows->at[flows->count++] = (struct tree_flow){
            .send_round = level, .receive_round = level, .adds = adds, .through_switch = true};
    }
}

static void add_chain_edges(const struct double_tree *tree, struct tree_flows *flows,
                            uint32_t position) {
    struct tree_flow flow = {.node = flows->where.node, .position = position + 1};
    if (position + 1 < flows->where.locals)
        add_edge(tree, flows, flow, tree->chain - position - 1);
    flow.adds = true;
    flow.position = position - 1;
    if (position)
        add_edge(tree, flows, flow, tree->chain - position);
}

static struct tree_flows find_flows(const struct double_tree *tree, struct step at) {
    struct rank_position where = rank_map_find(tree->plan.call->ranks, at.chip);
    struct tree_flows flows = {.where = where, .which = at.lane % TREES, .channel = where.local};
    uint32_t position = 0;
    if (tree->in_switch) {
        add_switch_flows(tree, &flows);
    } else {
        flows.channel = channel_of_lane(&tree->channels, at.lane / TREES, where);
        position = channel_position(&tree->channels, flows.channel, where);
        add_chain_edges(tree, &flows, position);
    }
    if (!position)
        add_tree_edges(tree, &flows);
    return flows;
}

static uint32_t messages_of(const struct tree_flows *flows, const struct tree_flow *flow) {
    return flow->through_switch ? flows->where.locals - 1 : 1;
}

static struct rounds tree_rounds(const struct schedule *schedule, struct step at) {
    const struct double_tree *tree = (const struct double_tree *)schedule;
    struct tree_flows flows = find_flows(tree, at);
    const struct collective *collective = &tree->plan.base.collective;
    uint64_t larger_parts = collective_piece_bytes(collective) % collective->parts;
    uint32_t larger = (uint32_t)(larger_parts + TREES - 1 - flows.which) / TREES; /* by a byte */
    struct round_span spans[3 * MAX_FLOWS];
    size_t count = 0;
    for (const struct tree_flow *flow = flows.at; flow < flows.at + flows.count; flow++) {
        spans[count++] =
            (struct round_span){flow->send_round, larger, .sends = messages_of(&flows, flow)};
        spans[count++] = (struct round_span){flow->send_round + larger, tree->slices - larger,
                                             .sends = messages_of(&flows, flow)};
        spans[count++] = (struct round_span){flow->receive_round, tree->slices,
                                             .receives = messages_of(&flows, flow)};
    }
    return rounds_of_spans(spans, count, at.round);
}

struct tree_send {
    struct lane_address to;
    struct payload payload;
    bool through_switch;
};

static struct tree_send find_send(const struct double_tree *tree, struct step at, uint32_t index) {
    const struct rank_map *ranks = tree->plan.call->ranks;
    struct tree_flows flows = find_flows(tree, at);
    const struct tree_flow *flow = flows.at;
    for (;; flow++) {
        if (at.round < flow->send_round || at.round - flow->send_round >= tree->slices)
            continue;
        if (index < messages_of(&flows, flow))
            break;
        index -= messages_of(&flows, flow);
    }
    struct tree_send send = {.payload = {TREES * (at.round - flow->send_round) + flows.which,
                                         flows.channel, 1, flow->adds},
                             .through_switch = flow->through_switch};
    if (flow->through_switch) {
        uint32_t local = (flows.where.local + 1 + index) % flows.where.locals;
        send.to.chip = rank_map_chip(ranks, at.chip, flows.where.node, local);
        send.payload.first = flow->adds ? local : flows.channel;
    } else if (tree->in_switch) {
        send.to.chip = rank_map_chip(ranks, at.chip, flow->node, flows.where.local);
    } else {
        send.to = channel_address(&tree->channels, ranks, at.chip, flows.channel, flow->node,
                                  flow->position);
    }
    send.to.lane = TREES * send.to.lane + flows.which;
    return send;
}

static void tree_message(const struct schedule *schedule, struct step at, uint32_t index,
                         struct message *message) {
    const struct double_tree *tree = (const struct double_tree *)schedule;
    const struct collective *collective = &tree->plan.base.collective;
    struct tree_send send = find_send(tree, at, index);
    plan_address(
        &tree->plan.base, at.chip, send.to,
        even_part(collective_piece_bytes(collective), collective->parts, send.payload.part),
        message);
    message->connection = (uint16_t)(at.lane % TREES); /* the trees share some pairs of nodes */
    if (send.through_switch)
        call_merge_in_switch(tree->plan.call, send.payload.adds, message);
}

static uint32_t tree_payload(const struct collective *collective, struct step at, uint32_t index,
                             struct payload payload[MAX_PAYLOADS]) {
    payload[0] = find_send((const struct double_tree *)collective, at, index).payload;
    return 1;
}

/* The times of the whole buffer on the wire. */
struct tree_timing {
    double steady_s;  /* on the busiest link */
    double alone_s;   /* from end to end as one slice, without latency */
    double latency_s; /* from end to end */
    double rounds;    /* in which the first slice may be held up */
    double round_s;   /* the latency of the longest edge */
};

static struct tree_timing measure_pipeline(const struct double_tree *tree) {
    const struct nccl_call *call = tree->plan.call;
    const struct communicator *communicator = call->communicator;
    const struct node_demand *node = tree->in_switch ? &communicator->heads : &communicator->chains;
    struct wire_overhead overhead = tree->plan.overhead;
    double bytes = (double)call->size_bytes, locals = call->ranks->most;
    double local_s = bytes * overhead.local * call->ring->local_path.s_per_byte;
    double chain_s = tree->in_switch
                         ? 2 * (locals - 1) / locals * local_s
                         : 2 * tree->chain * local_s / tree->plan.base.collective.pieces;
    struct tree_timing timing = {
        .steady_s = fmax(tree->in_switch ? local_s : 0, bytes * demand_busy_s(node, overhead)),
        .latency_s = 2 * tree->chain * call->ring->local_path.latency_s,
        .rounds = 2 * (min_u32(tree->chain, BOARD_GPUS) + tree->height),
        .round_s = tree->height ? node->network.latency_s : node->local.latency_s};
    timing.alone_s = fmax(chain_s, bytes * overhead.local * node->local.busy_s);
    if (!tree->height)
        return timing;

    /* A level takes half a channel's share up and as much down. Where chains share PCIe with it,
     * their time is counted above. */
    double share_s = bytes * demand_busy_s(node, (struct wire_overhead){0, overhead.network}) /
                     communicator_tree_bytes(communicator);
    double levels = (tree->height > 1 ? (tree->height - 1) * SHARED_LEVEL +
                                            communicator_tree_bytes(communicator) - 1
                                      : 1),
           top_s = share_s;
    timing.alone_s += levels * share_s;
    timing.latency_s += 2 * tree->height * node->network.latency_s;
    for (uint32_t i = 0; i < communicator->tier_count; i++) {
        const struct network_tier *tier = &communicator->tiers[i];
        double tier_s = bytes * tier->s_per_byte * overhead.network;
        double crossings = fmin(tree->height, tree->height - floor(log2(tier->nodes)) + 1);
        timing.steady_s = fmax(timing.steady_s, tier->tree_bytes * tier_s);
        timing.alone_s += crossings * fmax(0, tier_s - top_s);
        top_s = fmax(top_s, tier_s);
        timing.latency_s += 2 * crossings * tier->added_latency_s;
        timing.round_s += tier->added_latency_s;
    }
    return timing;
}

/* Each slice follows the last by its time on the busiest link or, while that idles, by a round
 * of its own tree. */
static double pipeline_s(struct tree_timing timing, uint32_t slices) {
    double slice_s = timing.steady_s / slices;
    double alone_s = fmax(timing.alone_s, timing.steady_s);
    double crowded_s = fmax(0, timing.rounds * timing.steady_s - alone_s);
    double crowding = FILL_CROWDING * (slices - 1) / (slices - 1 + timing.rounds / 2);
    return timing.latency_s + (alone_s + crowding * crowded_s) / slices +
           (slices - 1) * fmax(slice_s, timing.round_s + slice_s / TREES);
}

/* More slices shorten the filling of the pipeline, but software spends `slice_s` on each. */
static uint32_t best_slices(struct tree_timing timing, double slice_s) {
    uint32_t best = 1;
    double best_s = INFINITY;
    for (uint32_t slices = 1; slices <= MAX_SLICES; slices += 1 + slices / SLICES_PER_STEP) {
        double time_s = pipeline_s(timing, slices) + slices * slice_s;
        if (time_s < best_s) {
            best_s = time_s;
            best = slices;
        }
    }
    return best;
}

static struct double_tree *new_tree(const struct nccl_call *call, uint32_t pieces, uint32_t lanes) {
    static const struct schedule_ops ops = {plan_all_lanes, tree_rounds, tree_message,
                                            plan_involves};
    static const struct collective_data data = {.payload = tree_payload};
    struct double_tree *tree = call_new_plan(call, sizeof *tree, &ops, &data);
    tree->height = binary_tree_height(call->ranks->nodes);
    tree->plan.base.collective.pieces = pieces;
    tree->plan.base.collective.schedule.max_lanes = TREES * lanes;
    return tree;
}

static void finish_tree(struct double_tree *tree, const struct nccl_protocol *protocol,
                        double local_steps_s) {
    const struct nccl_call *call = tree->plan.call;
    communicator_probe_trees(call->communicator);
    struct tree_timing timing = measure_pipeline(tree);
    double slice_s = tree->height ? call_crossing_s(call, &nccl_protocols[PROTOCOL_LL])
                                  : call->system->collectives.step_s;
    tree->slices = best_slices(timing, slice_s);
    if (!protocol->pipelined) { /* it streams, at no cost for a slice */
        slice_s = 0;
        tree->slices = (uint32_t)min_i64(MAX_STREAMED_SLICES,
                                         1 + (int64_t)call->size_bytes / STREAMED_SLICE_BYTES);
    }
    double wire_s = pipeline_s(timing, tree->slices);
    struct collective *collective = &tree->plan.base.collective;
    collective->reduces_in_switches = tree->in_switch;
    collective->parts = TREES * tree->slices;
    double local_messages = 2.0 * collective->pieces, network_messages = tree->height ? 2 : 0;
    collective->schedule.hops_per_chip =
        collective->parts * (local_messages * LOCAL_HOPS + network_messages * NETWORK_HOPS);
    collective->schedule.messages_at_once = TREES * (local_messages + network_messages);
    rank_map_symmetry(call->ranks, tree->in_switch || tree->channels.lanes_are_positions, false,
                      &collective->schedule.symmetry);

    double software_s =
        call_start_s(call, protocol, call_piece_s(call)) + local_steps_s +
        2 * tree->height * call_crossing_s(call, protocol) + (tree->slices - 1) * slice_s +
        call_stall_s(call, protocol, (double)call->size_bytes, wire_s - timing.latency_s);
    call_finish_plan(&tree->plan, tree->in_switch ? ALGORITHM_NVLS_TREE : ALGORITHM_TREE,
                     protocol->name, software_s, wire_s);
}

struct nccl_plan *nccl_tree(const struct nccl_call *call, const struct nccl_protocol *protocol) {
    struct channels channels = channels_as_chains(call->channels);
    struct double_tree *tree = new_tree(call, channels.count, channels.count);
    tree->channels = channels;
    tree->chain = call->ranks->most - 1;
    tree->plan.overhead = call_overhead(call, protocol);
    bool is_pair = call->ranks->nodes == 2 && protocol->pipelined;
    tree->plan.overhead.network /= is_pair ? TWO_NODE_EFFICIENCY : TREE_EFFICIENCY;
    tree->plan.overhead.local = fmax(tree->plan.overhead.local, 1 / CHAIN_EFFICIENCY);
    finish_tree(tree, protocol,
                2 * tree->chain * call->system->collectives.step_s * protocol->steps);
    return &tree->plan;
}

struct nccl_plan *nccl_nvls_tree(const struct nccl_call *call,
                                 const struct nccl_protocol *protocol) {
    struct double_tree *tree = new_tree(call, call->ranks->most, 1);
    tree->in_switch = true;
    tree->chain = 1;
    tree->plan.overhead = call_overhead(call, protocol);
    tree->plan.overhead.local = call_nvls_overhead(call) / call->system->nccl.nvls_tree_efficiency;
    finish_tree(tree, protocol, call->system->nccl.nvls_latency_s);
    return &tree->plan;
}
