/* dimensions.c - a cluster as whoever places work on it sees it: GPUs, bridges, nodes, leaves and
 * pods, each with the rate and latency of a step along it. */
#include "topology/cluster/cluster.h"

#include <math.h>

/* The latency from chip 0 to another chip of its host or to its leaf, and the narrowest link. */
static struct dimension measure_way(const struct host *host, uint32_t chip, bool leaving) {
    struct dimension way = {.rate_Bps = INFINITY};
    for (uint32_t at = 0; at != (leaving ? NO_VERTEX : chip);) {
        const struct host_link *link = host_step(host, at, chip, leaving);
        way.rate_Bps = fmin(way.rate_Bps, link->rate_Bps);
        way.latency_s += link->cable.latency_s;
        at = link->to;
    }
    return way;
}

static double fast_rate_Bps(const struct host *host) {
    double rate_Bps = 0;
    for (uint32_t port = 0; port < host->vertices[0].ports; port++)
        if (host_link(host, 0, port)->fast)
            rate_Bps += host_link(host, 0, port)->rate_Bps;
    return rate_Bps;
}

static void add_host_dimension(struct cluster *cluster, const char *name, struct digit digit) {
    if (digit.size < 2)
        return;
    const struct host *host = cluster->host;
    struct dimension dimension = measure_way(host, digit.stride, false);
    bool fast = host_step(host, 0, digit.stride, false)->fast;
    dimension.name = name;
    dimension.digit = digit;
    dimension.kind = fast && !host_count(host, PART_NVSWITCH) ? DIMENSION_DIRECT : DIMENSION_SWITCH;
    dimension.rate_Bps = fast ? fast_rate_Bps(host) : dimension.rate_Bps;
    wiring_add_dimension(&cluster->wiring, dimension);
}

static void add_host_dimensions(struct cluster *cluster) {
    uint32_t chips = cluster->host_chips, bridged = chips;
    if (cluster->system->node.wiring == NODE_MATRIX &&
        chips % host_matrix_side(cluster->system) == 0)
        bridged = host_matrix_side(cluster->system);
    add_host_dimension(cluster, "gpu", (struct digit){1, bridged});
    add_host_dimension(cluster, "bridge", (struct digit){bridged, chips / bridged});
}

static void add_network_dimensions(struct cluster *cluster) {
    const struct system *system = cluster->system;
    const struct fat_tree *tree = &cluster->tree;
    struct dimension dimension = measure_way(cluster->host, 0, true);
    dimension.kind = DIMENSION_NETWORK;
    const struct host_plan *plan = &cluster->host->plan;
    dimension.rate_Bps /= plan->chips_per_adapter;
    /* Uplinks are sized for the NICs, even where PCIe cannot fill those. */
    double cables_Bps =
        payload_Bps(&system->nic) * plan->nics_per_adapter / plan->chips_per_adapter;
    dimension.latency_s *= 2;
    dimension.digit = (struct digit){1, cluster->host_chips};
    const struct {
        const char *name;
        uint32_t size;
        double oversubscription;
    } levels[] = {
        {"node", tree->hosts_per_unit, 1},
        {"leaf", tree->units_per_pod, system->network.oversubscription},
        {"pod", tree->pods, system->network.core_oversubscription},
    };
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        dimension.name = levels[i].name;
        dimension.digit = (struct digit){digit_end(dimension.digit), levels[i].size};
        cables_Bps /= levels[i].oversubscription;
        dimension.rate_Bps = fmin(dimension.rate_Bps, cables_Bps);
        wiring_add_dimension(&cluster->wiring, dimension);
        dimension.latency_s += 2 * system->network.latency_s;
    }
}

void cluster_add_dimensions(struct cluster *cluster) {
    add_host_dimensions(cluster);
    if (cluster->hosts > 1)
        add_network_dimensions(cluster);
}
