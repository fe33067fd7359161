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
    TREES = 2,
    MAX_SLICES = 256,
    MAX_FLOWS = 2 + MAX_CHILDREN + 1, /* two in the node, the children and the parent */
};

/* NCCL's tuner expects a tree to reach this share of half the rings' bandwidth. */
#define TUNER_TREE_SHARE 0.92

/* Of the wire's rate, what the kernels of a chain reach (NCCL's tuner, for LL128). */
#define CHAIN_EFFICIENCY (7.0 / 9)

/* Between two nodes a tree sends half as much as among more, but its kernels are little quicker
 * for it, and use only this share of the NICs. Fitted. */
#define TWO_NODE_EFFICIENCY 0.6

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

/* The second tree is the first mirrored, or for an odd count shifted by one. */
static uint32_t place_in_tree(uint32_t tree, uint32_t node, uint32_t nodes) {
    if (tree == 0)
        return node;
    return nodes % 2 ? (node + nodes - 1) % nodes : nodes - 1 - node;
}

static uint32_t node_at_place(uint32_t tree, uint32_t place, uint32_t nodes) {
    if (tree == 0)
        return place;
    return nodes % 2 ? (place + 1) % nodes : nodes - 1 - place;
}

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
                             .node = node_at_place(flows->which, to, flows->where.nodes)};
    add_edge(tree, flows, flow, tree->chain + binary_tree_level(child));
}

static void add_tree_edges(const struct double_tree *tree, struct tree_flows *flows) {
    uint32_t nodes = flows->where.nodes;
    uint32_t place = place_in_tree(flows->which, flows->where.node, nodes);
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
    struct rank_position where = rank_map_find(&tree->plan.call->ranks, at.chip);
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
    struct round_span spans[2 * MAX_FLOWS];
    size_t count = 0;
    for (const struct tree_flow *flow = flows.at; flow < flows.at + flows.count; flow++) {
        spans[count++] =
            (struct round_span){flow->send_round, tree->slices, .sends = messages_of(&flows, flow)};
        spans[count++] = (struct round_span){flow->receive_round, tree->slices,
                                             .receives = messages_of(&flows, flow)};
    }
    struct rounds rounds = rounds_of_spans(spans, count, at.round);
    if (rounds.sends)
        rounds.count = 1; /* slices may differ by a byte */
    return rounds;
}

struct tree_send {
    struct lane_address to;
    struct payload payload;
    bool through_switch;
};

static struct tree_send find_send(const struct double_tree *tree, struct step at, uint32_t index) {
    const struct rank_map *ranks = &tree->plan.call->ranks;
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
    if (send.through_switch)
        call_merge_in_switch(tree->plan.call, send.payload.adds, message);
}

static uint32_t tree_payload(const struct collective *collective, struct step at, uint32_t index,
                             struct payload payload[MAX_PAYLOADS]) {
    payload[0] = find_send((const struct double_tree *)collective, at, index).payload;
    return 1;
}

/* The time on the wire, without latency, of the whole buffer. */
struct tree_timing {
    double steady_s; /* on the busiest link */
    double alone_s;  /* from end to end as one slice */
};

static double one_step_s_per_byte(const struct nccl_call *call) {
    struct node_probe probe = probe_begin(call->host);
    probe_send(&probe, call->ranks.sample,
               channel_next(&call->channels, &call->ranks, call->ranks.sample, 0).chip, 1);
    return probe_end(&probe).local.busy_s;
}

static struct tree_timing measure_pipeline(const struct double_tree *tree) {
    const struct nccl_call *call = tree->plan.call;
    double bytes = (double)call->size_bytes, locals = call->ranks.most;
    double framed_bytes = bytes * tree->plan.overhead.local;
    double both_ways_s = 2 * (locals - 1) / locals * framed_bytes * call->ring.local.busy_s;
    double local_s = tree->in_switch ? framed_bytes * call->ring.local.busy_s : both_ways_s;
    double chain_s = 2 * tree->chain * framed_bytes / tree->plan.base.collective.pieces *
                     one_step_s_per_byte(call);
    double channel_s = bytes * call->ring.network.busy_s * tree->plan.overhead.network;
    /* A level takes half a channel's share up and as much down. Two children that share their
     * parent's NIC take longer: half as long again, it is assumed, in all but the top levels. */
    double levels_s = fmax(tree->height, 1.5 * tree->height - 1) * channel_s;
    return (struct tree_timing){.steady_s = fmax(local_s, (tree->height > 1 ? 2 : 1) * channel_s),
                                .alone_s = fmax(both_ways_s, chain_s) + levels_s};
}

