/* communicator.h - what NCCL works out once for a group: its ranks, its channels, and how long
 * their traffic keeps the links of a healthy cluster busy. The estimates rest on this. */
#ifndef PODSIM_COLLECTIVES_NCCL_COMMUNICATOR_H
#define PODSIM_COLLECTIVES_NCCL_COMMUNICATOR_H

#include "collectives/nccl/channels.h"

/* How many times longer than its payload a message takes on the wire: within a node, and between
 * nodes. */
struct wire_overhead {
    double local, network;
};

struct link_demand {
    double busy_s;    /* of the busiest link */
    double latency_s; /* of the longest way */
};

/* Of a byte that is alone on its way, on average. */
struct mean_path {
    double bytes; /* over which it is the mean */
    double latency_s, s_per_byte;
};

enum {
    MAX_BOTTLENECKS = 8
};

/* What some messages ask of a node. All nodes are taken to do the same, so what leaves one also
 * enters it. */
struct node_demand {
    struct link_demand local, network; /* fast links count as local, even on the way out */
    struct mean_path local_path, network_path;
    bool uses_pcie;  /* between chips of one node */
    bool passes_cpu; /* on the way to a NIC */

    /* The links that some overhead makes the busiest, with their time for each kind of message. */
    uint32_t bottleneck_count;
    struct wire_overhead bottlenecks_s[MAX_BOTTLENECKS];
};

double demand_busy_s(const struct node_demand *demand, struct wire_overhead overhead);

struct node_probe {
    const struct host *host;
    struct wire_overhead *links_s;
    struct node_demand demand;
};

/* Begin, send from chip to chip as often as needed, and end, which releases the probe. */
struct node_probe probe_begin(const struct host *host);
void probe_send(struct node_probe *probe, uint32_t src, uint32_t dst, double bytes);
struct node_demand probe_end(struct node_probe *probe);

/* A level of the network, whose *blocks* (nodes, leaves, pods) the group spans. */
struct network_tier {
    uint32_t block_chips;
    double nodes;           /* of the group in one block */
    double rate_Bps;        /* out of a block, for each of its chips */
    double s_per_byte;      /* when each group sends a byte out of each block, over all channels */
    double added_latency_s; /* beyond the tier below */
    double tree_bytes;      /* out of the busiest block, for each byte of a double tree */
};

struct communicator {
    const struct machine *machine;
    struct rank_map ranks;
    struct channels channels;
    struct node_demand ring; /* when the channels between them pass one byte to every next member */
    double ring_trunk_s_per_byte; /* the same between switches: see trunk_tally.h */
    uint32_t tier_count;
    struct network_tier tiers[MAX_DIMENSIONS];

    /* Found when first asked for. */
    bool knows_all_to_all, knows_trees;
    struct node_demand all_to_all, chains, heads;
};

/* Lives in the input's arena, and serves every later request for the same group. */
struct communicator *communicator_of(const struct plan_input *input);

/* When every member sends one byte to every other. */
const struct node_demand *communicator_all_to_all(struct communicator *communicator);

/* What the busiest node sends for each byte of an all-reduce by two trees. */
double communicator_tree_bytes(const struct communicator *communicator);

/* For one byte of an all-reduce by two trees, fill `chains` (along them and between their heads),
 * `heads` (between those alone, one for each member) and the tiers' `tree_bytes`. */
void communicator_probe_trees(struct communicator *communicator);

#endif
