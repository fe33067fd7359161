#include "topology/cluster/network_bill.h"

#include "topology/cluster/cluster.h"
#include "topology/network/fat_tree.h"
#include "topology/network/sites.h"

/* A switch is paid for by the ports in use, since a small cluster is mostly a share of a large one.
 * The links between sites are rented, and left out. */
struct network_bill network_bill_of(const struct system *system, const struct wiring *wiring) {
    const struct network *network = network_of_one_site(wiring->network);
    if (!network || !system_has_nodes(system))
        return (struct network_bill){0};
    struct network_parts parts = network_count_parts(network);
    double sites = max_u32(system->site.count, 1);
    double scale = sites * system->nic.bandwidth_Bps / PRICED_PORT_BPS;
    double ports = scale * (double)parts.switch_ports, optics = scale * (double)parts.transceivers;
    return (struct network_bill){
        .price = ports * system->cost.switch_port + optics * system->cost.transceiver +
                 scale * (double)parts.cables * system->cost.cable,
        .power_w = ports * system->power.switch_port_w + optics * system->power.transceiver_w};
}

struct network_bill network_surcharge(const struct system *system, const struct wiring *wiring) {
    struct network_bill own = network_bill_of(system, wiring);
    struct system usual = *system;
    usual.network.topology = NETWORK_FAT_TREE;
    usual.network.oversubscription = usual.network.core_oversubscription = 1;
    usual.network.planes = 1;
    usual.network.rails = 0;
    struct arena arena = {0};
    struct error unbuildable; /* then there is nothing to hold it against */
    uint32_t chips = wiring->fabric.chips;
    const struct wiring *other =
        own.price > 0 || own.power_w > 0
            ? cluster_wire(&arena, &usual, chips, fat_tree_build, 0, &unbuildable)
            : NULL;
    struct network_bill base = other ? network_bill_of(&usual, other) : own;
    arena_free(&arena);
    return (struct network_bill){(own.price - base.price) / chips,
                                 (own.power_w - base.power_w) / chips};
}
