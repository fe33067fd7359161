/* folding.c - the symmetry of a cluster.
 *
 * The chip id is cut wherever chips begin to share something: an adapter, a PCIe switch, a CPU, a
 * bridge, a leaf. Each digit between two cuts turns, if all that it tells apart is wired alike. */
#include "base/integers.h"
#include "topology/cluster/cluster.h"

/* How many chips each vertex of that part serves, or 0 if they differ. */
static uint32_t even_span(const struct host *host, enum part part) {
    uint32_t count = host_count(host, part), chips = host->plan.chips;
    if (!count)
        return chips;
    uint32_t span = chips / count;
    for (uint32_t i = 0; i < count; i++)
        if (host->vertices[host->first[part] + i].first_chip != i * span)
            return 0;
    return chips % count ? 0 : span;
}

enum {
    CUT_SWITCH,
    CUT_CPU,
    CUT_ADAPTER,
    CUT_RAILS,
    CUT_BRIDGE,
    CUT_COUNT
};

/* Whether every cut divides the host, and those above it. */
static bool cuts_nest(const uint32_t cuts[CUT_COUNT], uint32_t chips) {
    for (uint32_t i = 0; i < CUT_COUNT; i++) {
        if (!cuts[i] || chips % cuts[i])
            return false;
        for (uint32_t j = 0; j < i; j++)
            if (max_u32(cuts[i], cuts[j]) % min_u32(cuts[i], cuts[j]))
                return false;
    }
    return true;
}

static bool is_under_a_switch(const struct host *host, uint32_t chip) {
    return host->vertices[chip].parent < host->first[PART_CPU];
}

static bool chips_are_alike(const struct host *host) {
    for (uint32_t chip = 1; chip < host->plan.chips; chip++)
        if (host->vertices[chip].ports != host->vertices[0].ports ||
            is_under_a_switch(host, chip) != is_under_a_switch(host, 0))
            return false;
    return true;
}

/* False if the host is too irregular to turn. */
static bool find_cuts(const struct host *host, uint32_t cuts[CUT_COUNT]) {
    const struct host_plan *plan = &host->plan;
    bool bridged = plan->system->node.wiring == NODE_MATRIX;
    cuts[CUT_SWITCH] = even_span(host, PART_PCIE);
    cuts[CUT_CPU] = even_span(host, PART_CPU);
    cuts[CUT_ADAPTER] = even_span(host, PART_NIC);
    cuts[CUT_RAILS] = plan->adapters ? plan->rails * plan->chips_per_adapter : plan->chips;
    cuts[CUT_BRIDGE] = bridged ? min_u32(host_matrix_side(plan->system), plan->chips) : plan->chips;
    bool switch_spans_cpus = host_count(host, PART_PCIE) && cuts[CUT_SWITCH] > cuts[CUT_CPU];
    return cuts_nest(cuts, plan->chips) && chips_are_alike(host) && !switch_spans_cpus;
}

static bool digit_turns(const struct host *host, const uint32_t cuts[CUT_COUNT],
                        struct digit digit) {
    enum node_wiring wiring = host->plan.system->node.wiring;
    if (wiring == NODE_MESH && digit_end(digit) != host->plan.chips)
        return false;
    if (wiring == NODE_MATRIX && digit.stride < cuts[CUT_BRIDGE] && cuts[CUT_BRIDGE] > 2)
        return false;
    /* Among several CPUs, an adapter that serves more than one hangs on the first. */
    bool cpus_alike = host_count(host, PART_CPU) <= 2 &&
                      (!host->plan.adapters || cuts[CUT_ADAPTER] <= cuts[CUT_CPU]);
    return digit.stride < cuts[CUT_CPU] || cpus_alike;
}

