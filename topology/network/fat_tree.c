#include "topology/network/fat_tree.h"

#include "base/integers.h"

#include <math.h>

/* How many of `count` go into each group of at most `room`. Groups are made equal where that
 * leaves them more than half full, since a regular cluster folds. */
static uint32_t group_size(uint32_t count, uint32_t room) {
    room = max_u32(room, 1);
    if (count <= room)
        return count;
    for (uint32_t size = room; 2 * size > room; size--)
        if (count % size == 0)
            return size;
    return room;
}

/* From each of `switches` that have `down` cables of `down_Bps` below them. Where the ratio gives
 * no whole number of uplinks, they are slowed so that it holds exactly. */
static struct uplinks uplinks_for(uint32_t switches, uint32_t down, double down_Bps,
                                  double oversubscription, uint32_t radix) {
    struct uplinks up = {.count = (uint32_t)ceil(down / oversubscription)};
    up.bandwidth_Bps = down_Bps * down / (oversubscription * up.count);
    up.parents = min_u32((uint32_t)divide_up((uint64_t)switches * up.count, radix), up.count);
    while (up.count % up.parents)
        up.parents++;
    up.cables = up.count / up.parents;
    return up;
}

struct fat_tree fat_tree_for(const struct host_plan *plan, uint32_t hosts) {
    const struct system *system = plan->system;
    uint32_t radix = system->network.switch_ports, down_ports = radix / 2;
    struct fat_tree tree = {.adapters_per_rail = plan->adapters / plan->rails};
    uint32_t nics_per_rail = tree.adapters_per_rail * plan->nics_per_adapter;

    tree.hosts_per_unit = group_size(hosts, down_ports / nics_per_rail);
    tree.units = (uint32_t)divide_up(hosts, tree.hosts_per_unit);
    tree.leaves = tree.units * plan->rails;
    tree.units_per_pod =
        tree.leaves <= radix ? tree.units : group_size(tree.units, down_ports / plan->rails);
    tree.pods = (uint32_t)divide_up(tree.units, tree.units_per_pod);
    tree.leaves_per_pod = tree.units_per_pod * plan->rails;

    if (tree.leaves > 1)
        tree.leaf = uplinks_for(tree.leaves_per_pod, tree.hosts_per_unit * nics_per_rail,
                                system->nic.bandwidth_Bps, system->network.oversubscription,
                                tree.pods > 1 ? down_ports : radix);
    if (tree.pods > 1)
        tree.spine =
            uplinks_for(tree.pods, tree.leaves_per_pod * tree.leaf.cables, tree.leaf.bandwidth_Bps,
                        system->network.core_oversubscription, radix);
    return tree;
}
