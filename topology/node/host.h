/* host.h - the wiring inside one server or NVLink domain: a small graph that a cluster repeats.
 *
 *     nvswitch          cpu ---- cpu       Chips are joined by *fast* links (NVLink, xGMI), through
 *      /    \          /   \               a switch or in pairs, and hang in a PCIe tree with the
 *   chip    chip     pcie   nic            NICs. Only the parts that some route needs are built.
 *     |       |      /   \    \
 *   pcie    pcie   chip chip  (network)    All NVSwitches of a host are one vertex, and so are the
 *     |       |                            NICs that serve the same chips (an *adapter*).
 *    nic     nic
 *
 * Vertices are numbered part by part, chips first. */
#ifndef PODSIM_TOPOLOGY_NODE_HOST_H
#define PODSIM_TOPOLOGY_NODE_HOST_H

#include "topology/wiring/wiring.h"

enum {
    MAX_HOST_CHIPS = 1024,
    MAX_SERVER_CHIPS = 16, /* a larger NVLink domain spans several servers */
    NO_VERTEX = UINT16_MAX
};

/* The first types of device of a cluster. */
enum host_part {
    PART_CHIP = CHIP_DEVICE,
    PART_NVSWITCH,
    PART_PCIE,
    PART_CPU,
    PART_NIC,
    HOST_PARTS
};

/* What all hosts of a cluster share, the partly filled one too. */
struct host_plan {
    const struct system *system;
    uint32_t chips;
    uint32_t adapters;          /* 0 when the host stands alone */
    uint32_t chips_per_adapter; /* adapter a serves the a-th run of this many chips */
    uint32_t nics_per_adapter;
    uint32_t rails; /* adapter a is on rail a % rails */
    uint32_t
        planes; /* with more than one, data must leave by the NIC that matches its receiver's */
    bool has_cpus;
};

/* One direction of a bundle of cables. */
struct host_link {
    uint32_t to;                  /* NO_VERTEX for an adapter's link to the network */
    uint32_t first_cable, cables; /* numbered within the host */
    bool backward;                /* the second of the two directions */
    bool fast;
    struct cable_type cable;
    double rate_Bps;
    int64_t latency_ps;
};

struct host_vertex {
    enum host_part part;
    uint32_t first_chip; /* of those that it serves */
    uint32_t parent;     /* in the PCIe tree, or NO_VERTEX */
    uint32_t first_link, ports;
};

struct host {
    struct host_plan plan;
    uint32_t first[HOST_PARTS + 1]; /* vertex of each part; the last entry counts all */
    struct host_vertex *vertices;
    struct host_link *links;
    uint32_t link_count, cables;

    /* Ports, at vertex * plan.chips + chip: to that chip of this host, and of any other host. */
    uint16_t *inward, *outward;
};

/* Checks the node's keys. A host that is not `networked` gets no NICs. */
bool host_plan(struct host_plan *plan, const struct system *system, uint32_t chips, bool networked,
               struct error *err);

/* The host with only its first `present` chips. */
const struct host *host_build(struct arena *arena, const struct host_plan *plan, uint32_t present);

static inline uint32_t host_count(const struct host *host, enum host_part part) {
    return host->first[part + 1] - host->first[part];
}

static inline const struct host_link *host_link(const struct host *host, uint32_t vertex,
                                                uint32_t port) {
    return &host->links[host->vertices[vertex].first_link + port];
}

/* The next link from `vertex` on the way to `chip` of the same host, or of another. */
static inline const struct host_link *host_step(const struct host *host, uint32_t vertex,
                                                uint32_t chip, bool leaving) {
    const uint16_t *ports = leaving ? host->outward : host->inward;
    return host_link(host, vertex, ports[vertex * host->plan.chips + chip]);
}

/* The port of `from` that leads straight to its neighbour `to`. */
uint32_t host_port_to(const struct host *host, uint32_t from, uint32_t to);

/* The vertex of that part which serves `chip`. There must be one. */
uint32_t host_vertex_serving(const struct host *host, enum host_part part, uint32_t chip);

/* Cables straight between two different chips of a host. */
uint32_t host_cables_between(const struct system *system, uint32_t chip, uint32_t other);

/* Cables from one chip to all the NVSwitches of its host; 0 if it has none. */
uint32_t host_cables_to_switches(const struct system *system);

/* The most of `nics`, at least one, that `chips` can share evenly. */
uint32_t host_even_nics(uint32_t chips, uint32_t nics);

/* The NICs of a node that is like the system's, but has `chips` GPUs. */
uint32_t host_share_of_nics(const struct system *system, uint32_t chips);

/* The side of the matrix `node.links`, which repeats along the diagonal. */
uint32_t host_matrix_side(const struct system *system);

/* Whether fast links alone join the first `chips` of a host. */
bool host_fast_links_join(const struct system *system, uint32_t chips);

/* The way from a vertex to `chip` of the same host, or up to the network's first switch. */
struct host_path {
    uint32_t links;
    double latency_s, rate_Bps; /* of the narrowest */
};

struct host_path host_path(const struct host *host, uint32_t from, uint32_t chip, bool leaving);

/* Append the host's own to those of a wiring. */
void host_add_dimensions(const struct host *host, struct wiring *wiring);
void host_add_symmetries(const struct host *host, struct wiring *wiring);

/* As fold_port() of sim/fabric.h. */
uint32_t host_fold_port(const struct host *host, const struct coordinates *folded, uint32_t vertex,
                        uint32_t port);

/* Fill `inward` and `outward`. */
void host_find_routes(struct host *host, struct arena *arena);

/* Nominal bandwidth from the lower half of the chips to the upper half. */
double host_bisection_Bps(const struct host *host);

#endif
