/* wiring.h - what each kind of fabric gives: the healthy graph and its real parts.
 *
 * The engine sees nodes and links; users see devices and cables. A node is one device or several
 * that traffic is sprayed over, and a link is one cable or a bundle. Names, faults, jitter and
 * detours are built on this interface, once for all kinds (faults/).
 *
 * (1) Where a link leads from a to b, another leads from b to a over the same cables.
 * (2) A link's rate is proportional to the sum of its cables' bandwidths.
 * (3) Routes leave the top bit of their word, ROUTE_DETOUR, clear.
 * (4) A wiring lives in an arena and owns nothing else. */
#ifndef PODSIM_TOPOLOGY_WIRING_WIRING_H
#define PODSIM_TOPOLOGY_WIRING_WIRING_H

#include "hardware/system.h"
#include "sim/fabric.h"
#include "sim/time.h"
#include "topology/wiring/dimension.h"

enum {
    CHIP_DEVICE = 0,
    MAX_DEVICE_TYPES = 10
};

struct device_type {
    const char *name; /* "chip", "nvswitch", "leaf": letters only */
    uint32_t count;   /* may be 0 */
    uint32_t per_node;

    /* Where nodes stand for unequal numbers of devices: each device's node, and each node's first
     * device, both counted within the type. NULL otherwise. */
    const uint32_t *node_of, *first_of;
};

/* Named by its type and index: "leaf3". */
struct device {
    uint32_t type, index;
};

/* One direction of one cable, when healthy. */
struct wire {
    uint64_t id; /* below twice the wiring's cable count; the other direction is id ^ 1 */
    struct device src, dst;
    const char *kind, *tier; /* as in struct cable */
    double bandwidth_Bps;    /* nominal */
};

struct wiring;

struct wiring_ops {
    /* The cables of a link: none for a port that leads nowhere. */
    uint32_t (*wire_count)(const struct wiring *wiring, uint32_t node, uint32_t port);
    struct wire (*wire)(const struct wiring *wiring, uint32_t node, uint32_t port, uint32_t index);

    /* Links on the way between the farthest chips. Asked only by `systems`. */
    uint32_t (*diameter)(const struct wiring *wiring);

    /* Nominal, one way, across the narrowest cut into halves. Asked only by `systems`. */
    double (*bisection_Bps)(const struct wiring *wiring);
};

/* The first member of each kind's own struct. */
struct wiring {
    struct fabric fabric; /* machine.c adds compute_stretch, cable_count and the packet sizes */
    const struct wiring_ops *ops;
    uint64_t cables;

    /* Nodes below this are the chips and the switches of their own fast fabric. A detour keeps to
     * them if it can, rather than cut a corner through PCIe. */
    uint32_t inner_nodes;

    /* Nodes below this are in hosts or slices, and a healthy route enters none but those of its
     * ends. 0 where chips are not so grouped. */
    uint32_t first_switch;

    /* Chips first, and in the order of their nodes. After the last type's comes the count. */
    uint32_t device_type_count, first_node[MAX_DEVICE_TYPES + 1];
    struct device_type device_types[MAX_DEVICE_TYPES];
    const struct host *host;       /* of a GPU cluster */
    const struct chip_grid *grid;  /* of a mesh or a torus: one slice */
    const struct network *network; /* that joins its hosts or slices, if it has one */

    uint32_t dimension_count;
    struct dimension dimensions[MAX_DIMENSIONS];

    struct damage *damage; /* set by faults/; NULL while healthy */
};

/* One that has chips and nothing else yet. */
struct wiring wiring_of(const struct fabric_ops *fabric_ops, const struct wiring_ops *ops,
                        uint32_t chips);

/* Append a type of device, and `nodes` that each stand for so many of them. */
void wiring_add_devices(struct wiring *wiring, const char *name, uint32_t nodes, uint32_t per_node);

/* Append cables of at least that latency, and return the number of the first. */
uint64_t wiring_add_cables(struct wiring *wiring, uint64_t count, int64_t latency_ps);

/* Append a dimension, unless it has only one place. */
static inline void wiring_add_dimension(struct wiring *wiring, struct dimension dimension) {
    if (dimension.coordinate.size > 1)
        wiring->dimensions[wiring->dimension_count++] = dimension;
}

/* Append a cyclic symmetry, unless it has only one place. */
static inline void wiring_add_symmetry(struct wiring *wiring, struct coordinate coordinate,
                                       bool as_a_whole) {
    if (coordinate.size > 1)
        wiring->fabric.symmetries[wiring->fabric.symmetry_count++] =
            (struct cyclic_symmetry){coordinate, as_a_whole};
}

static inline uint32_t wiring_type_of(const struct wiring *wiring, uint32_t node) {
    uint32_t type = CHIP_DEVICE;
    while (node >= wiring->first_node[type + 1])
        type++;
    return type;
}

static inline struct device first_device_of(const struct wiring *wiring, uint32_t node) {
    uint32_t type = wiring_type_of(wiring, node), index = node - wiring->first_node[type];
    const struct device_type *known = &wiring->device_types[type];
    return (struct device){type,
                           known->first_of ? known->first_of[index] : index * known->per_node};
}

static inline uint32_t device_node(const struct wiring *wiring, struct device device) {
    const struct device_type *known = &wiring->device_types[device.type];
    return wiring->first_node[device.type] +
           (known->node_of ? known->node_of[device.index] : device.index / known->per_node);
}

static inline bool same_device(struct device a, struct device b) {
    return a.type == b.type && a.index == b.index;
}

/* As faults and the database spell it. An unknown name is an error that lists those there are. */
void device_name(const struct wiring *wiring, struct device device, char name[NODE_NAME_BYTES]);
bool device_find(const struct wiring *wiring, const char *name, struct device *device,
                 struct error *err);

static inline struct wire wire_reversed(struct wire wire) {
    return (struct wire){wire.id ^ 1, wire.dst, wire.src, wire.kind, wire.tier, wire.bandwidth_Bps};
}

/* No link is faster than a picosecond, which the engine needs as its lookahead. */
static inline int64_t link_latency_ps(double latency_s) {
    int64_t latency_ps = ps_from_s(latency_s);
    return latency_ps > 0 ? latency_ps : 1;
}

static inline double payload_Bps(const struct cable_type *type) {
    return type->bandwidth_Bps * type->efficiency;
}

/* A link over a bundle of like cables, but for where it leads. */
static inline struct link_spec link_of_cables(const struct cable_type *type, uint32_t cables) {
    return (struct link_spec){NO_NODE, cables * payload_Bps(type),
                              link_latency_ps(type->latency_s)};
}

#endif
