/* fat_tree.c - a *unit* is the hosts under one set of leaves, one leaf for each rail. A *pod* is
 * the units under one set of spines. With several pods, spine s of every pod meets the others at
 * its own group of core switches. Every switch but those at the top faces half its ports down.
 *
 * Where traffic is sprayed, the spines of a pod are one node and so are all core switches, with one
 * link for all the cables between two nodes. With ECMP each switch is a node and each cable a link.
 * A node has its ports down first, in the order of what lies below, then those up. Cables are
 * numbered by leaf and uplink, then by spine and uplink.
 *
 * Each *plane* is such a tree over its own rails. Within a tier the planes' nodes alternate, so a
 * node's number there is its *place* in its plane x the planes + its plane.
 *
 * A route goes up until the destination lies below, then down. Its word is 0 where traffic is
 * sprayed. With ECMP it is the flow's hash, of which each choice of a cable uses up a part. */
#include "topology/network/fat_tree.h"

#include "base/hash.h"
#include "base/text.h"

#include <math.h>

enum {
    LEAF,
    SPINE,
    CORE,
    TIERS
};

/* The cables that go up from each real switch of a tier. Uplink i leads to parent i / cables. */
struct uplinks {
    uint32_t count;   /* 0 at the top */
    uint32_t parents; /* different switches above */
    uint32_t cables;  /* to each of them */
    double bandwidth_Bps;
};

struct switch_tier {
    struct uplinks up;
    uint64_t first_cable;

    /* As the engine sees it. */
    uint32_t first_node, nodes, down_ports, up_ports;
    uint32_t parents, ports_per_parent, cables_per_link;
    struct link_spec uplink; /* but for where it leads */
};

struct fat_tree {
    struct network network;
    const char *cable_kind;
    uint32_t leaf_type; /* of device */
    uint32_t adapters_per_rail, hosts_per_unit, units, pods;
    uint32_t leaves_per_pod; /* in one plane */
    bool hashed;
    struct switch_tier tiers[TIERS];
};

static const struct fat_tree *tree_of(const struct network *network) {
    return (const struct fat_tree *)network;
}

static uint32_t tier_of(const struct fat_tree *tree, uint32_t node) {
    return (node >= tree->tiers[SPINE].first_node) + (node >= tree->tiers[CORE].first_node);
}

static uint32_t place_of(const struct fat_tree *tree, uint32_t index) {
    uint32_t planes = tree->network.edge.planes;
    return planes == 1 ? index : index / planes;
}

/* The number within a tier of the node at `place`, in the same plane as node `index` of any. */
static uint32_t in_plane_of(const struct fat_tree *tree, uint32_t index, uint32_t place) {
    uint32_t planes = tree->network.edge.planes;
    return planes == 1 ? place : place * planes + index % planes;
}

static uint32_t leaf_of(const struct fat_tree *tree, uint32_t host, uint32_t adapter) {
    uint32_t rails = tree->network.edge.rails;
    return host / tree->hosts_per_unit * rails + adapter % rails;
}

static uint32_t leaf_port(const struct fat_tree *tree, uint32_t host, uint32_t adapter) {
    return host % tree->hosts_per_unit * tree->adapters_per_rail +
           adapter / tree->network.edge.rails;
}

static uint32_t switch_of(const struct network *network, uint32_t host, uint32_t adapter) {
    return network->first_switch + leaf_of(tree_of(network), host, adapter);
}

static uint32_t port_count(const struct network *network, uint32_t node) {
    const struct switch_tier *tier = &tree_of(network)->tiers[tier_of(tree_of(network), node)];
    return tier->down_ports + tier->up_ports;
}

/* Switches with the same parents are siblings: the leaves of a pod, or spine s of every pod. */
static uint32_t family_of(const struct fat_tree *tree, uint32_t tier, uint32_t index,
                          uint32_t spines_per_pod) {
    return tier == LEAF ? index / tree->leaves_per_pod : index % spines_per_pod;
}

