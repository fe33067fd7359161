/* multislice.c - copies of one slice, joined by the data-centre network:
 *
 *     chip --PCIe-- host --PCIe-- NICs ---- network
 *
 * A host serves a block of neighbouring chips and sprays over its NICs. Traffic within a slice
 * keeps to the slice's own links. A node's ports lead first to what is below it, or for a chip to
 * the rest of its slice, and then up. */
#include "base/units.h"
#include "topology/network/fat_tree.h"
#include "topology/network/sites.h"
#include "topology/pod/pod.h"

#include <math.h>

enum {
    MAX_NICS = 4 * MAX_CHIPS,
    BOARD_AXES = 2 /* a host's chips lie in a plane */
};

/* The types of device, before the network's. Only a star has a switch. */
enum slice_part {
    CHIP = CHIP_DEVICE,
    SWITCH,
    HOST,
    NIC,
    SLICE_PARTS
};

/* The cables that lead up from each node of a part. */
struct slice_uplink {
    const char *kind, *tier;
    struct cable_type cable;
    uint32_t cables;
    struct link_spec link; /* but for where it leads */
    uint64_t first_cable;
};

struct multislice {
    struct wiring wiring;
    const struct wiring *slice;
    const struct network *network;
    uint32_t slices, slice_chips, slice_hosts;
    struct coordinates within_host, host_of_slice; /* coordinates of a chip's id */
    uint32_t down_ports[SLICE_PARTS];
    struct slice_uplink up[SLICE_PARTS];
};

struct slice_node {
    enum slice_part part;
    uint32_t index;
};

static const struct multislice *multislice_of(const void *fabric_or_wiring) {
    return fabric_or_wiring;
}

static bool in_network(const struct multislice *pod, uint32_t node) {
    return node >= pod->wiring.first_node[SLICE_PARTS];
}

static struct slice_node locate(const struct multislice *pod, uint32_t node) {
    enum slice_part part = wiring_type_of(&pod->wiring, node);
    return (struct slice_node){part, node - pod->wiring.first_node[part]};
}

static uint32_t host_of(const struct multislice *pod, uint32_t chip) {
    return chip / pod->slice_chips * pod->slice_hosts +
           coordinates_index(&pod->host_of_slice, chip);
}

static uint32_t node_serving(const struct multislice *pod, enum slice_part part, uint32_t chip) {
    if (part == CHIP)
        return chip;
    return pod->wiring.first_node[part] +
           (part == SWITCH ? chip / pod->slice_chips : host_of(pod, chip));
}

static uint32_t first_chip(const struct multislice *pod, struct slice_node at) {
    if (at.part < HOST)
        return at.part == CHIP ? at.index : at.index * pod->slice_chips;
    return coordinates_with_index(&pod->host_of_slice,
                                  at.index / pod->slice_hosts * pod->slice_chips,
                                  at.index % pod->slice_hosts);
}

/* Of a chip or a switch: its slice, and its node as the slice's own wiring knows it. */
static uint32_t slice_of(const struct multislice *pod, struct slice_node at) {
    return at.part == CHIP ? at.index / pod->slice_chips : at.index;
}

static uint32_t local_node(const struct multislice *pod, struct slice_node at) {
    return at.part == CHIP ? at.index % pod->slice_chips : pod->slice_chips;
}

static bool within_slice(const struct multislice *pod, struct slice_node at, uint32_t port) {
    return at.part < HOST && port < pod->down_ports[at.part];
}

static uint32_t port_count(const struct fabric *fabric, uint32_t node) {
    const struct multislice *pod = multislice_of(fabric);
    if (in_network(pod, node))
        return pod->network->ops->port_count(pod->network, node);
    enum slice_part part = locate(pod, node).part;
    return pod->down_ports[part] + (part != SWITCH);
}

/* The lower end of a link that is not within a slice. */
static struct slice_node lower_end(const struct multislice *pod, struct slice_node at,
                                   uint32_t port) {
    if (port == pod->down_ports[at.part])
        return at;
    if (at.part == NIC)
        return (struct slice_node){HOST, at.index};
    return (struct slice_node){
        CHIP, coordinates_with_index(&pod->within_host, first_chip(pod, at), port)};
}

