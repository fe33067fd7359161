/* dragonfly.c - a *unit* is the hosts under one set of routers, one router for each rail, and a
 * group is a whole number of units. A router has its ports down first, then those to the other
 * routers of its group by their offset from it, then its global ones.
 *
 * A group's global cables are its *slots*, dealt to its routers in runs. With g groups, slot
 * lane x (g - 1) + k leads to the group k + 1 further on. So every group is wired alike, and
 * turning the groups is a symmetry. A route's word holds no absolute number:
 *
 *     | fresh (1) | via is a router (1) | via (24) | salt (24) |
 *
 * `via` is what Valiant's rule visits first, as an offset from the destination's group or, within a
 * group, from its router; 0 once it is reached. The salt picks among the cables between two groups.
 */
#include "topology/network/dragonfly.h"

#include "base/hash.h"
#include "base/text.h"

#include <assert.h>
#include <math.h>

enum {
    FIELD_BITS = 24,
    FIELD_MASK = (1 << FIELD_BITS) - 1,
    REDRAWS = 4, /* tries for a detour that leaves by another port than the minimal route */
};

#define VIA_BITS ((uint64_t)FIELD_MASK << FIELD_BITS)
#define VIA_IS_ROUTER (UINT64_C(1) << 2 * FIELD_BITS)
#define ROUTE_FRESH (VIA_IS_ROUTER << 1) /* it has met no router yet */

struct dragonfly {
    struct network network;
    uint32_t router_type; /* of device */
    uint32_t adapters_per_rail, hosts_per_unit, group_hosts;
    uint32_t down_ports, routers, groups; /* routers of one group */
    uint32_t lanes;                       /* cables between two groups */
    uint64_t slots;
    struct link_spec trunk; /* but for where it leads */
    uint64_t first_global_cable;
};

struct router {
    uint32_t group, place;
};

static const struct dragonfly *dragonfly_of(const struct network *network) {
    return (const struct dragonfly *)network;
}

static struct router router_at(const struct dragonfly *fly, uint32_t node) {
    uint32_t index = node - fly->network.first_switch;
    return (struct router){index / fly->routers, index % fly->routers};
}

static uint32_t node_of(const struct dragonfly *fly, struct router router) {
    return fly->network.first_switch + router.group * fly->routers + router.place;
}

static uint32_t switch_of(const struct network *network, uint32_t host, uint32_t adapter) {
    uint32_t rails = network->edge.rails;
    return network->first_switch + host / dragonfly_of(network)->hosts_per_unit * rails +
           adapter % rails;
}

/* How far `to` lies beyond `from`, counting round `size`. */
static uint32_t offset_to(uint32_t from, uint32_t to, uint32_t size) {
    return to >= from ? to - from : to + size - from;
}

static uint64_t first_slot(const struct dragonfly *fly, uint32_t place) {
    return divide_up(place * fly->slots, fly->routers);
}

static uint32_t holder_of_slot(const struct dragonfly *fly, uint64_t slot) {
    return (uint32_t)(slot * fly->routers / fly->slots);
}

static uint32_t first_global_port(const struct dragonfly *fly) {
    return fly->down_ports + fly->routers - 1;
}

static uint32_t port_count(const struct network *network, uint32_t node) {
    const struct dragonfly *fly = dragonfly_of(network);
    uint32_t place = router_at(fly, node).place;
    return first_global_port(fly) + (uint32_t)(first_slot(fly, place + 1) - first_slot(fly, place));
}

static uint64_t slot_of_port(const struct dragonfly *fly, struct router router, uint32_t port) {
    return first_slot(fly, router.place) + port - first_global_port(fly);
}

static struct router far_router(const struct dragonfly *fly, struct router near, uint32_t port) {
    if (port < first_global_port(fly))
        return (struct router){near.group,
                               (near.place + 1 + port - fly->down_ports) % fly->routers};
    uint64_t slot = slot_of_port(fly, near, port);
    uint32_t others = fly->groups - 1, k = (uint32_t)(slot % others);
    return (struct router){(near.group + k + 1) % fly->groups,
                           holder_of_slot(fly, slot - k + others - 1 - k)};
}

static struct link_spec link_at(const struct network *network, uint32_t node, uint32_t port) {
    const struct dragonfly *fly = dragonfly_of(network);
    uint32_t index = node - network->first_switch, rails = network->edge.rails;
    if (port < fly->down_ports)
        return network_link_to_adapter(
            network, index / rails * fly->hosts_per_unit + port / fly->adapters_per_rail,
            port % fly->adapters_per_rail * rails + index % rails);
    struct link_spec link = fly->trunk;
    link.to = node_of(fly, far_router(fly, router_at(fly, node), port));
    return link;
}

