/* call.h - what NCCL's algorithms share: the call being planned, and the protocols.
 *
 * An algorithm's schedule has the real messages over the real links, in a few large slices. Its
 * protocol's framing makes them longer on the wire. What the software spends along the critical
 * path (the launch, a delay at each step, the filling of its fine-grained pipeline) keeps no link
 * busy, and is charged in one piece at the start. */
#ifndef PODSIM_COLLECTIVES_NCCL_CALL_H
#define PODSIM_COLLECTIVES_NCCL_CALL_H

#include "collectives/nccl/communicator.h"

struct nccl_protocol {
    const char *name;
    double payload;        /* the share of the bytes on the wire */
    double extra_launch_s; /* beyond collectives.launch */
    double steps;          /* a step within a node, in units of collectives.step */
    double crossing;       /* a step between nodes, in units of nccl.network_step */
    double proxy_steps;    /* the least for any step of a ring across nodes, likewise */
    bool pipelined;        /* moves data in chunks, whose pipeline must fill */
    bool needs_fast_links; /* and no CPU on the way to a NIC */
    double window_bytes;   /* the most that a node passes in a nccl.network_step; 0 for no limit */
};

enum {
    PROTOCOL_LL,
    PROTOCOL_LL128,
    PROTOCOL_SIMPLE,
    PROTOCOL_COUNT
};

extern const struct nccl_protocol nccl_protocols[PROTOCOL_COUNT];

struct nccl_call {
    const struct plan_input *input; /* only while planning */
    const struct host *host;
    const struct system *system;
    enum collective_op op;
    uint64_t size_bytes, piece_bytes;
    struct communicator *communicator;
    const struct rank_map *ranks; /* these three are the communicator's */
    const struct channels *channels;
    const struct node_demand *ring;
};

/* Lives in the input's arena. */
const struct nccl_call *call_new(const struct plan_input *input);

/* The first member of the struct of each of NCCL's algorithms. */
struct nccl_plan {
    struct plan base;
    const struct nccl_call *call;
    struct wire_overhead overhead;
};

/* As plan_new(). */
void *call_new_plan(const struct nccl_call *call, size_t bytes, const struct schedule_ops *ops,
                    const struct collective_data *data);

/* The protocol's framing, and what rings and trees lose of a NIC's rate. */
struct wire_overhead call_overhead(const struct nccl_call *call,
                                   const struct nccl_protocol *protocol);

struct library_costs costs_of_overhead(struct wire_overhead overhead);

/* Software's delay to a message between nodes. */
static inline double call_crossing_s(const struct nccl_call *call,
                                     const struct nccl_protocol *protocol) {
    return call->system->nccl.network_step_s * protocol->crossing;
}

/* What the protocol's window adds to `wire_s`, in which a node sends `bytes`. */
double call_stall_s(const struct nccl_call *call, const struct nccl_protocol *protocol,
                    double bytes, double wire_s);

/* What a chain of steps that takes `steps_s` adds to `wire_s`. */
double call_exposed_s(const struct nccl_call *call, double steps_s, double wire_s);

/* The time on the wire of one member's piece within a node. */
static inline double call_piece_s(const struct nccl_call *call) {
    return (double)call->piece_bytes * call->ring->local.busy_s;
}

/* The launch, and the wait for a pipeline to fill whose steps take `step_s` on the wire. */
double call_start_s(const struct nccl_call *call, const struct nccl_protocol *protocol,
                    double step_s);

/* Name the plan, fix its overhead, and charge `software_s` before `wire_s` of transfers. */
void call_finish_plan(struct nccl_plan *plan, enum algorithm algorithm, const char *protocol,
                      double software_s, double wire_s);

/* Let the switch sum the message with its fellows, or else copy it to the whole node. */
void call_merge_in_switch(const struct nccl_call *call, bool adds, struct message *message);

enum {
    BOARD_GPUS = 8 /* on an HGX board */
};

/* Links that a message crosses, roughly. */
enum {
    LOCAL_HOPS = 2,
    NETWORK_HOPS = 7
};

static inline bool call_has_nvls(const struct nccl_call *call) {
    return call->system->node.wiring == NODE_SWITCH && call->system->nccl.nvls_efficiency > 0;
}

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

struct nccl_plan *nccl_sharp(const struct nccl_call *call, const struct nccl_protocol *protocol);
struct nccl_plan *nccl_pat(const struct nccl_call *call, const struct nccl_protocol *protocol);
struct collective *nccl_all_to_all(const struct nccl_call *call, struct error *err);

#endif