/* More slices shorten the filling of the pipeline, but each round waits for a link's latency. */
static double choose_slices(struct double_tree *tree, struct tree_timing pipeline) {
    const struct node_demand *ring = &tree->plan.call->ring;
    double fill_s = fmax(0, pipeline.alone_s - pipeline.steady_s);
    double round_s = tree->height ? ring->network.latency_s : ring->local.latency_s;
    double best = round(sqrt(fill_s / fmax(round_s, 1 / PS_PER_S)));
    tree->slices = (uint32_t)fmin(fmax(best, 1), MAX_SLICES);
    return pipeline.steady_s + fill_s / tree->slices + (tree->slices - 1) * round_s +
           2 * (tree->chain * ring->local.latency_s + tree->height * ring->network.latency_s);
}

static struct double_tree *new_tree(const struct nccl_call *call, uint32_t pieces, uint32_t lanes) {
    static const struct schedule_ops ops = {plan_all_lanes, tree_rounds, tree_message,
                                            plan_involves};
    static const struct collective_data data = {.payload = tree_payload};
    struct double_tree *tree = call_new_plan(call, sizeof *tree, &ops, &data);
    tree->height = binary_tree_height(call->ranks.nodes);
    tree->plan.base.collective.pieces = pieces;
    tree->plan.base.collective.schedule.max_lanes = TREES * lanes;
    return tree;
}

/* NCCL's tuner takes a tree's bandwidth to be `tuner_share` of half the rings', unless 0. */
static void finish_tree(struct double_tree *tree, const struct nccl_protocol *protocol,
                        double local_steps_s, double tuner_share) {
    const struct nccl_call *call = tree->plan.call;
    struct tree_timing pipeline = measure_pipeline(tree);
    double wire_s = choose_slices(tree, pipeline);
    struct collective *collective = &tree->plan.base.collective;
    collective->reduces_in_switches = tree->in_switch;
    collective->parts = TREES * tree->slices;
    double local_messages = 2.0 * collective->pieces, network_messages = tree->height ? 2 : 0;
    collective->schedule.hops_per_chip =
        collective->parts * (local_messages * LOCAL_HOPS + network_messages * NETWORK_HOPS);
    collective->schedule.messages_at_once = TREES * (local_messages + network_messages);
    rank_map_symmetry(&call->ranks, tree->in_switch || tree->channels.lanes_are_positions, false,
                      &collective->schedule.symmetry);

    double software_s = call_start_s(call, protocol, call_piece_s(call)) + local_steps_s +
                        2 * tree->height * call->system->nccl.network_step_s * protocol->tree_steps;
    call_finish_plan(&tree->plan, tree->in_switch ? ALGORITHM_NVLS_TREE : ALGORITHM_TREE,
                     protocol->name, software_s, wire_s);
    double ring_s = 2 * (double)call->size_bytes *
                    fmax(call->ring.local.busy_s,
                         call->ring.network.busy_s / call->system->nccl.network_efficiency);
    if (tuner_share > 0)
        tree->plan.rating_s += fmax(0, ring_s / tuner_share - pipeline.steady_s);
}

struct nccl_plan *nccl_tree(const struct nccl_call *call, const struct nccl_protocol *protocol) {
    struct channels channels = call->channels;
    channels.count = min_u32(channels.count, MAX_LANES / TREES);
    channels.lanes_are_positions &= channels.count == call->channels.count;
    struct double_tree *tree = new_tree(call, channels.count, channels.count);
    tree->channels = channels;
    tree->chain = call->ranks.most - 1;
    tree->plan.overhead = call_overhead(call, protocol, call->system->nccl.network_efficiency);
    if (call->ranks.nodes == 2 && call->ranks.most > 1 && protocol->pipelined)
        tree->plan.overhead.network /= TWO_NODE_EFFICIENCY;
    tree->plan.overhead.local = fmax(tree->plan.overhead.local, 1 / CHAIN_EFFICIENCY);
    finish_tree(tree, protocol,
                2 * tree->chain * call->system->collectives.step_s * protocol->steps,
                TUNER_TREE_SHARE);
    return &tree->plan;
}

struct nccl_plan *nccl_nvls_tree(const struct nccl_call *call,
                                 const struct nccl_protocol *protocol) {
    struct double_tree *tree = new_tree(call, call->ranks.most, 1);
    tree->in_switch = true;
    tree->chain = 1;
    tree->plan.overhead = call_overhead(call, protocol, 1);
    tree->plan.overhead.local = call_nvls_overhead(call) / call->system->nccl.nvls_tree_efficiency;
    finish_tree(tree, protocol, call->system->nccl.nvls_latency_s, call->ranks.nodes > 2 ? 1 : 0);
    return &tree->plan;
}