/* One of `size` places but for offsets 0 and `source`, as the word's `via`. */
static uint64_t draw_via(uint64_t draw, uint32_t size, uint32_t source) {
    if (size < 3 || !source)
        return 0;
    uint64_t via = 1 + draw % (size - 2);
    return (via + (via >= source)) << FIELD_BITS;
}

static uint64_t draw_detour(const struct dragonfly *fly, struct router from, struct router to,
                            uint64_t draw) {
    if (from.group != to.group)
        return draw_via(draw, fly->groups, offset_to(to.group, from.group, fly->groups));
    return VIA_IS_ROUTER |
           draw_via(draw, fly->routers, offset_to(to.place, from.place, fly->routers));
}

static uint32_t adapter_of_chip(const struct network_edge *edge, uint32_t chip) {
    return chip % edge->host_chips / (edge->host_chips / edge->adapters);
}

static struct router router_of_chip(const struct dragonfly *fly, uint32_t chip) {
    const struct network_edge *edge = &fly->network.edge;
    return router_at(
        fly, switch_of(&fly->network, chip / edge->host_chips, adapter_of_chip(edge, chip)));
}

/* Unless it is hashed, the salt gives different cables to the hosts of a router and to the rails of
 * a host, as adaptive routing would. */
static uint64_t route_of(const struct network *network, uint32_t src, uint32_t dst,
                         uint32_t rotation, uint32_t flow) {
    const struct dragonfly *fly = dragonfly_of(network);
    const struct network_edge *edge = &network->edge;
    if (!edge->adapters)
        return 0;
    uint32_t group_chips = fly->group_hosts * edge->host_chips;
    uint64_t salt =
        src % group_chips / edge->host_chips * fly->adapters_per_rail + adapter_of_chip(edge, dst);
    bool hashes = edge->system->network.multipath == MULTIPATH_ECMP;
    bool detours = edge->system->network.routing == ROUTING_VALIANT;
    if (!hashes && !detours)
        return salt & FIELD_MASK;
    /* The sender's own rail is left out, since it may hand the data to the receiver's. */
    struct router to = router_of_chip(fly, dst);
    struct router from = router_of_chip(fly, src - src % edge->host_chips + dst % edge->host_chips);
    uint64_t draw = hash_add(hash_add(edge->seed, src % group_chips), dst % group_chips);
    draw = hash_add(hash_add(hash_add(draw, offset_to(from.group, to.group, fly->groups)), flow),
                    rotation);
    salt = (hashes ? hash_add(draw, 0) : salt) & FIELD_MASK;
    return detours ? ROUTE_FRESH | draw_detour(fly, from, to, draw) | salt : salt;
}

static uint32_t local_port(const struct dragonfly *fly, uint32_t from, uint32_t to) {
    return fly->down_ports + offset_to(from, to, fly->routers) - 1;
}

/* By a cable of this router if it has any, and otherwise to a router that has one. */
static uint32_t port_to_group(const struct dragonfly *fly, struct router at, uint32_t group,
                              uint32_t salt) {
    uint32_t others = fly->groups - 1, k = offset_to(at.group, group, fly->groups) - 1;
    uint64_t first = first_slot(fly, at.place), end = first_slot(fly, at.place + 1);
    uint64_t own = first + offset_to((uint32_t)(first % others), k, others);
    if (own >= end)
        return local_port(fly, at.place,
                          holder_of_slot(fly, (uint64_t)(salt % fly->lanes) * others + k));
    own += salt % divide_up(end - own, others) * others;
    return first_global_port(fly) + (uint32_t)(own - first);
}

static uint32_t next_port(const struct network *network, uint32_t node, uint32_t host,
                          uint32_t adapter, uint64_t *route) {
    const struct dragonfly *fly = dragonfly_of(network);
    uint32_t last = switch_of(network, host, adapter);
    if (node == last)
        return host % fly->hosts_per_unit * fly->adapters_per_rail + adapter / network->edge.rails;
    struct router at = router_at(fly, node), to = router_at(fly, last);
    uint32_t via = *route >> FIELD_BITS & FIELD_MASK, salt = *route & FIELD_MASK;
    *route &= ~ROUTE_FRESH;
    if (at.group == to.group) {
        uint32_t place = *route & VIA_IS_ROUTER ? (to.place + via) % fly->routers : to.place;
        *route &= ~VIA_BITS;
        return local_port(fly, at.place, place == at.place ? to.place : place);
    }
    uint32_t group = wrap_below(to.group + via, fly->groups);
    if (group == at.group) {
        *route &= ~VIA_BITS;
        group = to.group;
    }
    return port_to_group(fly, at, group, salt);
}

