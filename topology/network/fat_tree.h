/* fat_tree.h - folded Clos networks of up to three tiers: leaves, spines and a core. */
#ifndef PODSIM_TOPOLOGY_NETWORK_FAT_TREE_H
#define PODSIM_TOPOLOGY_NETWORK_FAT_TREE_H

#include "topology/network/network.h"

/* Rail-optimised, and as small as switches of `network.switch_ports` allow. Each of the edge's
 * planes is a tree of its own. */
network_builder fat_tree_build;

/* One leaf for each slice, with an uplink for each NIC, under one spine. Traffic is sprayed. */
network_builder fat_tree_of_slices;

#endif