static struct link_spec link_at(const struct fabric *fabric, uint32_t node, uint32_t port) {
    const struct multislice *pod = multislice_of(fabric);
    if (in_network(pod, node))
        return pod->network->ops->link(pod->network, node, port);
    const uint32_t *first_node = pod->wiring.first_node;
    struct slice_node at = locate(pod, node);
    if (within_slice(pod, at, port)) {
        const struct fabric *slice = &pod->slice->fabric;
        struct link_spec link = slice->ops->link(slice, local_node(pod, at), port);
        if (link.to != NO_NODE)
            link.to = link.to < slice->chips ? slice_of(pod, at) * slice->chips + link.to
                                             : first_node[SWITCH] + slice_of(pod, at);
        return link;
    }
    struct slice_node lower = lower_end(pod, at, port);
    struct link_spec link = pod->up[lower.part].link;
    if (lower.part != at.part)
        link.to = first_node[lower.part] + lower.index;
    else if (at.part == NIC)
        link.to = pod->network->ops->switch_of(pod->network, at.index, 0);
    else
        link.to = at.part == CHIP ? node_serving(pod, HOST, node) : first_node[NIC] + at.index;
    return link;
}

static uint32_t plan_routes(const struct fabric *fabric, uint32_t src, uint32_t dst,
                            uint32_t rotation, uint32_t flow, uint64_t routes[MAX_ROUTES]) {
    const struct multislice *pod = multislice_of(fabric);
    const struct fabric *slice = &pod->slice->fabric;
    if (src / slice->chips == dst / slice->chips)
        return slice->ops->routes(slice, src % slice->chips, dst % slice->chips, rotation, flow,
                                  routes);
    routes[0] = pod->network->ops->route(pod->network, src, dst, rotation, flow);
    return 1;
}

/* Apart, so that a hop within a slice needs no stack frame. */
static __attribute__((noinline)) uint32_t
port_above_slice(const struct multislice *pod, uint32_t node, uint32_t dst, uint64_t *route) {
    if (in_network(pod, node))
        return pod->network->ops->next_port(pod->network, node, host_of(pod, dst), 0, route);
    enum slice_part part = node < pod->wiring.first_node[NIC] ? HOST : NIC;
    uint32_t host = node - pod->wiring.first_node[part];
    if (host / pod->slice_hosts != dst / pod->slice_chips || host != host_of(pod, dst))
        return pod->down_ports[part];
    return part == HOST ? coordinates_index(&pod->within_host, dst) : 0;
}

static uint32_t next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                          uint64_t *route) {
    const struct multislice *pod = multislice_of(fabric);
    if (node >= pod->wiring.first_node[HOST])
        return port_above_slice(pod, node, dst, route);
    const struct fabric *slice = &pod->slice->fabric;
    struct slice_node at = locate(pod, node);
    uint32_t local_dst = dst - slice_of(pod, at) * pod->slice_chips;
    if (local_dst >= pod->slice_chips)
        return pod->down_ports[at.part];
    return slice->ops->next_port(slice, local_node(pod, at), local_dst, route);
}

/* Equal teams of ranks take equal runs of slices, and a team cuts each of its slices alike. */
static uint32_t owner(const struct fabric *fabric, uint32_t node, uint32_t ranks) {
    const struct multislice *pod = multislice_of(fabric);
    if (in_network(pod, node))
        return network_owner(pod->network, node, ranks);
    const struct fabric *slice = &pod->slice->fabric;
    uint32_t teams = (uint32_t)greatest_common_divisor(pod->slices, ranks);
    uint32_t team_ranks = ranks / teams, chip = first_chip(pod, locate(pod, node));
    return chip / (fabric->chips / teams) * team_ranks +
           slice->ops->owner(slice, chip % slice->chips, team_ranks);
}

static uint32_t fold_node(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node) {
    const struct multislice *pod = multislice_of(fabric);
    if (in_network(pod, node))
        return pod->network->ops->fold_node(pod->network, folded, node);
    struct slice_node at = locate(pod, node);
    return node_serving(pod, at.part, coordinates_with_index(folded, first_chip(pod, at), 0));
}

static uint32_t fold_port(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node, uint32_t port) {
    const struct multislice *pod = multislice_of(fabric);
    if (in_network(pod, node))
        return pod->network->ops->fold_port(pod->network, folded, node, port);
    return locate(pod, node).part == SWITCH ? coordinates_with_index(folded, port, 0) : port;
}

static void limit_fold(const struct fabric *fabric, struct coordinates *folded) {
    const struct fabric *slice = &multislice_of(fabric)->slice->fabric;
    if (slice->ops->limit_fold)
        slice->ops->limit_fold(slice, folded);
}

static uint32_t wire_count(const struct wiring *wiring, uint32_t node, uint32_t port) {
    const struct multislice *pod = multislice_of(wiring);
    if (in_network(pod, node))
        return network_wire_count(pod->network, node, port);
    struct slice_node at = locate(pod, node);
    if (within_slice(pod, at, port))
        return pod->slice->ops->wire_count(pod->slice, local_node(pod, at), port);
    return pod->up[lower_end(pod, at, port).part].cables;
}

