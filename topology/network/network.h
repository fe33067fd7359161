/* network.h - the scale-out network: the switches that join hosts, whatever is inside those.
 *
 * A network sees only *adapters*: the NICs of a host that serve the same chips, as one node with
 * one link to a switch. It extends a wiring that holds the hosts already, and shares its node
 * numbers. The wiring passes every question about a node from `first_switch` on to the network.
 *
 * (1) Adapters are the nodes just below the switches, host by host. The last host may lack some.
 * (2) An adapter's last port leads to its switch, and that cable is the host's to number and name.
 * (3) The rules of wiring.h hold. */
#ifndef PODSIM_TOPOLOGY_NETWORK_NETWORK_H
#define PODSIM_TOPOLOGY_NETWORK_NETWORK_H

#include "topology/wiring/wiring.h"

/* What a network is asked to join. */
struct network_edge {
    const struct system *system;
    uint32_t hosts;
    uint32_t adapters; /* of one host; 0 if it stands alone, and the network is then empty */
    uint32_t rails;    /* adapter a is on rail a % rails */
    uint32_t nics_per_adapter;
    uint32_t first_adapter; /* its node */
    uint64_t seed;

    uint32_t planes; /* rail r is in plane r % planes, and no switch joins two planes; 0 is 1 */
    uint32_t host_chips;
    uint32_t slice_hosts; /* where the hosts are those of slices */
    bool is_bare; /* each host is one chip and its own adapter, and all cables are the system's
                     `link` */
};

/* One step of the hierarchy that placement and collectives see, from the hosts outward: `size`
 * equal groups of the level before. A network with no regular groups has one level of all hosts. */
struct network_level {
    const char *name;
    uint32_t size;
    double oversubscription; /* beyond that of the level before */
    double added_latency_s;  /* from end to end, likewise */
    bool is_symmetric;       /* its groups can trade places without changing links or routes */
    bool only_as_a_whole;    /* but only by turning all of them, as on a ring */
};

enum {
    MAX_NETWORK_LEVELS = 4
};

struct network;

/* As in fabric_ops and wiring_ops, of switches alone. */
struct network_ops {
    uint32_t (*switch_of)(const struct network *network, uint32_t host, uint32_t adapter);
    uint32_t (*port_count)(const struct network *network, uint32_t node);
    struct link_spec (*link)(const struct network *network, uint32_t node, uint32_t port);

    /* The word of a flow between two chips, and the port towards an adapter. */
    uint64_t (*route)(const struct network *network, uint32_t src, uint32_t dst, uint32_t rotation,
                      uint32_t flow);
    uint32_t (*next_port)(const struct network *network, uint32_t node, uint32_t host,
                          uint32_t adapter, uint64_t *route);

    /* Of a link between two switches. */
    uint32_t (*wire_count)(const struct network *network, uint32_t node, uint32_t port);
    struct wire (*wire)(const struct network *network, uint32_t node, uint32_t port,
                        uint32_t index);

    /* Links between the farthest adapters' switches, and how many times narrower than the NICs of
     * half the hosts the cut between the halves is. */
    uint32_t (*diameter)(const struct network *network);
    double (*oversubscription)(const struct network *network);

    /* Only if it has symmetry. The wiring's own fold_node() gives the representative of an adapter.
     */
    uint32_t (*fold_node)(const struct network *network, const struct coordinates *folded,
                          uint32_t node);
    uint32_t (*fold_port)(const struct network *network, const struct coordinates *folded,
                          uint32_t node, uint32_t port);

    /* Optional. Why a system key changes nothing here, or NULL if it may. */
    const char *(*why_idle)(const struct network *network, const char *key, bool keeps_to_rails);

    /* Optional. An adapter's cables, where they may differ from the system's NICs. */
    const struct cable_type *(*adapter_cable)(const struct network *network, uint32_t host,
                                              uint32_t adapter);
};

/* The first member of each kind's own struct. */
struct network {
    const struct network_ops *ops;
    const struct wiring *wiring;
    struct network_edge edge;
    uint32_t first_switch;
    uint64_t first_cable;   /* of those between its switches, which are the wiring's last */
    uint64_t copper_cables; /* of all that it has; the others are optical */
    bool rails_are_alike;   /* and so are all adapters of a rail */
    uint32_t level_count;
    struct network_level levels[MAX_NETWORK_LEVELS];
};

/* A kind of network. It adds its devices, cables and least latency to `wiring`. NULL on failure. */
typedef const struct network *network_builder(struct arena *arena, struct wiring *wiring,
                                              const struct network_edge *edge, struct error *err);

/* For a builder, before it adds devices. */
void network_begin(struct network *network, struct wiring *wiring, const struct network_edge *edge,
                   const struct network_ops *ops);

static inline void network_add_level(struct network *network, struct network_level level) {
    network->levels[network->level_count++] = level;
}

/* The usual cable from an adapter to its switch, and from one switch to another. */
struct cable_type network_edge_cable(const struct network_edge *edge);
struct cable_type network_trunk_cable(const struct network_edge *edge);

/* What there is to buy and to power. The cables include those of the NICs, and an optical cable has
 * a transceiver at each end. */
struct network_parts {
    uint64_t switches, cables, transceivers;
    uint64_t switch_ports; /* in use */
};

struct network_parts network_count_parts(const struct network *network);

/* A switch's link down to an adapter, which leads nowhere if the cluster ends before that. */
struct link_spec network_link_to_adapter(const struct network *network, uint32_t host,
                                         uint32_t adapter);

/* For the wiring: the cables of any link of a switch, and the rank that holds a switch. */
uint32_t network_wire_count(const struct network *network, uint32_t node, uint32_t port);
struct wire network_wire(const struct network *network, uint32_t node, uint32_t port,
                         uint32_t index);
uint32_t network_owner(const struct network *network, uint32_t node, uint32_t ranks);

/* Append the levels to the wiring's dimensions and, if the hosts are alike, to its symmetries.
 * `inner` has the chips below the first level as its coordinate, and one chip's rate and latency
 * through two hosts and their cables. `nic_Bps` is a chip's share of the NICs, which its host may
 * not fill. */
void network_add_dimensions(const struct network *network, struct wiring *wiring,
                            struct dimension inner, double nic_Bps, bool hosts_are_alike);

#endif
