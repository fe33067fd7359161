/* probe.h - how long some messages keep the links of a healthy node busy, for NCCL's estimates.
 * All nodes are taken to do the same, so what leaves one also enters it. */
#ifndef PODSIM_COLLECTIVES_NCCL_PROBE_H
#define PODSIM_COLLECTIVES_NCCL_PROBE_H

#include "topology/cluster/cluster.h"

/* Of messages within a node, or of those between nodes. */
struct load {
    double busy_s;    /* of the busiest link */
    double latency_s; /* of the longest way */
};

struct loads {
    struct load local, network;
    bool uses_pcie; /* between chips of one node */
};

struct probe {
    const struct cluster *cluster;
    double *link_bytes;
    struct loads loads;
};

/* Begin, send from chip to chip as often as needed, and end, which releases the probe. */
struct probe probe_begin(const struct cluster *cluster);
void probe_send(struct probe *probe, uint32_t src, uint32_t dst, double bytes);
struct loads probe_end(struct probe *probe);

#endif
