/* host_shape.c - a host's dimensions and its symmetry.
 *
 * The chip id is cut wherever chips begin to share something: an adapter, a PCIe switch, a CPU, a
 * bridge, a rail, a plane. Each coordinate between two cuts is cyclic, if all that it tells apart
 * is wired alike. */
#include "topology/node/host.h"

static double fast_rate_Bps(const struct host *host) {
    double rate_Bps = 0;
    for (uint32_t port = 0; port < host->vertices[0].ports; port++)
        if (host_link(host, 0, port)->fast)
            rate_Bps += host_link(host, 0, port)->rate_Bps;
    return rate_Bps;
}

static void add_dimension(const struct host *host, struct wiring *wiring, const char *name,
                          struct coordinate coordinate) {
    if (coordinate.size < 2)
        return;
    struct host_path path = host_path(host, 0, coordinate.stride, false);
    bool fast = host_step(host, 0, coordinate.stride, false)->fast;
    bool is_direct = fast && !host_count(host, PART_NVSWITCH);
    wiring_add_dimension(wiring, (struct dimension){name, coordinate,
                                                    is_direct ? DIMENSION_DIRECT : DIMENSION_SWITCH,
                                                    fast ? fast_rate_Bps(host) : path.rate_Bps,
                                                    path.latency_s});
}

void host_add_dimensions(const struct host *host, struct wiring *wiring) {
    const struct system *system = host->plan.system;
    uint32_t chips = host->plan.chips, bridged = chips;
    if (system->node.wiring == NODE_MATRIX && chips % host_matrix_side(system) == 0)
        bridged = host_matrix_side(system);
    add_dimension(host, wiring, "gpu", (struct coordinate){1, bridged});
    add_dimension(host, wiring, "bridge", (struct coordinate){bridged, chips / bridged});
}

/* How many chips each vertex of that part serves, or 0 if they differ. */
static uint32_t even_span(const struct host *host, enum host_part part) {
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
    CUT_PLANES,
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

/* False if the host is too irregular to fold. */
static bool find_cuts(const struct host *host, uint32_t cuts[CUT_COUNT]) {
    const struct host_plan *plan = &host->plan;
    bool bridged = plan->system->node.wiring == NODE_MATRIX;
    cuts[CUT_SWITCH] = even_span(host, PART_PCIE);
    cuts[CUT_CPU] = even_span(host, PART_CPU);
    cuts[CUT_ADAPTER] = even_span(host, PART_NIC);
    cuts[CUT_RAILS] = plan->adapters ? plan->rails * plan->chips_per_adapter : plan->chips;
    cuts[CUT_PLANES] = plan->planes > 1 ? plan->planes * plan->chips_per_adapter : plan->chips;
    cuts[CUT_BRIDGE] = bridged ? min_u32(host_matrix_side(plan->system), plan->chips) : plan->chips;
    bool switch_spans_cpus = host_count(host, PART_PCIE) && cuts[CUT_SWITCH] > cuts[CUT_CPU];
    return cuts_nest(cuts, plan->chips) && chips_are_alike(host) && !switch_spans_cpus;
}

static bool coordinate_is_cyclic(const struct host *host, const uint32_t cuts[CUT_COUNT],
                                 struct coordinate coordinate) {
    enum node_wiring wiring = host->plan.system->node.wiring;
    if (wiring == NODE_MESH && coordinate_end(coordinate) != host->plan.chips)
        return false;
    if (wiring == NODE_MATRIX && coordinate.stride < cuts[CUT_BRIDGE] && cuts[CUT_BRIDGE] > 2)
        return false;
    /* Among several CPUs, an adapter that serves more than one hangs on the first. */
    bool cpus_alike = host_count(host, PART_CPU) <= 2 &&
                      (!host->plan.adapters || cuts[CUT_ADAPTER] <= cuts[CUT_CPU]);
    return coordinate.stride < cuts[CUT_CPU] || cpus_alike;
}

void host_add_symmetries(const struct host *host, struct wiring *wiring) {
    uint32_t cuts[CUT_COUNT];
    if (!find_cuts(host, cuts))
        return;
    for (uint32_t from = 1, to; from < host->plan.chips; from = to) {
        to = host->plan.chips;
        for (uint32_t i = 0; i < CUT_COUNT; i++)
            if (cuts[i] > from)
                to = min_u32(to, cuts[i]);
        struct coordinate coordinate = {from, to / from};
        if (coordinate_is_cyclic(host, cuts, coordinate))
            wiring_add_symmetry(wiring, coordinate, host->plan.system->node.wiring == NODE_MESH);
    }
}

/* The vertex that represents `vertex`. Coordinates above the host are zero in its first chip
 * anyway. */
static uint32_t fold_vertex(const struct host *host, const struct coordinates *folded,
                            uint32_t vertex) {
    uint32_t chip = host->vertices[vertex].first_chip;
    for (uint32_t i = 0; i < folded->count && chip; i++)
        if (folded->at[i].stride <= chip)
            chip = coordinate_with_value(folded->at[i], chip, 0);
    return host_vertex_serving(host, host->vertices[vertex].part, chip);
}

/* Above the chips the graph is a tree, but for the link between CPUs. So a link up keeps its port,
 * and a link down is represented by the one to the representative of its lower end. */
uint32_t host_fold_port(const struct host *host, const struct coordinates *folded, uint32_t vertex,
                        uint32_t port) {
    const struct host_vertex *from = &host->vertices[vertex];
    uint32_t to = host_link(host, vertex, port)->to;
    if (from->part == PART_CHIP || to == NO_VERTEX || to == from->parent ||
        host->vertices[to].part == from->part)
        return port;
    return host_port_to(host, fold_vertex(host, folded, vertex), fold_vertex(host, folded, to));
}
