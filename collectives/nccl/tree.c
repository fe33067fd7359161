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

struct tree {
    struct nccl_plan plan;
    bool in_switch;
    struct channels channels; /* of the chains */
    uint32_t chain, height;   /* rounds that a slice takes to reach the head, and then the root */
    uint32_t slices;
};

/* The slices that a lane exchanges with one neighbour, or through the switch with all its node. */
struct flow {
    uint32_t send_round, receive_round; /* of the first slice */
    bool adds, through_switch;
    uint32_t node, position; /* of the neighbour */
};

struct flows {
    struct seat seat;
    uint32_t which; /* tree */
    uint32_t channel, count;
    struct flow at[MAX_FLOWS];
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

static uint32_t last_level(const struct tree *tree) {
    return 2 * (tree->chain + tree->height) - 1;
}

/* An edge that the sum climbs at `level`. The result comes back down it as long before the end. */
static void add_edge(const struct tree *tree, struct flows *flows, struct flow flow,
                     uint32_t level) {
    uint32_t back = last_level(tree) - level;
    flow.send_round = flow.adds ? level : back;
    flow.receive_round = flow.adds ? back : level;
    flows->at[flows->count++] = flow;
}

/* The edge above place `child`, whose other end from this lane is place `to`. */
static void add_tree_edge(const struct tree *tree, struct flows *flows, uint32_t to,
                          uint32_t child) {
    struct flow flow = {.adds = to != child,
                        .node = node_at_place(flows->which, to, flows->seat.nodes)};
    add_edge(tree, flows, flow, tree->chain + binary_tree_level(child));
}

static void add_tree_edges(const struct tree *tree, struct flows *flows) {
    uint32_t nodes = flows->seat.nodes;
    uint32_t place = place_in_tree(flows->which, flows->seat.node, nodes);
    uint32_t children[MAX_CHILDREN];
    uint32_t child_count = binary_tree_children(place, nodes, children);
    for (uint32_t i = 0; i < child_count; i++)
        add_tree_edge(tree, flows, children[i], children[i]);
    if (place)
        add_tree_edge(tree, flows, binary_tree_parent(place, nodes), place);
}

/* The multicast goes first: it is short on the way up, and then comes down beside the sum. */
static void add_switch_flows(const struct tree *tree, struct flows *flows) {
    for (uint32_t adds = 0; adds <= 1; adds++) {
        uint32_t level = adds ? 0 : last_level(tree);
        flows->at[flows->count++] = (struct flow){
            .send_round = level, .receive_round = level, .adds = adds, .through_switch = true};
    }
}

static void add_chain_edges(const struct tree *tree, struct flows *flows, uint32_t position) {
    struct flow flow = {.node = flows->seat.node, .position = position + 1};
    if (position + 1 < flows->seat.locals)
        add_edge(tree, flows, flow, tree->chain - position - 1);
    flow.adds = true;
    flow.position = position - 1;
    if (position)
        add_edge(tree, flows, flow, tree->chain - position);
}

static struct flows find_flows(const struct tree *tree, struct step at) {
    struct seat seat = roster_seat(&tree->plan.job->roster, at.chip);
    struct flows flows = {.seat = seat, .which = at.lane % TREES, .channel = seat.local};
    uint32_t position = 0;
    if (tree->in_switch) {
        add_switch_flows(tree, &flows);
    } else {
        flows.channel = channel_of_lane(&tree->channels, at.lane / TREES, seat);
        position = channel_position(&tree->channels, flows.channel, seat);
        add_chain_edges(tree, &flows, position);
    }
    if (!position)
        add_tree_edges(tree, &flows);
    return flows;
}

static uint32_t messages_of(const struct flows *flows, const struct flow *flow) {
    return flow->through_switch ? flows->seat.locals - 1 : 1;
}

static struct rounds tree_rounds(const struct schedule *schedule, struct step at) {
    const struct tree *tree = (const struct tree *)schedule;
    struct flows flows = find_flows(tree, at);
    struct round_span spans[2 * MAX_FLOWS];
    size_t count = 0;
    for (const struct flow *flow = flows.at; flow < flows.at + flows.count; flow++) {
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

struct send {
    struct stop to;
    struct cargo cargo;
    bool through_switch;
};

static struct send find_send(const struct tree *tree, struct step at, uint32_t index) {
    const struct roster *roster = &tree->plan.job->roster;
    struct flows flows = find_flows(tree, at);
    const struct flow *flow = flows.at;
    for (;; flow++) {
        if (at.round < flow->send_round || at.round - flow->send_round >= tree->slices)
            continue;
        if (index < messages_of(&flows, flow))
            break;
        index -= messages_of(&flows, flow);
    }
    struct send send = {.cargo = {TREES * (at.round - flow->send_round) + flows.which,
                                  flows.channel, 1, flow->adds},
                        .through_switch = flow->through_switch};
    if (flow->through_switch) {
        uint32_t local = (flows.seat.local + 1 + index) % flows.seat.locals;
        send.to.chip = roster_chip(roster, at.chip, flows.seat.node, local);
        send.cargo.first = flow->adds ? local : flows.channel;
    } else if (tree->in_switch) {
        send.to.chip = roster_chip(roster, at.chip, flow->node, flows.seat.local);
    } else {
        send.to = channel_stop(&tree->channels, roster, at.chip, flows.channel, flow->node,
                               flow->position);
    }
    send.to.lane = TREES * send.to.lane + flows.which;
    return send;
}

static void tree_message(const struct schedule *schedule, struct step at, uint32_t index,
                         struct message *message) {
    const struct tree *tree = (const struct tree *)schedule;
    const struct collective *collective = &tree->plan.base.collective;
    struct send send = find_send(tree, at, index);
    job_address(&tree->plan, at.chip, send.to,
                even_part(collective_piece_bytes(collective), collective->parts, send.cargo.part),
                message);
    if (send.through_switch)
        job_merge_in_switch(tree->plan.job, send.cargo.adds, message);
}

static uint32_t tree_cargo(const struct collective *collective, struct step at, uint32_t index,
                           struct cargo cargo[MAX_CARGOES]) {
    cargo[0] = find_send((const struct tree *)collective, at, index).cargo;
    return 1;
}

/* The time on the wire, without latency, of the whole buffer. */
struct pipeline {
    double steady_s; /* on the busiest link */
    double alone_s;  /* from end to end as one slice */
};

static double one_step_s_per_byte(const struct job *job) {
    struct probe probe = probe_begin(job->cluster);
    probe_send(&probe, job->roster.sample,
               channel_next(&job->channels, &job->roster, job->roster.sample, 0).chip, 1);
    return probe_end(&probe).local.busy_s;
}

static struct pipeline measure_pipeline(const struct tree *tree) {
    const struct job *job = tree->plan.job;
    double bytes = (double)job->size_bytes, locals = job->roster.most;
    double stretched_bytes = bytes * tree->plan.stretch.local;
    double both_ways_s = 2 * (locals - 1) / locals * stretched_bytes * job->ring.local.busy_s;
    double local_s = tree->in_switch ? stretched_bytes * job->ring.local.busy_s : both_ways_s;
    double chain_s = 2 * tree->chain * stretched_bytes / tree->plan.base.collective.pieces *
                     one_step_s_per_byte(job);
    double channel_s = bytes * job->ring.network.busy_s * tree->plan.stretch.network;
    /* A level takes half a channel's share up and as much down. Two children that share their
     * parent's NIC take longer: half as long again, it is assumed, in all but the top levels. */
    double levels_s = fmax(tree->height, 1.5 * tree->height - 1) * channel_s;
    return (struct pipeline){.steady_s = fmax(local_s, (tree->height > 1 ? 2 : 1) * channel_s),
                             .alone_s = fmax(both_ways_s, chain_s) + levels_s};
}

/* More slices shorten the filling of the pipeline, but each round waits for a link's latency. */
static double choose_slices(struct tree *tree, struct pipeline pipeline) {
    const struct loads *ring = &tree->plan.job->ring;
    double fill_s = fmax(0, pipeline.alone_s - pipeline.steady_s);
    double round_s = tree->height ? ring->network.latency_s : ring->local.latency_s;
    double best = round(sqrt(fill_s / fmax(round_s, 1 / PS_PER_S)));
    tree->slices = (uint32_t)fmin(fmax(best, 1), MAX_SLICES);
    return pipeline.steady_s + fill_s / tree->slices + (tree->slices - 1) * round_s +
           2 * (tree->chain * ring->local.latency_s + tree->height * ring->network.latency_s);
}

static struct tree *new_tree(const struct job *job, uint32_t pieces, uint32_t lanes) {
    static const struct schedule_ops ops = {plan_all_lanes, tree_rounds, tree_message,
                                            plan_involves};
    static const struct collective_data data = {.cargo = tree_cargo};
    struct tree *tree = job_new_plan(job, sizeof *tree, &ops, &data);
    tree->height = binary_tree_height(job->roster.nodes);
    tree->plan.base.collective.pieces = pieces;
    tree->plan.base.collective.schedule.max_lanes = TREES * lanes;
    return tree;
}

/* NCCL's tuner takes a tree's bandwidth to be `tuner_share` of half the rings', unless 0. */
static void finish_tree(struct tree *tree, const struct protocol *protocol, double local_steps_s,
                        double tuner_share) {
    const struct job *job = tree->plan.job;
    struct pipeline pipeline = measure_pipeline(tree);
    double wire_s = choose_slices(tree, pipeline);
    struct collective *collective = &tree->plan.base.collective;
    collective->reduces_in_switches = tree->in_switch;
    collective->parts = TREES * tree->slices;
    double local_messages = 2.0 * collective->pieces, network_messages = tree->height ? 2 : 0;
    collective->schedule.hops_per_chip =
        collective->parts * (local_messages * LOCAL_HOPS + network_messages * NETWORK_HOPS);
    collective->schedule.messages_at_once = TREES * (local_messages + network_messages);
    roster_symmetry(&job->roster, tree->in_switch || tree->channels.lanes_are_positions, false,
                    &collective->schedule.symmetry);

    double software_s = job_start_s(job, protocol, job_piece_s(job)) + local_steps_s +
                        2 * tree->height * job->system->nccl.network_step_s * protocol->tree_steps;
    job_finish_plan(&tree->plan, tree->in_switch ? ALGORITHM_NVLS_TREE : ALGORITHM_TREE,
                    protocol->name, software_s, wire_s);
    double ring_s = 2 * (double)job->size_bytes *
                    fmax(job->ring.local.busy_s,
                         job->ring.network.busy_s / job->system->nccl.network_efficiency);
    if (tuner_share > 0)
        tree->plan.rating_s += fmax(0, ring_s / tuner_share - pipeline.steady_s);
}

struct nccl_plan *nccl_tree(const struct job *job, const struct protocol *protocol) {
    struct channels channels = job->channels;
    channels.count = min_u32(channels.count, MAX_LANES / TREES);
    channels.lanes_are_positions &= channels.count == job->channels.count;
    struct tree *tree = new_tree(job, channels.count, channels.count);
    tree->channels = channels;
    tree->chain = job->roster.most - 1;
    tree->plan.stretch = job_stretch(job, protocol, job->system->nccl.network_efficiency);
    if (job->roster.nodes == 2 && job->roster.most > 1 && protocol->pipelined)
        tree->plan.stretch.network /= TWO_NODE_EFFICIENCY;
    tree->plan.stretch.local = fmax(tree->plan.stretch.local, 1 / CHAIN_EFFICIENCY);
    finish_tree(tree, protocol, 2 * tree->chain * job->system->collectives.step_s * protocol->steps,
                TUNER_TREE_SHARE);
    return &tree->plan;
}

struct nccl_plan *nccl_nvls_tree(const struct job *job, const struct protocol *protocol) {
    struct tree *tree = new_tree(job, job->roster.most, 1);
    tree->in_switch = true;
    tree->chain = 1;
    tree->plan.stretch = job_stretch(job, protocol, 1);
    tree->plan.stretch.local = job_nvls_stretch(job) / job->system->nccl.nvls_tree_efficiency;
    finish_tree(tree, protocol, job->system->nccl.nvls_latency_s, job->roster.nodes > 2 ? 1 : 0);
    return &tree->plan;
}
