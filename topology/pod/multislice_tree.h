/* multislice_tree.h - the network that joins slices, as multislice.c lays it out. Above the chips
 * it is a tree, so one set of rules serves every level. A node's ports lead first to what is below
 * it, then up; a chip's last port is its PCIe. */
#ifndef PODSIM_TOPOLOGY_POD_MULTISLICE_TREE_H
#define PODSIM_TOPOLOGY_POD_MULTISLICE_TREE_H

#include "topology/wiring/wiring.h"

/* Both the order of the nodes and the types of device. Only a star has a switch. */
enum level {
    CHIP = CHIP_DEVICE,
    SWITCH,
    HOST,
    NIC,
    LEAF,
    SPINE,
    LEVELS
};

/* The cables that lead up from a level. */
struct tier {
    struct link_spec link;
    const char *kind, *name;
    double bandwidth_Bps;
    uint32_t cables_per_link;
    uint64_t first_cable;
};

struct multislice {
    struct wiring wiring;
    const struct wiring *slice;
    uint32_t slices, nics_per_host;
    struct digits within_host, host_of_slice; /* digits of a chip's id */
    uint32_t first_node[LEVELS + 1];
    uint32_t ports_down[LEVELS]; /* a chip's are the slice's own */
    struct tier up[LEVELS];
};

extern const struct fabric_ops multislice_fabric_ops;
extern const struct wiring_ops multislice_wiring_ops;

static inline uint32_t slice_chips(const struct multislice *net) {
    return net->slice->fabric.chips;
}

static inline enum level level_up(enum level level) {
    return level == CHIP ? HOST : level + 1;
}

/* Of all that a slice sends up from `level`. */
static inline double slice_share(const struct multislice *net, enum level level, double per_link) {
    return per_link * (net->first_node[level + 1] - net->first_node[level]) / net->slices;
}

#endif
