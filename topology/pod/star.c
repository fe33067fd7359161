/* star.c - the switch is the node after the chips, and its port i leads to chip i. */
#include "topology/pod/pod.h"

struct star {
    struct wiring wiring;
    const struct system *system;
    struct link_spec link;
};

static uint32_t port_count(const struct fabric *fabric, uint32_t node) {
    return node < fabric->chips ? 1 : fabric->chips;
}

static struct link_spec link_at(const struct fabric *fabric, uint32_t node, uint32_t port) {
    struct link_spec link = ((const struct star *)fabric)->link;
    link.to = node < fabric->chips ? fabric->chips : port;
    return link;
}

static uint32_t only_route(const struct fabric *fabric, uint32_t src, uint32_t dst,
                           uint32_t rotation, uint32_t flow, uint64_t routes[MAX_ROUTES]) {
    (void)fabric, (void)src, (void)dst, (void)rotation, (void)flow;
    routes[0] = 0;
    return 1;
}

static uint32_t next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                          uint64_t *route) {
    (void)route;
    return node < fabric->chips ? 0 : dst;
}

static uint32_t owner(const struct fabric *fabric, uint32_t node, uint32_t ranks) {
    return node < fabric->chips ? (uint32_t)((uint64_t)node * ranks / fabric->chips) : 0;
}

static uint32_t fold_node(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node) {
    (void)fabric, (void)folded;
    return node;
}

static uint32_t fold_port(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node, uint32_t port) {
    (void)fabric, (void)node;
    return coordinates_with_index(folded, port, 0);
}

static uint32_t wire_count(const struct wiring *wiring, uint32_t node, uint32_t port) {
    (void)wiring, (void)node, (void)port;
    return 1;
}

static struct wire wire_at(const struct wiring *wiring, uint32_t node, uint32_t port,
                           uint32_t index) {
    (void)index;
    const struct system *system = ((const struct star *)wiring)->system;
    return (struct wire){
        .id = node < wiring->fabric.chips ? 2 * node : 2 * port + 1,
        .src = first_device_of(wiring, node),
        .dst = first_device_of(wiring, link_at(&wiring->fabric, node, port).to),
        .kind = system->link_kind,
        .tier = "switch",
        .bandwidth_Bps = system->link.bandwidth_Bps,
    };
}

static uint32_t diameter(const struct wiring *wiring) {
    return wiring->fabric.chips > 1 ? 2 : 0;
}

static double bisection_Bps(const struct wiring *wiring) {
    uint32_t half = wiring->fabric.chips / 2;
    return half * ((const struct star *)wiring)->system->link.bandwidth_Bps;
}

struct wiring *star_wire(struct arena *arena, const struct system *system, uint32_t chips) {
    static const struct fabric_ops fabric_ops = {port_count,
                                                 link_at,
                                                 only_route,
                                                 next_port,
                                                 owner,
                                                 .fold_node = fold_node,
                                                 .fold_port = fold_port};
    static const struct wiring_ops wiring_ops = {wire_count, wire_at, diameter, bisection_Bps};
    struct star *star = arena_allocate(arena, 1, sizeof *star);
    star->system = system;
    star->link = link_of_cables(&system->link, 1);
    star->wiring = wiring_of(&fabric_ops, &wiring_ops, chips);
    wiring_add_devices(&star->wiring, "switch", 1, 1);
    wiring_add_cables(&star->wiring, chips, star->link.latency_ps);
    star->wiring.inner_nodes = chips + 1;
    struct dimension all = {.name = "x",
                            .coordinate = {1, chips},
                            .kind = DIMENSION_SWITCH,
                            .rate_Bps = star->link.rate_Bps,
                            .latency_s = 2 * s_from_ps(star->link.latency_ps)};
    wiring_add_dimension(&star->wiring, all);
    wiring_add_symmetry(&star->wiring, all.coordinate, false);
    return &star->wiring;
}
