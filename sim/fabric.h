/* fabric.h - the network as the engine sees it: nodes, one-way links and routes.
 *
 * A fabric answers by arithmetic, so that no rank has to hold the whole graph. Chips are nodes
 * 0 to chips - 1 and the other nodes only forward. A link is named by its node and port; it may
 * stand for a bundle of parallel cables over which traffic is sprayed.
 *
 * Every function gives the same answer on every rank and in any order of calls. */
#ifndef PODSIM_SIM_FABRIC_H
#define PODSIM_SIM_FABRIC_H

#include "sim/coordinate.h"

#define NO_NODE UINT32_MAX

/* Set in the word of every route that a fault has changed, and in no other. */
#define ROUTE_DETOUR (UINT64_C(1) << 63)

enum {
    MAX_CHIPS = 1 << 24,
    MAX_PACKET_BYTES = 1 << 20,
    MAX_ROUTES = 24, /* equally short ones between two chips that a message is split over */
};

struct link_spec {
    uint32_t to;        /* NO_NODE for a port with no cable */
    double rate_Bps;    /* of payload, after efficiency, faults and jitter; 0 when down */
    int64_t latency_ps; /* at least the fabric's min_latency_ps */
};

/* A coordinate of the chip id that can be shifted cyclically without changing links or routes. */
struct cyclic_symmetry {
    struct coordinate coordinate;
    bool as_a_whole; /* like a ring. Otherwise like a switch: any part of it is cyclic too */
};

struct fabric;

struct fabric_ops {
    uint32_t (*port_count)(const struct fabric *fabric, uint32_t node);
    struct link_spec (*link)(const struct fabric *fabric, uint32_t node, uint32_t port);

    /* Fill `routes` with the equally good routes between two different chips, and return how
     * many there are (at least one). On a torus these are the shortest displacements, with plus
     * before minus; route i takes the axes in the order rotated by (rotation + i) mod 3. `flow`
     * tells apart the flows between one pair of chips, for hashing; so does `rotation`.
     * A route is one word that only the fabric reads. */
    uint32_t (*routes)(const struct fabric *fabric, uint32_t src, uint32_t dst, uint32_t rotation,
                       uint32_t flow, uint64_t routes[MAX_ROUTES]);

    /* The port by which to leave `node`, which is not `dst`; never one that is down. May use up
     * part of `*route`. Runs once a hop, so it must be quick: no division on a torus. */
    uint32_t (*next_port)(const struct fabric *fabric, uint32_t node, uint32_t dst,
                          uint64_t *route);

    /* The rank that holds `node`. Blocks should be compact and even; a rank may hold nothing. */
    uint32_t (*owner)(const struct fabric *fabric, uint32_t node, uint32_t ranks);

    /* How much longer than nominal the chip computes: 1 when healthy. */
    double (*compute_stretch)(const struct fabric *fabric, uint32_t chip);

    /* Folding, needed only where `symmetries` is not empty. `folded` holds parts of their
     * coordinates, and generates a group of translations. Of each class of chips the one with those
     * coordinates at zero is simulated. fold_node gives the like representative of a node that is
     * no chip, and fold_port the port there that represents the link (node, port). Both must be
     * constant on a class and tell classes apart. The ports of a chip are the same all through its
     * class. */
    uint32_t (*fold_node)(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node);
    uint32_t (*fold_port)(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node, uint32_t port);

    /* For packet mode and samples only: the cables that a link stands for. */
    uint32_t (*cable_count)(const struct fabric *fabric, uint32_t node, uint32_t port);

    /* Optional. Drop from `folded` the coordinates that cannot shift unless others do. */
    void (*limit_fold)(const struct fabric *fabric, struct coordinates *folded);
};

/* The first member of each kind of fabric. */
struct fabric {
    const struct fabric_ops *ops;
    uint32_t chips, nodes;
    int64_t min_latency_ps;               /* the engine's lookahead: at least 1 */
    const struct fabric_ops *healthy_ops; /* without faults and jitter; NULL if there are none */

    /* Of the healthy fabric, and empty where routes are hashed. Under these shifts a route's word
     * must not change, since it orders simultaneous arrivals: keep absolute ids out of it. */
    uint32_t symmetry_count;
    struct cyclic_symmetry symmetries[MAX_COORDINATES];

    /* Packet mode only. */
    uint32_t packet_bytes;
    uint64_t buffer_bytes; /* of one virtual channel of one cable; at least a packet */

    /* Links among the nodes from this one on also buffer a round trip of data. 0 for none. */
    uint32_t first_long_haul_node;
};

static inline bool fabric_has_detours(const struct fabric *fabric) {
    return fabric->healthy_ops && fabric->healthy_ops->routes != fabric->ops->routes;
}

struct route_survey {
    uint32_t links;
    double slowest_Bps;
};

/* Follow the first route between two different chips. */
struct route_survey fabric_survey_route(const struct fabric *fabric, uint32_t src, uint32_t dst);

#endif