static struct link_spec link_at(const struct network *network, uint32_t node, uint32_t port) {
    const struct fat_tree *tree = tree_of(network);
    uint32_t level = tier_of(tree, node), rails = network->edge.rails;
    const struct switch_tier *tier = &tree->tiers[level];
    uint32_t index = node - tier->first_node, spines_per_pod = tree->tiers[LEAF].parents;
    if (port >= tier->down_ports) {
        struct link_spec link = tier->uplink;
        uint32_t family = family_of(tree, level, place_of(tree, index), spines_per_pod);
        link.to =
            tier[1].first_node + in_plane_of(tree, index,
                                             family * tier->parents + (port - tier->down_ports) /
                                                                          tier->ports_per_parent);
        return link;
    }
    if (level == LEAF)
        return network_link_to_adapter(
            network, index / rails * tree->hosts_per_unit + port / tree->adapters_per_rail,
            port % tree->adapters_per_rail * rails + index % rails);
    const struct switch_tier *below = tier - 1;
    uint32_t family = place_of(tree, index) / below->parents,
             sibling = port / below->ports_per_parent;
    struct link_spec link = below->uplink;
    link.to =
        below->first_node + in_plane_of(tree, index,
                                        level == SPINE ? family * tree->leaves_per_pod + sibling
                                                       : sibling * spines_per_pod + family);
    return link.to < tier->first_node ? link : (struct link_spec){.to = NO_NODE};
}

static uint64_t route_of(const struct network *network, uint32_t src, uint32_t dst,
                         uint32_t rotation, uint32_t flow) {
    if (!tree_of(network)->hashed)
        return 0;
    uint64_t pair = hash_add(hash_add(network->edge.seed, src), dst);
    return hash_add(hash_add(pair, flow), rotation) & ~ROUTE_DETOUR;
}

static uint32_t pick(uint64_t *route, uint32_t choices) {
    if (choices == 1)
        return 0;
    uint32_t choice = (uint32_t)(*route % choices);
    *route /= choices;
    return choice;
}

static uint32_t next_port(const struct network *network, uint32_t node, uint32_t host,
                          uint32_t adapter, uint64_t *route) {
    const struct fat_tree *tree = tree_of(network);
    const struct switch_tier *leaves = &tree->tiers[LEAF], *spines = &tree->tiers[SPINE];
    uint32_t leaf = leaf_of(tree, host, adapter);
    if (node < spines->first_node)
        return node - leaves->first_node == leaf
                   ? leaf_port(tree, host, adapter)
                   : leaves->down_ports + pick(route, leaves->up_ports);
    leaf = place_of(tree, leaf);
    uint32_t pod = leaf / tree->leaves_per_pod;
    if (node >= tree->tiers[CORE].first_node)
        return pod * spines->ports_per_parent + pick(route, spines->ports_per_parent);
    if (pod != place_of(tree, node - spines->first_node) / leaves->parents)
        return spines->down_ports + pick(route, spines->up_ports);
    return leaf % tree->leaves_per_pod * leaves->ports_per_parent +
           pick(route, leaves->ports_per_parent);
}

static uint32_t wire_count(const struct network *network, uint32_t node, uint32_t port) {
    const struct switch_tier *tier = &tree_of(network)->tiers[tier_of(tree_of(network), node)];
    return (port < tier->down_ports ? tier - 1 : tier)->cables_per_link;
}

