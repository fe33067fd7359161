/* cluster.c - put a cluster together: its hosts, its network, and the numbering of both. */
#include "topology/cluster/cluster.h"

#include "base/integers.h"

/* Jobs of 128 or 256 GPUs take 64 of each rack of 72, so that all their groups are alike. */
static uint32_t chips_per_host(const struct system *system, uint32_t chips) {
    uint32_t full = system->node.chips, even = system->node.even_chips;
    if (chips > full && chips % full && even && even < full && chips % even == 0)
        return even;
    return min_u32(chips, full);
}

static bool build_hosts(struct cluster *cluster, struct arena *arena, uint32_t chips,
                        struct error *err) {
    const struct system *system = cluster->system;
    cluster->host_chips = chips_per_host(system, chips);
    cluster->hosts = (uint32_t)divide_up(chips, cluster->host_chips);
    struct host_plan plan;
    if (!host_plan(&plan, system, cluster->host_chips, cluster->hosts > 1, err))
        return false;
    uint32_t rest = chips % cluster->host_chips;
    plan.has_cpus |= rest && !host_fast_links_join(system, rest);
    cluster->host = host_build(arena, &plan, plan.chips);
    cluster->last_host = rest ? host_build(arena, &plan, rest) : cluster->host;
    return true;
}

/* `switches` is how many real ones a sprayed node stands for. */
static struct up_ports up_ports_for(const struct system *system, struct uplinks up,
                                    uint32_t switches) {
    if (!up.count)
        return (struct up_ports){0};
    struct up_ports ports = {.parents = 1, .ports_per_parent = 1, .cables = switches * up.count};
    if (system->network.multipath == MULTIPATH_ECMP)
        ports =
            (struct up_ports){.parents = up.parents, .ports_per_parent = up.cables, .cables = 1};
    ports.rate_Bps = ports.cables * up.bandwidth_Bps * system->nic.efficiency;
    return ports;
}

static void build_network(struct cluster *cluster) {
    const struct system *system = cluster->system;
    cluster->tree = fat_tree_for(&cluster->host->plan, cluster->hosts);
    cluster->leaf_up = up_ports_for(system, cluster->tree.leaf, 1);
    cluster->spine_up = up_ports_for(system, cluster->tree.spine, cluster->tree.leaf.parents);
    cluster->network_latency_ps = link_latency_ps(system->network.latency_s);
}

static void count_parts(struct cluster *cluster) {
    static const char *const names[CLUSTER_PARTS] = {"chip", "nvswitch", "pcie",  "cpu",
                                                     "nic",  "leaf",     "spine", "core"};
    const struct fat_tree *tree = &cluster->tree;
    uint32_t nodes[CLUSTER_PARTS] = {
        [PART_LEAF] = tree->leaves,
        [PART_SPINE] = tree->pods * cluster->leaf_up.parents,
        [PART_CORE] = cluster->leaf_up.parents * cluster->spine_up.parents,
    };
    struct device_type *types = cluster->wiring.device_types;
    for (uint32_t part = 0; part < CLUSTER_PARTS; part++) {
        if (part < HOST_PARTS)
            nodes[part] = (cluster->hosts - 1) * host_count(cluster->host, part) +
                          host_count(cluster->last_host, part);
        cluster->first_node[part + 1] = cluster->first_node[part] + nodes[part];
        types[part] = (struct device_type){names[part], nodes[part]};
    }
    types[PART_NVSWITCH].count *= (uint32_t)cluster->system->node.links.count;
    types[PART_NIC].count *= cluster->host->plan.nics_per_adapter;
    types[PART_SPINE].count = tree->pods * tree->leaf.parents;
    types[PART_CORE].count = tree->leaf.parents * tree->spine.parents;
    cluster->wiring.cables = (uint64_t)(cluster->hosts - 1) * cluster->host->cables +
                             cluster->last_host->cables +
                             (uint64_t)tree->leaves * tree->leaf.count +
                             (uint64_t)types[PART_SPINE].count * tree->spine.count;
}

static int64_t min_latency_ps(const struct cluster *cluster) {
    int64_t least_ps = cluster->tree.leaf.count ? cluster->network_latency_ps : TIME_LIMIT_PS;
    for (uint32_t i = 0; i < cluster->host->link_count; i++)
        least_ps = min_i64(least_ps, cluster->host->links[i].latency_ps);
    return least_ps < TIME_LIMIT_PS ? least_ps : link_latency_ps(cluster->system->link.latency_s);
}

struct wiring *cluster_wire(struct arena *arena, const struct system *system, uint32_t chips,
                            uint64_t seed, struct error *err) {
    struct cluster *cluster = arena_allocate(arena, 1, sizeof *cluster);
    cluster->system = system;
    cluster->seed = seed;
    if (!build_hosts(cluster, arena, chips, err))
        return NULL;
    if (cluster->hosts > 1)
        build_network(cluster);
    cluster_add_dimensions(cluster);
    count_parts(cluster);
    cluster->wiring.ops = &cluster_wiring_ops;
    cluster->wiring.inner_nodes = cluster->first_node[PART_PCIE];
    cluster->wiring.fabric = (struct fabric){.ops = &cluster_fabric_ops,
                                             .chips = chips,
                                             .nodes = cluster->first_node[CLUSTER_PARTS],
                                             .min_latency_ps = min_latency_ps(cluster)};
    cluster_add_turns(cluster);
    return &cluster->wiring;
}
