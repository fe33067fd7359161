#include "topology/pod/multislice_tree.h"

#include "base/integers.h"

#include <math.h>

struct place {
    enum level level;
    uint32_t index;
};

static const struct multislice *network_of(const struct fabric *fabric) {
    return (const struct multislice *)fabric;
}

static struct place place_of(const struct multislice *net, uint32_t node) {
    enum level level = CHIP;
    while (node >= net->first_node[level + 1])
        level++;
    return (struct place){level, node - net->first_node[level]};
}

static uint32_t node_at(const struct multislice *net, struct place place) {
    return net->first_node[place.level] + place.index;
}

/* The node of that level which serves `chip`. */
static struct place above(const struct multislice *net, uint32_t chip, enum level level) {
    uint32_t slice = chip / slice_chips(net);
    if (level == HOST || level == NIC)
        return (struct place){level, slice * net->ports_down[LEAF] +
                                         digits_index(&net->host_of_slice, chip)};
    if (level == CHIP)
        return (struct place){CHIP, chip};
    return (struct place){level, level == SPINE ? 0 : slice};
}

static uint32_t first_chip(const struct multislice *net, struct place place) {
    uint32_t hosts = net->ports_down[LEAF];
    if (place.level == HOST || place.level == NIC)
        return digits_with_index(&net->host_of_slice, place.index / hosts * slice_chips(net),
                                 place.index % hosts);
    return place.level == CHIP ? place.index : place.index * slice_chips(net);
}

/* From a host or higher. */
static struct place below(const struct multislice *net, struct place place, uint32_t port) {
    if (place.level == HOST)
        return (struct place){CHIP,
                              digits_with_index(&net->within_host, first_chip(net, place), port)};
    return (struct place){place.level - 1, place.index * net->ports_down[place.level] + port};
}

/* The port of a host or higher that leads down towards `chip`. */
static uint32_t port_down(const struct multislice *net, enum level level, uint32_t chip) {
    if (level == HOST)
        return digits_index(&net->within_host, chip);
    return above(net, chip, level - 1).index % net->ports_down[level];
}

/* A chip or a switch, as the slice's own wiring knows it. */
struct local {
    uint32_t slice, node;
};

static struct local local_of(const struct multislice *net, struct place place) {
    uint32_t chips = slice_chips(net);
    return place.level == CHIP ? (struct local){place.index / chips, place.index % chips}
                               : (struct local){place.index, chips};
}

static struct place global_of(const struct multislice *net, uint32_t slice, uint32_t node) {
    uint32_t chips = slice_chips(net);
    return node < chips ? (struct place){CHIP, slice * chips + node}
                        : (struct place){SWITCH, slice};
}

static bool within_slice(const struct multislice *net, struct place place, uint32_t port) {
    return place.level < HOST && port < net->ports_down[place.level];
}

static uint32_t port_count(const struct fabric *fabric, uint32_t node) {
    enum level level = place_of(network_of(fabric), node).level;
    return network_of(fabric)->ports_down[level] + (level != SWITCH && level != SPINE);
}

/* A link of the tree, by its two ends. */
struct branch {
    struct place lower, upper;
    bool downward;
};

static struct branch branch_at(const struct multislice *net, struct place place, uint32_t port) {
    if (port < net->ports_down[place.level])
        return (struct branch){below(net, place, port), place, true};
    return (struct branch){place, above(net, first_chip(net, place), level_up(place.level)), false};
}

static struct link_spec link_at(const struct fabric *fabric, uint32_t node, uint32_t port) {
    const struct multislice *net = network_of(fabric);
    struct place place = place_of(net, node);
    if (within_slice(net, place, port)) {
        const struct fabric *slice = &net->slice->fabric;
        struct local local = local_of(net, place);
        struct link_spec link = slice->ops->link(slice, local.node, port);
        if (link.to != NO_NODE)
            link.to = node_at(net, global_of(net, local.slice, link.to));
        return link;
    }
    struct branch branch = branch_at(net, place, port);
    struct link_spec link = net->up[branch.lower.level].link;
    link.to = node_at(net, branch.downward ? branch.lower : branch.upper);
    return link;
}

static uint32_t plan_routes(const struct fabric *fabric, uint32_t src, uint32_t dst,
                            uint32_t rotation, uint32_t flow, uint64_t routes[MAX_ROUTES]) {
    const struct fabric *slice = &network_of(fabric)->slice->fabric;
    if (src / slice->chips == dst / slice->chips)
        return slice->ops->routes(slice, src % slice->chips, dst % slice->chips, rotation, flow,
                                  routes);
    routes[0] = 0;
    return 1;
}

static uint32_t next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                          uint64_t *route) {
    const struct multislice *net = network_of(fabric);
    struct place place = place_of(net, node);
    if (place.level < HOST) {
        const struct fabric *slice = &net->slice->fabric;
        struct local local = local_of(net, place);
        uint32_t local_dst = dst - local.slice * slice->chips;
        if (local_dst < slice->chips)
            return slice->ops->next_port(slice, local.node, local_dst, route);
    } else if (above(net, dst, place.level).index == place.index) {
        return port_down(net, place.level, dst);
    }
    return net->ports_down[place.level];
}