static struct wire wire_up(const struct fat_tree *tree, uint32_t level, uint32_t node,
                           uint32_t up_port, uint32_t index) {
    const struct switch_tier *tier = &tree->tiers[level];
    const struct uplinks *up = &tier->up;
    uint64_t link = (uint64_t)(node - tier->first_node) * tier->up_ports + up_port;
    uint64_t cable = link * tier->cables_per_link + index;
    uint32_t lower = (uint32_t)(cable / up->count);
    const struct device_type *types = &tree->network.wiring->device_types[tree->leaf_type + level];
    uint32_t lower_place =
        place_of(tree, node - tier->first_node) * types[0].per_node + lower % types[0].per_node;
    uint32_t upper_place =
        family_of(tree, level, lower_place, tree->tiers[LEAF].up.parents) * up->parents +
        (uint32_t)(cable % up->count) / up->cables;
    uint32_t upper = in_plane_of(tree, node - tier->first_node, upper_place / types[1].per_node) *
                         types[1].per_node +
                     upper_place % types[1].per_node;
    return (struct wire){.id = 2 * (tier->first_cable + cable),
                         .src = {tree->leaf_type + level, lower},
                         .dst = {tree->leaf_type + level + 1, upper},
                         .kind = tree->cable_kind,
                         .tier = level == LEAF ? "spine" : "core",
                         .bandwidth_Bps = up->bandwidth_Bps};
}

static struct wire wire_at(const struct network *network, uint32_t node, uint32_t port,
                           uint32_t index) {
    const struct fat_tree *tree = tree_of(network);
    uint32_t level = tier_of(tree, node);
    const struct switch_tier *tier = &tree->tiers[level];
    if (port >= tier->down_ports)
        return wire_up(tree, level, node, port - tier->down_ports, index);
    uint32_t bundle = tier[-1].ports_per_parent;
    uint32_t port_back =
        place_of(tree, node - tier->first_node) % tier[-1].parents * bundle + port % bundle;
    return wire_reversed(
        wire_up(tree, level - 1, link_at(network, node, port).to, port_back, index));
}

static uint32_t diameter(const struct network *network) {
    return 2 * ((tree_of(network)->tiers[LEAF].up.count > 0) + (tree_of(network)->pods > 1));
}

static double oversubscription(const struct network *network) {
    const struct system *system = network->edge.system;
    return (tree_of(network)->units > 1 ? system->network.oversubscription : 1) *
           (tree_of(network)->pods > 1 ? system->network.core_oversubscription : 1);
}

/* A sprayed network is a tree of nodes, so a link down is represented by the one to the
 * representative of its lower end. This gives that link's switch, and its port. */
static uint32_t fold_link_down(const struct network *network, const struct coordinates *folded,
                               uint32_t lower, uint32_t *port) {
    const struct fat_tree *tree = tree_of(network);
    const struct fabric *fabric = &network->wiring->fabric;
    lower = fabric->ops->fold_node(fabric, folded, lower);
    if (lower < network->first_switch) {
        uint32_t host = (lower - network->edge.first_adapter) / network->edge.adapters;
        uint32_t adapter = (lower - network->edge.first_adapter) % network->edge.adapters;
        *port = leaf_port(tree, host, adapter);
        return switch_of(network, host, adapter);
    }
    const struct switch_tier *tier = &tree->tiers[tier_of(tree, lower)];
    *port = place_of(tree, lower - tier->first_node) % tier[1].down_ports;
    return link_at(network, lower, tier->down_ports).to;
}

static uint32_t fold_node(const struct network *network, const struct coordinates *folded,
                          uint32_t node) {
    uint32_t port;
    return fold_link_down(network, folded, link_at(network, node, 0).to, &port);
}

static uint32_t fold_port(const struct network *network, const struct coordinates *folded,
                          uint32_t node, uint32_t port) {
    uint32_t to = link_at(network, node, port).to;
    if (to < node)
        fold_link_down(network, folded, to, &port);
    return port;
}

