/* dimension.h - a machine's shape, as collectives and placement see it. */
#ifndef PODSIM_TOPOLOGY_WIRING_DIMENSION_H
#define PODSIM_TOPOLOGY_WIRING_DIMENSION_H

#include "sim/coordinate.h"

enum dimension_kind {
    DIMENSION_RING,    /* a torus axis that wraps */
    DIMENSION_LINE,    /* one that does not */
    DIMENSION_SWITCH,  /* every chip has one link to a switch: NVSwitch, PCIe, the ideal switch */
    DIMENSION_DIRECT,  /* links between pairs: a full mesh, a cube mesh, bridges */
    DIMENSION_NETWORK, /* through NICs: nodes of a leaf, leaves, pods, slices */
};

/* Dimensions cover the chip id from its fastest coordinate up; none has size 1. A count that is no
 * multiple of the node size leaves the last dimension partly filled. */
struct dimension {
    const char *name; /* "x", "y", "z", "slice", "gpu", "bridge", "node", "leaf", "pod" */
    struct coordinate coordinate;
    enum dimension_kind kind;
    double rate_Bps;  /* of payload, healthy: one link of a ring or line, else one chip's share */
    double latency_s; /* from chip to chip, for one step along it */
    bool twisted;     /* a short axis of a twisted torus: its wrap shifts the long axes by half */
};

static inline bool dimension_is_on_grid(const struct dimension *dimension) {
    return dimension->kind == DIMENSION_RING || dimension->kind == DIMENSION_LINE;
}

enum {
    MAX_DIMENSIONS = 8,
    NODE_NAME_BYTES = 32
};

#endif