static void add_host_turns(struct cluster *cluster) {
    const struct host *host = cluster->host;
    uint32_t cuts[CUT_COUNT];
    if (!find_cuts(host, cuts))
        return;
    for (uint32_t from = 1, to; from < host->plan.chips; from = to) {
        to = host->plan.chips;
        for (uint32_t i = 0; i < CUT_COUNT; i++)
            if (cuts[i] > from)
                to = min_u32(to, cuts[i]);
        struct digit digit = {from, to / from};
        if (digit_turns(host, cuts, digit))
            wiring_add_turn(&cluster->wiring, digit, cluster->system->node.wiring == NODE_MESH);
    }
}

void cluster_add_turns(struct cluster *cluster) {
    const struct fat_tree *tree = &cluster->tree;
    bool hashed = cluster->system->network.multipath == MULTIPATH_ECMP;
    if (hashed || cluster->last_host != cluster->host)
        return;
    add_host_turns(cluster);
    if (cluster->hosts == 1 || cluster->hosts % tree->hosts_per_unit)
        return;
    struct digit hosts = {cluster->host_chips, tree->hosts_per_unit};
    wiring_add_turn(&cluster->wiring, hosts, false);
    if (tree->units % tree->units_per_pod)
        return;
    struct digit units = {digit_end(hosts), tree->units_per_pod};
    wiring_add_turn(&cluster->wiring, units, false);
    wiring_add_turn(&cluster->wiring, (struct digit){digit_end(units), tree->pods}, false);
}

/* The vertex that represents `vertex`. Digits above the host are zero in its first chip anyway. */
static uint32_t fold_vertex(const struct host *host, const struct digits *folded, uint32_t vertex) {
    uint32_t chip = host->vertices[vertex].first_chip;
    for (uint32_t i = 0; i < folded->count && chip; i++)
        if (folded->at[i].stride <= chip)
            chip = digit_with_value(folded->at[i], chip, 0);
    return host_vertex_serving(host, host->vertices[vertex].part, chip);
}

uint32_t cluster_fold_node(const struct fabric *fabric, const struct digits *folded,
                           uint32_t node) {
    const struct cluster *cluster = (const struct cluster *)fabric;
    enum part part = cluster_site(cluster, node).part;
    if (part == PART_CORE)
        return node;
    uint32_t kept = digits_with_index(folded, cluster_first_chip(cluster, node), 0);
    uint32_t host_index = kept / cluster->host_chips, chip = kept % cluster->host_chips;
    if (part < PART_LEAF)
        return cluster_node(cluster, host_index, host_vertex_serving(cluster->host, part, chip));
    uint32_t leaf = cluster_leaf(cluster, host_index, chip / cluster->host->plan.chips_per_adapter);
    return cluster->first_node[part] +
           (part == PART_LEAF ? leaf : leaf / cluster->tree.leaves_per_pod);
}

static uint32_t fold_port_in_host(struct site site, const struct digits *folded, uint32_t port) {
    const struct host *host = site.host;
    uint32_t to = host_link(host, site.vertex, port)->to;
    if (to == NO_VERTEX || to == host->vertices[site.vertex].parent ||
        host->vertices[to].part == site.part)
        return port;
    return host_port_to(host, fold_vertex(host, folded, site.vertex),
                        fold_vertex(host, folded, to));
}

/* Above the chips the graph is a tree, but for the link between CPUs. So a link up keeps its port,
 * and a link down is represented by the one to the representative of its lower end. */
uint32_t cluster_fold_port(const struct fabric *fabric, const struct digits *folded, uint32_t node,
                           uint32_t port) {
    const struct cluster *cluster = (const struct cluster *)fabric;
    if (node < fabric->chips)
        return port;
    struct site site = cluster_site(cluster, node);
    if (site.part < PART_LEAF)
        return fold_port_in_host(site, folded, port);
    uint32_t to = fabric->ops->link(fabric, node, port).to;
    if (to == NO_NODE || port >= cluster_down_ports(cluster, site.part))
        return port;
    struct site below = cluster_site(cluster, cluster_fold_node(fabric, folded, to));
    if (site.part == PART_LEAF)
        return cluster_leaf_port(cluster, below.host_index,
                                 below.vertex - below.host->first[PART_NIC]);
    return site.part == PART_SPINE ? below.index % cluster->tree.leaves_per_pod : below.index;
}