/* Equal teams of ranks take equal runs of slices, and a team cuts each of its slices alike. */
static uint32_t owner(const struct fabric *fabric, uint32_t node, uint32_t ranks) {
    const struct multislice *net = network_of(fabric);
    const struct fabric *slice = &net->slice->fabric;
    uint32_t teams = (uint32_t)greatest_common_divisor(net->slices, ranks),
             team_ranks = ranks / teams;
    uint32_t chip = first_chip(net, place_of(net, node));
    uint32_t team = chip / (fabric->chips / teams);
    return team * team_ranks + slice->ops->owner(slice, chip % slice->chips, team_ranks);
}

static uint32_t fold_node(const struct fabric *fabric, const struct digits *folded, uint32_t node) {
    const struct multislice *net = network_of(fabric);
    struct place place = place_of(net, node);
    return node_at(net,
                   above(net, digits_with_index(folded, first_chip(net, place), 0), place.level));
}

static uint32_t fold_port(const struct fabric *fabric, const struct digits *folded, uint32_t node,
                          uint32_t port) {
    const struct multislice *net = network_of(fabric);
    struct place place = place_of(net, node);
    if (place.level == SWITCH)
        return digits_with_index(folded, port, 0);
    if (place.level < LEAF || port == net->ports_down[place.level])
        return port;
    uint32_t chip = first_chip(net, below(net, place, port));
    return port_down(net, place.level, digits_with_index(folded, chip, 0));
}

static void limit_fold(const struct fabric *fabric, struct digits *folded) {
    const struct fabric *slice = &network_of(fabric)->slice->fabric;
    if (slice->ops->limit_fold)
        slice->ops->limit_fold(slice, folded);
}

static struct device device_at(const struct multislice *net, struct place place, uint32_t cable) {
    if (place.level == NIC)
        return (struct device){NIC, place.index * net->nics_per_host + cable};
    return (struct device){place.level, place.index};
}

static uint32_t node_of(const struct wiring *wiring, struct device device) {
    const struct multislice *net = network_of(&wiring->fabric);
    return net->first_node[device.type] +
           device.index / (device.type == NIC ? net->nics_per_host : 1);
}

static uint32_t wire_count(const struct wiring *wiring, uint32_t node, uint32_t port) {
    const struct multislice *net = network_of(&wiring->fabric);
    struct place place = place_of(net, node);
    if (within_slice(net, place, port))
        return net->slice->ops->wire_count(net->slice, local_of(net, place).node, port);
    return net->up[branch_at(net, place, port).lower.level].cables_per_link;
}

static struct wire slice_wire(const struct multislice *net, struct place place, uint32_t port,
                              uint32_t index) {
    const struct wiring *slice = net->slice;
    struct local local = local_of(net, place);
    struct wire wire = slice->ops->wire(slice, local.node, port, index);
    wire.id += 2 * slice->cables * local.slice;
    wire.src = device_at(net, place, 0);
    wire.dst = device_at(net, global_of(net, local.slice, slice->ops->node_of(slice, wire.dst)), 0);
    return wire;
}

static struct wire wire_at(const struct wiring *wiring, uint32_t node, uint32_t port,
                           uint32_t index) {
    const struct multislice *net = network_of(&wiring->fabric);
    struct place place = place_of(net, node);
    if (within_slice(net, place, port))
        return slice_wire(net, place, port, index);
    struct branch branch = branch_at(net, place, port);
    const struct tier *tier = &net->up[branch.lower.level];
    uint64_t cable =
        tier->first_cable + (uint64_t)branch.lower.index * tier->cables_per_link + index;
    return (struct wire){
        .id = 2 * cable + branch.downward,
        .src = device_at(net, place, index),
        .dst = device_at(net, branch.downward ? branch.lower : branch.upper, index),
        .kind = tier->kind,
        .tier = tier->name,
        .bandwidth_Bps = tier->bandwidth_Bps,
    };
}

static uint32_t diameter(const struct wiring *wiring) {
    const struct wiring *slice = network_of(&wiring->fabric)->slice;
    return max_u32(slice->ops->diameter(slice), 2 * (SPINE - HOST + 1));
}

static double bisection_Bps(const struct wiring *wiring) {
    const struct multislice *net = network_of(&wiring->fabric);
    double slice_Bps = INFINITY;
    for (enum level level = CHIP; level < SPINE; level = level_up(level)) {
        const struct tier *tier = &net->up[level];
        slice_Bps =
            fmin(slice_Bps, slice_share(net, level, tier->bandwidth_Bps * tier->cables_per_link));
    }
    uint32_t half = net->slices / 2;
    return half * slice_Bps;
}

const struct fabric_ops multislice_fabric_ops = {
    .port_count = port_count,
    .link = link_at,
    .routes = plan_routes,
    .next_port = next_port,
    .owner = owner,
    .fold_node = fold_node,
    .fold_port = fold_port,
    .limit_fold = limit_fold,
};

const struct wiring_ops multislice_wiring_ops = {
    .node_of = node_of,
    .wire_count = wire_count,
    .wire = wire_at,
    .diameter = diameter,
    .bisection_Bps = bisection_Bps,
};