static struct device end_of_cable(const struct wiring *wiring, uint32_t node, uint32_t index) {
    struct device device = first_device_of(wiring, node);
    device.index += device.type == NIC ? index : 0;
    return device;
}

static struct wire wire_at(const struct wiring *wiring, uint32_t node, uint32_t port,
                           uint32_t index) {
    const struct multislice *pod = multislice_of(wiring);
    if (in_network(pod, node))
        return network_wire(pod->network, node, port, index);
    struct slice_node at = locate(pod, node);
    struct wire wire;
    if (within_slice(pod, at, port)) {
        wire = pod->slice->ops->wire(pod->slice, local_node(pod, at), port, index);
        wire.id += 2 * pod->slice->cables * slice_of(pod, at);
    } else {
        struct slice_node lower = lower_end(pod, at, port);
        const struct slice_uplink *up = &pod->up[lower.part];
        uint64_t cable = up->first_cable + (uint64_t)lower.index * up->cables + index;
        wire = (struct wire){2 * cable + (lower.part != at.part), .kind = up->kind,
                             .tier = up->tier, .bandwidth_Bps = up->cable.bandwidth_Bps};
    }
    wire.src = end_of_cable(wiring, node, index);
    wire.dst = end_of_cable(wiring, link_at(&wiring->fabric, node, port).to, index);
    return wire;
}

static uint32_t diameter(const struct wiring *wiring) {
    const struct multislice *pod = multislice_of(wiring);
    uint32_t links_out = 3; /* to the host, the NIC and its switch */
    return max_u32(pod->slice->ops->diameter(pod->slice),
                   2 * links_out + pod->network->ops->diameter(pod->network));
}

static double bisection_Bps(const struct wiring *wiring) {
    const struct multislice *pod = multislice_of(wiring);
    double nics_Bps = pod->up[NIC].cable.bandwidth_Bps * pod->up[NIC].cables * pod->slice_hosts;
    uint32_t half = pod->slices / 2;
    return half * fmin(fmin(pod->up[CHIP].cable.bandwidth_Bps * pod->slice_chips, nics_Bps),
                       nics_Bps / pod->network->ops->oversubscription(pod->network));
}

/* Widen the block by `factor`: along its shorter side in x and y, which gives the 2x2x1 and 4x2 of
 * real hosts, and only then along z. */
static void widen_block(const struct wiring *slice, uint32_t factor,
                        uint32_t block[MAX_DIMENSIONS]) {
    uint32_t *best = NULL;
    for (uint32_t axis = 0; axis < slice->dimension_count; axis++) {
        bool has_room = slice->dimensions[axis].coordinate.size / block[axis] % factor == 0;
        if (has_room && (!best || (axis < BOARD_AXES && block[axis] < *best)))
            best = &block[axis];
    }
    if (best)
        *best *= factor;
}

/* The sides of the block of chips that one host serves. */
static void shape_host(const struct wiring *slice, uint32_t chips, uint32_t block[MAX_DIMENSIONS]) {
    for (uint32_t axis = 0; axis < MAX_DIMENSIONS; axis++)
        block[axis] = 1;
    for (uint32_t factor = 2; chips > 1; factor++)
        for (; chips % factor == 0; chips /= factor)
            widen_block(slice, factor, block);
}

/* Whole hosts can be shifted along the axes that the slice can. */
static void add_hosts(struct multislice *pod, const struct system *system) {
    const struct wiring *slice = pod->slice;
    struct wiring *wiring = &pod->wiring;
    uint32_t block[MAX_DIMENSIONS];
    shape_host(slice, min_u32(system->node.chips, pod->slice_chips), block);
    for (uint32_t axis = 0; axis < slice->dimension_count; axis++) {
        const struct dimension *dimension = &slice->dimensions[axis];
        struct coordinate whole = dimension->coordinate;
        struct coordinate hosts = {whole.stride * block[axis], whole.size / block[axis]};
        coordinates_add(&pod->within_host, (struct coordinate){whole.stride, block[axis]});
        coordinates_add(&pod->host_of_slice, hosts);
        wiring_add_dimension(wiring, *dimension);
        if (dimension->kind != DIMENSION_LINE)
            wiring_add_symmetry(wiring, hosts, dimension->kind == DIMENSION_RING);
    }
    pod->slice_hosts = coordinates_size(&pod->host_of_slice);
    pod->down_ports[CHIP] = slice->fabric.ops->port_count(&slice->fabric, 0);
    pod->down_ports[SWITCH] = pod->slice_chips;
    pod->down_ports[HOST] = pod->slice_chips / pod->slice_hosts;
    pod->down_ports[NIC] = 1;
    wiring_add_devices(wiring, "switch", pod->slices * (slice->fabric.nodes - pod->slice_chips), 1);
    wiring->inner_nodes = wiring->fabric.nodes;
    wiring_add_devices(wiring, "host", pod->slices * pod->slice_hosts, 1);
    wiring_add_devices(wiring, "nic", pod->slices * pod->slice_hosts, system->nic_count);
}