static uint32_t first_port(const struct network *network, uint32_t node, uint32_t dst,
                           uint64_t route) {
    const struct network_edge *edge = &network->edge;
    return next_port(network, node, dst / edge->host_chips, adapter_of_chip(edge, dst), &route);
}

bool dragonfly_choices(const struct network *network, uint32_t node, uint32_t dst, uint64_t route,
                       uint64_t routes[2]) {
    const struct dragonfly *fly = dragonfly_of(network);
    if ((route & (ROUTE_DETOUR | ROUTE_FRESH)) != ROUTE_FRESH || node < network->first_switch)
        return false;
    routes[0] = route & FIELD_MASK;
    routes[1] = route;
    uint32_t minimal_port = first_port(network, node, dst, routes[0]);
    for (uint32_t i = 0; i < REDRAWS && first_port(network, node, dst, routes[1]) == minimal_port;
         i++)
        routes[1] = routes[0] | draw_detour(fly, router_at(fly, node), router_of_chip(fly, dst),
                                            hash_add(route, i));
    return true;
}

static uint32_t wire_count(const struct network *network, uint32_t node, uint32_t port) {
    (void)network, (void)node, (void)port;
    return 1;
}

/* Also the number of the pair (count, 0), where (a, b) with a > b follows by b. */
static uint64_t pairs_among(uint32_t count) {
    return (uint64_t)count * (count - 1) / 2;
}

static uint64_t pair_number(uint32_t a, uint32_t b) {
    return pairs_among(max_u32(a, b)) + min_u32(a, b);
}

static struct wire wire_at(const struct network *network, uint32_t node, uint32_t port,
                           uint32_t index) {
    (void)index;
    const struct dragonfly *fly = dragonfly_of(network);
    struct router near = router_at(fly, node), far = far_router(fly, near, port);
    bool is_local = near.group == far.group;
    uint64_t cable = is_local ? network->first_cable + near.group * pairs_among(fly->routers) +
                                    pair_number(near.place, far.place)
                              : fly->first_global_cable +
                                    pair_number(near.group, far.group) * fly->lanes +
                                    slot_of_port(fly, near, port) / (fly->groups - 1);
    uint32_t to = node_of(fly, far);
    return (struct wire){.id = 2 * cable + (to < node),
                         .src = {fly->router_type, node - network->first_switch},
                         .dst = {fly->router_type, to - network->first_switch},
                         .kind =
                             network->edge.is_bare ? network->edge.system->link_kind : "network",
                         .tier = is_local ? "local" : "global",
                         .bandwidth_Bps = network_trunk_cable(&network->edge).bandwidth_Bps};
}

/* Of minimal routes. A router with a cable to every group needs no local link before it. */
static uint32_t diameter(const struct network *network) {
    const struct dragonfly *fly = dragonfly_of(network);
    uint32_t local = fly->routers > 1;
    return fly->groups > 1 ? 1 + local + (fly->lanes < fly->routers) : local;
}

static double cables_across_halves(uint32_t members) {
    return floor(members / 2.0) * ceil(members / 2.0);
}

static double oversubscription(const struct network *network) {
    const struct dragonfly *fly = dragonfly_of(network);
    const struct network_edge *edge = &network->edge;
    double nics = floor(edge->hosts / 2.0) * edge->adapters * edge->nics_per_adapter;
    double cables = fly->groups > 1 ? cables_across_halves(fly->groups) * fly->lanes
                                    : cables_across_halves(fly->routers);
    return edge->hosts > fly->hosts_per_unit ? fmax(1, nics / cables) : 1;
}

static uint32_t fold_node(const struct network *network, const struct coordinates *folded,
                          uint32_t node) {
    struct router router = router_at(dragonfly_of(network), node);
    uint32_t group_chips = dragonfly_of(network)->group_hosts * network->edge.host_chips;
    router.group = coordinates_with_index(folded, router.group * group_chips, 0) / group_chips;
    return node_of(dragonfly_of(network), router);
}

static uint32_t fold_port(const struct network *network, const struct coordinates *folded,
                          uint32_t node, uint32_t port) {
    (void)network, (void)folded, (void)node;
    return port;
}

static const char *why_idle(const struct network *network, const char *key, bool keeps_to_rails) {
    (void)keeps_to_rails;
    if (same_text(key, "network.core_oversubscription"))
        return "a dragonfly has no core; see network.oversubscription";
    if (has_word("network.oversubscription network.group_cables", key) &&
        dragonfly_of(network)->groups == 1)
        return "all its nodes are in one group";
    if (same_text(key, "network.oversubscription") && network->edge.system->network.group_cables)
        return "network.group_cables sets the cables between its groups";
    return NULL;
}

