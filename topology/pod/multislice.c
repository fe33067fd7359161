#include "topology/pod/multislice.h"

#include "base/integers.h"
#include "base/units.h"
#include "topology/pod/multislice_tree.h"

#include <math.h>

enum {
    MAX_NICS = 4 * MAX_CHIPS,
    BOARD_AXES = 2 /* a host's chips lie in a plane */
};

/* Widen the block by `factor`: along its shorter side in x and y, which gives the 2x2x1 and 4x2 of
 * real hosts, and only then along z. */
static void widen_block(const struct wiring *slice, uint32_t factor,
                        uint32_t block[MAX_DIMENSIONS]) {
    uint32_t *best = NULL;
    for (uint32_t axis = 0; axis < slice->dimension_count; axis++) {
        bool has_room = slice->dimensions[axis].digit.size / block[axis] % factor == 0;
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

/* Whole hosts can be turned along the axes that the slice can. */
static void place_hosts(struct multislice *net, uint32_t host_chips) {
    const struct wiring *slice = net->slice;
    uint32_t block[MAX_DIMENSIONS];
    shape_host(slice, host_chips, block);
    for (uint32_t axis = 0; axis < slice->dimension_count; axis++) {
        const struct dimension *dimension = &slice->dimensions[axis];
        struct digit whole = dimension->digit;
        struct digit hosts = {whole.stride * block[axis], whole.size / block[axis]};
        digits_add(&net->within_host, (struct digit){whole.stride, block[axis]});
        digits_add(&net->host_of_slice, hosts);
        wiring_add_dimension(&net->wiring, *dimension);
        if (dimension->kind != DIMENSION_LINE)
            wiring_add_turn(&net->wiring, hosts, dimension->kind == DIMENSION_RING);
    }
}

static void number_nodes(struct multislice *net) {
    const struct fabric *slice = &net->slice->fabric;
    struct wiring *wiring = &net->wiring;
    uint32_t hosts = digits_size(&net->host_of_slice), slices = net->slices;
    const struct {
        const char *name;
        uint32_t nodes, ports_down;
    } levels[LEVELS] = {
        [CHIP] = {"chip", slices * slice->chips, slice->ops->port_count(slice, 0)},
        [SWITCH] = {"switch", slices * (slice->nodes - slice->chips), slice->chips},
        [HOST] = {"host", slices * hosts, slice->chips / hosts},
        [NIC] = {"nic", slices * hosts, 1},
        [LEAF] = {"leaf", slices, hosts},
        [SPINE] = {"spine", 1, slices},
    };
    for (enum level level = CHIP; level < LEVELS; level++) {
        net->first_node[level + 1] = net->first_node[level] + levels[level].nodes;
        net->ports_down[level] = levels[level].ports_down;
        wiring->device_types[level] = (struct device_type){levels[level].name, levels[level].nodes};
    }
    wiring->device_types[NIC].count *= net->nics_per_host;
    wiring->fabric.nodes = net->first_node[LEVELS];
    wiring->inner_nodes = net->first_node[HOST];
}

static struct tier tier_of(const char *kind, const char *name, struct cable_type type,
                           uint32_t cables) {
    return (struct tier){.link = link_of_cables(&type, cables),
                         .kind = kind,
                         .name = name,
                         .bandwidth_Bps = type.bandwidth_Bps,
                         .cables_per_link = cables};
}

static void lay_cables(struct multislice *net, const struct system *system) {
    struct cable_type nic_slot = system->nic, uplink = system->nic;
    nic_slot.latency_s = system->pcie.latency_s;
    uplink.bandwidth_Bps /= system->network.oversubscription;
    uplink.latency_s = system->network.latency_s;
    net->up[CHIP] = tier_of("pcie", "pcie", system->pcie, 1);
    net->up[HOST] = tier_of("pcie", "nic", nic_slot, net->nics_per_host);
    net->up[NIC] = tier_of("nic", "leaf", system->nic, net->nics_per_host);
    net->up[LEAF] = tier_of("dcn", "spine", uplink, net->nics_per_host * net->ports_down[LEAF]);

    struct wiring *wiring = &net->wiring;
    struct dimension across = {.name = "slice",
                               .digit = {slice_chips(net), net->slices},
                               .kind = DIMENSION_NETWORK,
                               .rate_Bps = INFINITY};
    for (enum level level = CHIP; level < SPINE; level = level_up(level)) {
        struct tier *tier = &net->up[level];
        uint64_t links = net->first_node[level + 1] - net->first_node[level];
        tier->first_cable = wiring->cables;
        wiring->cables += links * tier->cables_per_link;
        wiring->fabric.min_latency_ps =
            min_i64(wiring->fabric.min_latency_ps, tier->link.latency_ps);
        across.rate_Bps =
            fmin(across.rate_Bps, slice_share(net, level, tier->link.rate_Bps) / slice_chips(net));
        across.latency_s += 2 * s_from_ps(tier->link.latency_ps);
    }
    wiring_add_dimension(wiring, across);
    wiring_add_turn(wiring, across.digit, false);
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
    if (!check_hosts(system, slice->fabric.chips, slices, err))
        return NULL;
    struct multislice *net = arena_allocate(arena, 1, sizeof *net);
    net->slice = slice;
    net->slices = slices;
    net->nics_per_host = system->nic_count;
    net->wiring = (struct wiring){
        .fabric = {.ops = &multislice_fabric_ops,
                   .chips = slices * slice->fabric.chips,
                   .min_latency_ps = slice->fabric.min_latency_ps},
        .ops = &multislice_wiring_ops,
        .cables = slices * slice->cables,
    };
    place_hosts(net, min_u32(system->node.chips, slice->fabric.chips));
    number_nodes(net);
    lay_cables(net, system);
    return &net->wiring;
}