static void add_network(struct multislice *pod, struct arena *arena, const struct system *system) {
    struct wiring *wiring = &pod->wiring;
    pod->up[CHIP] = (struct slice_uplink){"pcie", "pcie", system->pcie, 1};
    pod->up[HOST] = (struct slice_uplink){"pcie", "nic", system->nic, system->nic_count};
    pod->up[HOST].cable.latency_s = system->pcie.latency_s;
    pod->up[NIC] = (struct slice_uplink){"nic", "leaf", system->nic, system->nic_count};
    struct dimension inner = {.coordinate = {1, pod->slice_chips}};
    for (enum slice_part part = CHIP; part < SLICE_PARTS; part = part == CHIP ? HOST : part + 1) {
        struct slice_uplink *up = &pod->up[part];
        uint64_t links = wiring->first_node[part + 1] - wiring->first_node[part];
        up->link = link_of_cables(&up->cable, up->cables);
        up->first_cable = wiring_add_cables(wiring, links * up->cables, up->link.latency_ps);
        inner.latency_s += 2 * s_from_ps(up->link.latency_ps);
    }
    struct network_edge edge = {.system = system,
                                .hosts = pod->slices * pod->slice_hosts,
                                .slice_hosts = pod->slice_hosts,
                                .adapters = 1,
                                .rails = 1,
                                .nics_per_adapter = system->nic_count,
                                .first_adapter = wiring->first_node[NIC]};
    struct error never;
    pod->network = sites_build(arena, wiring, &edge, fat_tree_of_slices, &never);
    double nic_Bps = pod->up[NIC].link.rate_Bps / pod->down_ports[HOST];
    inner.rate_Bps = fmin(pod->up[CHIP].link.rate_Bps, nic_Bps);
    network_add_dimensions(pod->network, wiring, inner, nic_Bps, true);
}

static bool check_hosts(const struct system *system, uint32_t chips_in_slice, uint32_t slices,
                        struct error *err) {
    uint64_t chips = (uint64_t)chips_in_slice * slices;
    uint32_t host_chips = min_u32(system->node.chips, chips_in_slice);
    if (chips > MAX_CHIPS)
        return FAIL_INPUT(err, "%s chips in all are past podsim's limit of %s",
                          format_count(chips).text, format_count(MAX_CHIPS).text);
    if (!system->nic_count)
        return FAIL_INPUT(err, "%s has no NICs to join slices with; set nic.count", system->name);
    if (chips_in_slice % host_chips)
        return FAIL_INPUT(err,
                          "hosts of %u chips do not fill a slice of %u; set node.chips to a "
                          "divisor of it",
                          host_chips, chips_in_slice);
    if (chips / host_chips * system->nic_count > MAX_NICS)
        return FAIL_INPUT(err, "that is past podsim's limit of %s NICs; lower nic.count",
                          format_count(MAX_NICS).text);
    return true;
}

struct wiring *multislice_wire(struct arena *arena, const struct system *system,
                               const struct wiring *slice, uint32_t slices, struct error *err) {
    static const struct fabric_ops fabric_ops = {port_count,
                                                 link_at,
                                                 plan_routes,
                                                 next_port,
                                                 owner,
                                                 .fold_node = fold_node,
                                                 .fold_port = fold_port,
                                                 .limit_fold = limit_fold};
    static const struct wiring_ops wiring_ops = {wire_count, wire_at, diameter, bisection_Bps};
    if (!check_hosts(system, slice->fabric.chips, slices, err))
        return NULL;
    struct multislice *pod = arena_allocate(arena, 1, sizeof *pod);
    pod->wiring = wiring_of(&fabric_ops, &wiring_ops, slices * slice->fabric.chips);
    pod->slice = slice;
    pod->slices = slices;
    pod->slice_chips = slice->fabric.chips;
    wiring_add_cables(&pod->wiring, slices * slice->cables, slice->fabric.min_latency_ps);
    add_hosts(pod, system);
    pod->wiring.grid = slice->grid;
    pod->wiring.first_switch = pod->wiring.fabric.nodes;
    add_network(pod, arena, system);
    return &pod->wiring;
}