static const struct network_ops dragonfly_ops = {switch_of,        port_count, link_at,   route_of,
                                                 next_port,        wire_count, wire_at,   diameter,
                                                 oversubscription, fold_node,  fold_port, why_idle};

uint32_t dragonfly_group_chips(const struct network *network) {
    return network && network->ops == &dragonfly_ops
               ? dragonfly_of(network)->group_hosts * network->edge.host_chips
               : 0;
}

/* By default it is balanced as in the paper: a quarter of a router's ports face down, a half its
 * group and a quarter the other groups. */
static bool size_groups(struct dragonfly *fly, struct error *err) {
    const struct network_edge *edge = &fly->network.edge;
    const struct system *system = edge->system;
    uint32_t ports = system->network.switch_ports;
    uint32_t nics = system->network.router_nics ? system->network.router_nics : ports / 4;
    uint32_t routers = system->network.group_routers ? system->network.group_routers : ports / 2;
    if (edge->planes > 1)
        return FAIL_INPUT(err, "a dragonfly has one plane; leave network.planes out");
    if (routers < edge->rails)
        return FAIL_INPUT(err,
                          "a node is cabled to %u routers, but a group has only %u; lower "
                          "network.rails, or raise network.group_routers",
                          edge->rails, routers);
    fly->adapters_per_rail = edge->adapters / edge->rails;
    uint32_t nics_per_rail = fly->adapters_per_rail * edge->nics_per_adapter;
    fly->hosts_per_unit = min_u32(max_u32(nics / nics_per_rail, 1), edge->hosts);
    uint32_t units =
        min_u32(routers / edge->rails, (uint32_t)divide_up(edge->hosts, fly->hosts_per_unit));
    fly->down_ports = fly->hosts_per_unit * fly->adapters_per_rail;
    fly->routers = units * edge->rails;
    fly->group_hosts = units * fly->hosts_per_unit;
    assert(fly->group_hosts > 0);
    fly->groups = (uint32_t)divide_up(edge->hosts, fly->group_hosts);

    uint32_t others = fly->groups - 1;
    double group_nics = (double)fly->routers * fly->down_ports * edge->nics_per_adapter;
    fly->lanes = system->network.group_cables;
    if (!fly->lanes && others)
        fly->lanes =
            (uint32_t)fmax(1, floor(group_nics / system->network.oversubscription / others));
    fly->slots = (uint64_t)fly->lanes * others;
    if (fly->slots > MAX_CHIPS)
        return FAIL_INPUT(
            err, "a group would have more than %d global cables; lower network.group_cables",
            MAX_CHIPS);
    return true;
}

static void add_levels(struct dragonfly *fly) {
    struct network *network = &fly->network;
    const struct network_edge *edge = &network->edge;
    double hop_s = s_from_ps(fly->trunk.latency_ps),
           nics = fly->down_ports * edge->nics_per_adapter;
    double slots = (double)fly->slots;
    double local = fly->routers > 1 ? fmax(1, nics / (fly->routers - 1 + slots / fly->routers)) : 1;
    double global = slots > 0 ? fmax(local, nics * fly->routers / slots) : local;
    uint32_t local_hops = fly->routers > 1;
    network_add_level(
        network, (struct network_level){edge->is_bare ? "chip" : "node", fly->hosts_per_unit, 1});
    network_add_level(network, (struct network_level){"router", fly->routers / edge->rails, local,
                                                      local_hops * hop_s});
    network_add_level(
        network, (struct network_level){
                     "group", fly->groups, global / local, (diameter(network) - local_hops) * hop_s,
                     .is_symmetric = edge->hosts % fly->group_hosts == 0, .only_as_a_whole = true});
}

const struct network *dragonfly_build(struct arena *arena, struct wiring *wiring,
                                      const struct network_edge *edge, struct error *err) {
    struct dragonfly *fly = arena_allocate(arena, 1, sizeof *fly);
    struct network *network = &fly->network;
    network_begin(network, wiring, edge, &dragonfly_ops);
    network->rails_are_alike = !edge->adapters;
    if (!edge->adapters)
        return network;
    if (!size_groups(fly, err))
        return NULL;
    struct cable_type cable = network_trunk_cable(edge);
    fly->trunk = link_of_cables(&cable, 1);
    fly->router_type = wiring->device_type_count;
    wiring_add_devices(wiring, "router", fly->groups * fly->routers, 1);
    wiring_add_cables(wiring, fly->groups * pairs_among(fly->routers), fly->trunk.latency_ps);
    /* A group fits in a cabinet or two, so only the cables between groups are optical. */
    network->copper_cables = network_count_parts(network).cables;
    fly->first_global_cable =
        wiring_add_cables(wiring, pairs_among(fly->groups) * fly->lanes, fly->trunk.latency_ps);
    add_levels(fly);
    return network;
}
