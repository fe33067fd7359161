/* fat_tree.h - the size of the rail-optimised network above the hosts.
 *
 * A *unit* is the hosts under one set of leaves, one leaf for each rail. A *pod* is the units under
 * one set of spines. When more than one pod is needed, spine s of every pod meets the others at
 * its own group of core switches. Every switch turns half its ports down, but those at the top. */
#ifndef PODSIM_TOPOLOGY_NETWORK_FAT_TREE_H
#define PODSIM_TOPOLOGY_NETWORK_FAT_TREE_H

#include "topology/node/host.h"

/* The cables that go up from each switch of a level. Uplink i leads to parent i / cables. */
struct uplinks {
    uint32_t count;   /* 0 at the top */
    uint32_t parents; /* different switches above */
    uint32_t cables;  /* to each of them */
    double bandwidth_Bps;
};

/* Zeroed for a host that stands alone. */
struct fat_tree {
    uint32_t hosts_per_unit, units_per_pod;
    uint32_t units, pods;
    uint32_t leaves, leaves_per_pod;
    uint32_t adapters_per_rail; /* of one host */
    struct uplinks leaf, spine;
};

struct fat_tree fat_tree_for(const struct host_plan *plan, uint32_t hosts);

#endif
