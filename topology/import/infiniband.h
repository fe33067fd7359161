/* infiniband.h - a subnet as ibnetdiscover lists it: nodes, and every cable once from each end. */
#ifndef PODSIM_TOPOLOGY_IMPORT_INFINIBAND_H
#define PODSIM_TOPOLOGY_IMPORT_INFINIBAND_H

#include "base/numbering.h"
#include "topology/import/draft.h"

struct subnet_node {
    const char *id, *description;
    bool is_switch, is_adapter; /* a router is neither */
    bool is_listed;             /* in its own right, not only as a peer */
    uint32_t device;            /* of the draft, for a switch */
};

struct subnet_end {
    uint32_t node, port;
};

struct subnet_port {
    struct subnet_end near, far;
    uint32_t line;
    double bandwidth_Bps;
};

struct subnet {
    struct network_draft *draft;
    struct numbering ids, ends; /* number the nodes and the ports */
    LIST_OF(struct subnet_node) nodes;
    LIST_OF(struct subnet_port) ports;
};

/* Either form, and check that each cable has both its ends. */
bool subnet_read(struct subnet *subnet, char *text, struct error *err);

#endif