static const char *why_idle(const struct network *network, const char *key, bool keeps_to_rails) {
    const struct fat_tree *tree = tree_of(network);
    if (same_text(key, "network.core_oversubscription") && tree->pods == 1)
        return "its network needs no third tier";
    if (!has_word("network.oversubscription network.multipath network.latency", key))
        return NULL;
    if (tree->tiers[LEAF].nodes == 1)
        return "all its nodes are under one leaf switch";
    if (!tree->tiers[LEAF].up.count)
        return "each plane fits under one leaf switch";
    if (tree->units == 1 && keeps_to_rails)
        return "each rail fits under one leaf switch, so no traffic goes up to the spines; use "
               "more nodes, a lower network.switch_ports or network.pxn=false";
    return NULL;
}

static struct fat_tree *new_tree(struct arena *arena, struct wiring *wiring,
                                 const struct network_edge *edge, const char *cable_kind,
                                 bool hashed) {
    static const struct network_ops ops = {switch_of,        port_count, link_at,   route_of,
                                           next_port,        wire_count, wire_at,   diameter,
                                           oversubscription, fold_node,  fold_port, why_idle};
    struct fat_tree *tree = arena_allocate(arena, 1, sizeof *tree);
    *tree = (struct fat_tree){
        .cable_kind = cable_kind, .leaf_type = wiring->device_type_count, .hashed = hashed};
    network_begin(&tree->network, wiring, edge, &ops);
    tree->network.rails_are_alike = !hashed;
    return tree;
}

/* Append a tier of `nodes` that each stand for so many `switches`. Its uplinks are sized. */
static void add_tier(struct fat_tree *tree, struct wiring *wiring, uint32_t level, uint32_t nodes,
                     uint32_t switches, uint32_t down_ports) {
    static const char *const names[TIERS] = {"leaf", "spine", "core"};
    const struct system *system = tree->network.edge.system;
    struct switch_tier *tier = &tree->tiers[level];
    tier->first_node = wiring->fabric.nodes;
    tier->nodes = nodes;
    tier->down_ports = down_ports;
    wiring_add_devices(wiring, names[level], nodes, switches);
    if (!tier->up.count)
        return;
    tier->parents = tree->hashed ? tier->up.parents : 1;
    tier->ports_per_parent = tree->hashed ? tier->up.cables : 1;
    tier->cables_per_link = tree->hashed ? 1 : switches * tier->up.count;
    tier->up_ports = tier->parents * tier->ports_per_parent;
    tier->uplink.rate_Bps = tier->cables_per_link * tier->up.bandwidth_Bps * system->nic.efficiency;
    tier->uplink.latency_ps = link_latency_ps(system->network.latency_s);
    tier->first_cable = wiring_add_cables(wiring, (uint64_t)nodes * switches * tier->up.count,
                                          tier->uplink.latency_ps);
}

static void add_tiers(struct fat_tree *tree, struct wiring *wiring) {
    const struct switch_tier *leaves = &tree->tiers[LEAF], *spines = &tree->tiers[SPINE];
    uint32_t planes = tree->network.edge.planes;
    add_tier(tree, wiring, LEAF, tree->units * tree->network.edge.rails, 1,
             tree->hosts_per_unit * tree->adapters_per_rail);
    add_tier(tree, wiring, SPINE, planes * tree->pods * leaves->parents,
             tree->hashed ? 1 : leaves->up.parents,
             tree->leaves_per_pod * leaves->ports_per_parent);
    add_tier(tree, wiring, CORE, planes * leaves->parents * spines->parents,
             tree->hashed ? 1 : leaves->up.parents * spines->up.parents,
             tree->pods * spines->ports_per_parent);
}

/* Groups can trade places only if those within them can. */
static void add_level(struct fat_tree *tree, struct network_level level) {
    struct network *network = &tree->network;
    level.is_symmetric &= network->level_count
                              ? network->levels[network->level_count - 1].is_symmetric
                              : !tree->hashed;
    network_add_level(network, level);
}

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
static struct uplinks uplinks_for(uint32_t switches, uint32_t down, double down_Bps, double ratio,
                                  uint32_t radix) {
    struct uplinks up = {.count = (uint32_t)ceil(down / ratio)};
    up.bandwidth_Bps = down_Bps * down / (ratio * up.count);
    up.parents = min_u32((uint32_t)divide_up((uint64_t)switches * up.count, radix), up.count);
    while (up.count % up.parents)
        up.parents++;
    up.cables = up.count / up.parents;
    return up;
}

