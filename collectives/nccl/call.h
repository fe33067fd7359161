/* call.h - what NCCL's algorithms share: the call being planned, and the protocols.
 *
 * An algorithm's schedule has the real messages over the real links, in a few large slices. Its
 * protocol's framing makes them longer on the wire. What the software spends along the critical
 * path (the launch, a delay at each step, the filling of its fine-grained pipeline) keeps no link
 * busy, and is charged in one piece at the start. */
#ifndef PODSIM_COLLECTIVES_NCCL_CALL_H
#define PODSIM_COLLECTIVES_NCCL_CALL_H

#include "collectives/nccl/channels.h"

#include "collectives/plan/algorithm.h"

struct nccl_protocol {
    const char *name;
    double payload;        /* the share of the bytes on the wire */
    double extra_launch_s; /* beyond collectives.launch */
    double steps;          /* a step within a node, in units of collectives.step */
    double ring_steps;     /* a step of a ring across nodes, in units of nccl.network_step */
    double tree_steps;     /* a step of a tree between nodes, likewise */
    bool pipelined;        /* moves data in chunks, whose pipeline must fill */
    bool needs_fast_links;
    double network_cap_Bps; /* the most that a node's proxy threads pass; 0 for no limit */
};

enum {
    PROTOCOL_LL,
    PROTOCOL_LL128,
    PROTOCOL_SIMPLE,
    PROTOCOL_COUNT
};

extern const struct nccl_protocol nccl_protocols[PROTOCOL_COUNT];

/* How long some messages keep the links of a healthy node busy, for the estimates. All nodes are
 * taken to do the same, so what leaves one also enters it. */
struct link_demand {
    double busy_s;    /* of the busiest link */
    double latency_s; /* of the longest way */
};

struct node_demand {
    struct link_demand local, network; /* messages within a node, and between nodes */
    bool uses_pcie;                    /* between chips of one node */
};

struct node_probe {
    const struct host *host;
    double *link_bytes;
    struct node_demand loads;
};

/* Begin, send from chip to chip as often as needed, and end, which releases the probe. */
struct node_probe probe_begin(const struct host *host);
void probe_send(struct node_probe *probe, uint32_t src, uint32_t dst, double bytes);
struct node_demand probe_end(struct node_probe *probe);

struct nccl_call {
    const struct plan_input *input; /* only while planning */
    const struct host *host;
    const struct system *system;
    enum collective_op op;
    uint64_t size_bytes, piece_bytes;
    struct rank_map ranks;
    struct channels channels;
    struct node_demand ring; /* when the channels between them pass one byte to every next member */
};

/* Lives in the input's arena. */
const struct nccl_call *call_new(const struct plan_input *input);

/* How many times longer than its payload a message takes on the wire. */
struct wire_overhead {
    double local, network;
};

/* The first member of the struct of each of NCCL's algorithms. */
struct nccl_plan {
    struct plan base;
    const struct nccl_call *call;
    struct wire_overhead overhead;
    double rating_s; /* what NCCL's tuner expects, which it may misjudge */
};

/* As plan_new(). */
void *call_new_plan(const struct nccl_call *call, size_t bytes, const struct schedule_ops *ops,
                    const struct collective_data *data);

/* The protocol's framing, and across nodes the limits of the library. */
struct wire_overhead call_overhead(const struct nccl_call *call,
                                   const struct nccl_protocol *protocol, double network_efficiency);

/* The time on the wire of one member's piece within a node. */
static inline double call_piece_s(const struct nccl_call *call) {
    return (double)call->piece_bytes * call->ring.local.busy_s;
}

/* The launch, and the wait for a pipeline to fill whose steps take `step_s` on the wire. */
double call_start_s(const struct nccl_call *call, const struct nccl_protocol *protocol,
                    double step_s);

/* Name the plan, fix its overhead, and charge `software_s` before `wire_s` of transfers. */
void call_finish_plan(struct nccl_plan *plan, enum algorithm algorithm, const char *protocol,
                      double software_s, double wire_s);

/* Let the switch sum the message with its fellows, or else copy it to the whole node. */
void call_merge_in_switch(const struct nccl_call *call, bool adds, struct message *message);

/* Links that a message crosses, roughly. */
enum {
    LOCAL_HOPS = 2,
    NETWORK_HOPS = 7
};

/* With NVLS a GPU's own share also goes up to the switch and back. Past a board's eight GPUs the
 * kernel, not the link, sets the pace. */
double call_nvls_overhead(const struct nccl_call *call);

/* The algorithms. Each is planned for one protocol; nccl.c says where each applies. */
struct nccl_plan *nccl_ring(const struct nccl_call *call, const struct nccl_protocol *protocol);
struct nccl_plan *nccl_tree(const struct nccl_call *call, const struct nccl_protocol *protocol);
struct nccl_plan *nccl_nvls_tree(const struct nccl_call *call,
                                 const struct nccl_protocol *protocol);
struct nccl_plan *nccl_nvls(const struct nccl_call *call, const struct nccl_protocol *protocol);
struct nccl_plan *nccl_hierarchical(const struct nccl_call *call,
                                    const struct nccl_protocol *protocol);

/* A hierarchical schedule that takes as long as `model`, in far fewer hops, and folds. */
struct nccl_plan *nccl_stand_in(const struct nccl_plan *model);

#endif
