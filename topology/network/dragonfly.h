/* dragonfly.h - groups of fully joined switches, with cables between every two groups (Kim, Dally,
 * Scott and Abts, ISCA 2008). */
#ifndef PODSIM_TOPOLOGY_NETWORK_DRAGONFLY_H
#define PODSIM_TOPOLOGY_NETWORK_DRAGONFLY_H

#include "topology/network/network.h"

/* With as many groups as the hosts fill. */
network_builder dragonfly_build;

/* The chips of a full group; 0 if the network is no dragonfly. `network` may be NULL. */
uint32_t dragonfly_group_chips(const struct network *network);

/* For UGAL. If `node` is the first switch on a route by Valiant's rule, give the minimal route and
 * one by that rule which leaves by another port. */
bool dragonfly_choices(const struct network *network, uint32_t node, uint32_t dst, uint64_t route,
                       uint64_t routes[2]);

#endif