static void size_for_radix(struct fat_tree *tree) {
    const struct network_edge *edge = &tree->network.edge;
    const struct system *system = edge->system;
    uint32_t radix = system->network.switch_ports, down_ports = radix / 2;
    tree->adapters_per_rail = edge->adapters / edge->rails;
    uint32_t nics_per_rail = tree->adapters_per_rail * edge->nics_per_adapter;
    uint32_t rails = edge->rails / edge->planes; /* of one plane */
    bool plane_is_one_switch =
        edge->planes > 1 && rails == 1 && edge->hosts <= radix / nics_per_rail;
    tree->hosts_per_unit =
        plane_is_one_switch ? edge->hosts : group_size(edge->hosts, down_ports / nics_per_rail);
    tree->units = (uint32_t)divide_up(edge->hosts, tree->hosts_per_unit);
    uint32_t leaves = tree->units * rails;
    uint32_t units_per_pod =
        leaves <= radix ? tree->units : group_size(tree->units, down_ports / rails);
    tree->pods = (uint32_t)divide_up(tree->units, units_per_pod);
    tree->leaves_per_pod = units_per_pod * rails;

    struct uplinks *leaf = &tree->tiers[LEAF].up;
    if (leaves > 1)
        *leaf = uplinks_for(tree->leaves_per_pod, tree->hosts_per_unit * nics_per_rail,
                            system->nic.bandwidth_Bps, system->network.oversubscription,
                            tree->pods > 1 ? down_ports : radix);
    if (tree->pods > 1)
        tree->tiers[SPINE].up =
            uplinks_for(tree->pods, tree->leaves_per_pod * leaf->cables, leaf->bandwidth_Bps,
                        system->network.core_oversubscription, radix);

    double up_and_down_s = 2 * system->network.latency_s;
    add_level(tree, (struct network_level){"node", tree->hosts_per_unit, 1, 0,
                                           edge->hosts % tree->hosts_per_unit == 0});
    add_level(tree, (struct network_level){"leaf", units_per_pod, system->network.oversubscription,
                                           up_and_down_s, tree->units % units_per_pod == 0});
    add_level(tree, (struct network_level){"pod", tree->pods, system->network.core_oversubscription,
                                           up_and_down_s, true});
}

const struct network *fat_tree_build(struct arena *arena, struct wiring *wiring,
                                     const struct network_edge *edge, struct error *err) {
    (void)err;
    struct fat_tree *tree =
        new_tree(arena, wiring, edge, "network", edge->system->network.multipath == MULTIPATH_ECMP);
    if (edge->adapters)
        size_for_radix(tree);
    add_tiers(tree, wiring);
    return &tree->network;
}

const struct network *fat_tree_of_slices(struct arena *arena, struct wiring *wiring,
                                         const struct network_edge *edge, struct error *err) {
    (void)err;
    uint32_t slices = edge->hosts / edge->slice_hosts;
    const struct system *system = edge->system;
    struct fat_tree *tree = new_tree(arena, wiring, edge, "dcn", false);
    tree->adapters_per_rail = tree->pods = 1;
    tree->units = tree->leaves_per_pod = slices;
    tree->hosts_per_unit = edge->hosts / slices;
    uint32_t nics = tree->hosts_per_unit * edge->nics_per_adapter;
    tree->tiers[LEAF].up = (struct uplinks){
        nics, 1, nics, system->nic.bandwidth_Bps / system->network.oversubscription};
    add_level(tree, (struct network_level){"slice", slices, system->network.oversubscription,
                                           2 * system->network.latency_s, true});
    add_tiers(tree, wiring);
    return &tree->network;
}
