#include "topology/faults/damage.h"

#include "base/hash.h"
#include "base/interruption.h"
#include "base/units.h"
#include "topology/faults/detours.h"
#include "topology/pod/grid.h"

#include <stdlib.h>
#include <string.h>

enum jitter_stream {
    JITTER_OF_WIRES,
    JITTER_OF_CHIPS
};

enum {
    NEIGHBOURS_SHOWN = 8
};

struct slowdown {
    uint64_t part; /* first, for count_keys_below() */
    double speed;  /* the share that it keeps */
};

/* Sorted by part, and of two faults on one part the worse first. */
struct slowdowns {
    struct slowdown *at;
    size_t count, capacity;
};

struct damage {
    struct fabric_ops ops;
    const struct fabric_ops *healthy;
    struct slowdowns cables, chips; /* cables by wire id / 2 */
    double jitter;
    uint64_t seed;
    struct wire_jitter wire_jitter;

    /* By node: NULL while nothing slows its links; else, by port, the share of its rate that a link
     * keeps. With jitter they are worked out when first asked for. */
    double **link_speeds;
    struct arena arena;
    LIST_OF(uint32_t) faulty_nodes; /* with repeats */
    struct detours *detours;        /* NULL while no link is down */
};

struct fault_resolver {
    struct damage *damage;
    const struct wiring *wiring;
    struct arena arena;
    uint64_t random_cables;
};

static void slow_down(struct slowdowns *slowdowns, uint64_t part, double speed) {
    LIST_ADD(*slowdowns, ((struct slowdown){part, speed}));
}

static void slow_wire(struct fault_resolver *resolver, const struct wire *wire, double speed) {
    struct damage *damage = resolver->damage;
    slow_down(&damage->cables, wire->id / 2, speed);
    LIST_ADD(damage->faulty_nodes, device_node(resolver->wiring, wire->src));
    LIST_ADD(damage->faulty_nodes, device_node(resolver->wiring, wire->dst));
}

static int by_part_then_speed(const void *left, const void *right) {
    const struct slowdown *a = left, *b = right;
    if (a->part != b->part)
        return a->part < b->part ? -1 : 1;
    return (a->speed > b->speed) - (a->speed < b->speed);
}

static void sort_slowdowns(struct slowdowns *slowdowns) {
    if (slowdowns->count)
        qsort(slowdowns->at, slowdowns->count, sizeof *slowdowns->at, by_part_then_speed);
}

/* 1 for a healthy part, 0 for one that is down. Of two faults the worse holds. */
static double slowdowns_speed(const struct slowdowns *slowdowns, uint64_t part) {
    size_t low = count_keys_below(slowdowns->at, slowdowns->count, sizeof *slowdowns->at, part);
    return low < slowdowns->count && slowdowns->at[low].part == part ? slowdowns->at[low].speed : 1;
}

/* The cables that leave `device`, in the resolver's arena. */
static const struct wire *wires_of(struct fault_resolver *resolver, struct device device,
                                   size_t *count) {
    const struct wiring *wiring = resolver->wiring;
    uint32_t node = device_node(wiring, device);
    uint32_t ports = wiring->fabric.ops->port_count(&wiring->fabric, node);
    LIST_OF(struct wire) wires = {0};
    for (uint32_t port = 0; port < ports; port++) {
        uint32_t bundle = wiring->ops->wire_count(wiring, node, port);
        for (uint32_t i = 0; i < bundle; i++) {
            struct wire wire = wiring->ops->wire(wiring, node, port, i);
            if (same_device(wire.src, device))
                LIST_ADD(wires, wire);
        }
    }
    arena_adopt(&resolver->arena, wires.at, free);
    *count = wires.count;
    return wires.at;
}

static void append_far_ends(const struct wiring *wiring, const struct wire *wires, size_t count,
                            struct error *err) {
    for (size_t i = 0, shown = 0; i < count; i++) {
        if (i && same_device(wires[i].dst, wires[i - 1].dst))
            continue;
        if (shown == NEIGHBOURS_SHOWN) {
            error_append(err, " and more");
            return;
        }
        char name[NODE_NAME_BYTES];
        device_name(wiring, wires[i].dst, name);
        error_append(err, "%s%s", shown++ ? ", " : "", name);
    }
    error_append(err, "%s", count ? "" : "nothing");
}

static bool slow_cables_between(struct fault_resolver *resolver, const struct fault *fault,
                                struct device from, struct error *err) {
    struct device to;
    if (!device_find(resolver->wiring, fault->far_end.text, &to, err))
        return false;
    size_t count, before = resolver->damage->cables.count;
    const struct wire *wires = wires_of(resolver, from, &count);
    for (size_t i = 0; i < count; i++)
        if (same_device(wires[i].dst, to))
            slow_wire(resolver, &wires[i], fault->speed);
    if (resolver->damage->cables.count > before)
        return true;
    error_set(err, ERROR_INPUT, "no cable joins %s and %s; %s has cables to ", fault->device.text,
              fault->far_end.text, fault->device.text);
    append_far_ends(resolver->wiring, wires, count, err);
    return false;
}

/* The switch serves the whole pod, and so every slice. */
static bool slow_optical_switch(struct fault_resolver *resolver, const struct fault *fault,
                                struct error *err) {
    const struct wiring *wiring = resolver->wiring;
    const struct chip_grid *grid = wiring->grid;
    uint32_t side = grid ? grid->system->slice.cube_side : 0;
    if (!side)
        return FAIL_INPUT(err, "this machine has no optical switches, which join the cubes of pods "
                               "such as tpu-v4 and tpu-v5p; name a cable or another device");
    uint32_t switches = grid_optical_switches(grid);
    if (!switches)
        return FAIL_INPUT(err,
                          "this slice uses no optical switch; only those of whole cubes do, with "
                          "every side a multiple of %u",
                          side);
    const char *digits = fault->device.text + strlen(OPTICAL_SWITCH);
    unsigned long long number = strtoull(digits, NULL, 10);
    if (digits[strspn(digits, DIGITS)] || number >= switches)
        return FAIL_INPUT(err, "there is no '%s'; this machine has ocs0 to ocs%u, %u for each axis",
                          fault->device.text, switches - 1, switches / grid->axis_count);
    uint32_t axis = (uint32_t)number / (switches / grid->axis_count);
    for (uint32_t chip = 0; chip < wiring->fabric.chips; chip++) {
        if (grid_optical_switch(grid, chip % grid->wiring.fabric.chips, axis) == number) {
            struct wire wire = wiring->ops->wire(wiring, chip, 2 * axis, 0);
            slow_wire(resolver, &wire, fault->speed);
        }
    }
    return true;
}

static bool resolve(struct fault_resolver *resolver, const struct fault *fault, struct error *err) {
    if (fault->kind == FAULT_RANDOM_CABLES)
        return (resolver->random_cables += fault->random_cables) <= resolver->wiring->cables ||
               FAIL_INPUT(err, "this machine has only %s cables",
                          format_count(resolver->wiring->cables).text);
    if (fault->kind == FAULT_OPTICAL_SWITCH)
        return slow_optical_switch(resolver, fault, err);
    struct device device;
    if (!device_find(resolver->wiring, fault->device.text, &device, err))
        return false;
    if (fault->kind == FAULT_CABLE)
        return slow_cables_between(resolver, fault, device, err);
    if (fault->kind == FAULT_CHIP) {
        slow_down(&resolver->damage->chips, device.index, fault->speed);
        return fault->speed > 0 ||
               FAIL_INPUT(err,
                          "a run needs all its chips; slow one down, as in %s=80%%, or study "
                          "failures with `podsim fleet`",
                          fault->device.text);
    }
    size_t count;
    const struct wire *wires = wires_of(resolver, device, &count);
    for (size_t i = 0; i < count; i++)
        slow_wire(resolver, &wires[i], fault->speed);
    return true;
}

/* Whether a link may hold a cable that is down. Most links number theirs in a row. */
static bool may_hold_cut(const struct wiring *wiring, uint32_t node, uint32_t port,
                         const bool *down) {
    uint32_t count = wiring->ops->wire_count(wiring, node, port);
    if (!count)
        return false;
    uint64_t first = wiring->ops->wire(wiring, node, port, 0).id / 2;
    if (count > 1 && wiring->ops->wire(wiring, node, port, count - 1).id / 2 != first + count - 1)
        return true;
    return memchr(down + first, true, count) != NULL;
}

static void find_ends_of_cuts(struct fault_resolver *resolver, const bool *down) {
    const struct fabric *fabric = &resolver->wiring->fabric;
    for (uint32_t node = 0; node < fabric->nodes; node++) {
        for (uint32_t port = 0, ports = fabric->ops->port_count(fabric, node); port < ports;
             port++) {
            uint32_t to = fabric->ops->link(fabric, node, port).to;
            if (to != NO_NODE && to >= node && may_hold_cut(resolver->wiring, node, port, down)) {
                LIST_ADD(resolver->damage->faulty_nodes, node);
                LIST_ADD(resolver->damage->faulty_nodes, to);
            }
        }
    }
}

/* Draw among the cables that are not down yet. More cables from one seed include the fewer. */
static bool cut_random_cables(struct fault_resolver *resolver, uint64_t seed, struct error *err) {
    struct slowdowns *cables = &resolver->damage->cables;
    uint64_t total = resolver->wiring->cables, whole = total;
    bool *down = arena_allocate(&resolver->arena, total, sizeof *down);
    for (size_t i = 0; i < cables->count; i++) {
        const struct slowdown *cable = &cables->at[i];
        whole -= cable->speed == 0 && !down[cable->part];
        down[cable->part] |= cable->speed == 0;
    }
    if (resolver->random_cables > whole)
        return FAIL_INPUT(err, "--fault " RANDOM_LINKS ": the other faults leave only %s cables",
                          format_count(whole).text);
    uint64_t stream = hash_bytes(seed, RANDOM_LINKS, strlen(RANDOM_LINKS));
    for (uint64_t draw = 0, left = resolver->random_cables; left > 0; draw++) {
        uint64_t cable = hash_add(stream, draw) % total;
        if (!down[cable]) {
            down[cable] = true;
            slow_down(cables, cable, 0);
            left--;
        }
    }
    find_ends_of_cuts(resolver, down);
    return true;
}

static bool resolve_all(struct damage *damage, const struct wiring *wiring,
                        const struct damage_request *request, struct error *err) {
    struct fault_resolver resolver = {damage, wiring};
    bool ok = true;
    for (size_t i = 0; ok && i < request->fault_count; i++)
        ok = resolve(&resolver, &request->faults[i], err) ||
             FAIL_WITHIN(err, "--fault %s", request->faults[i].text);
    ok = ok && (!resolver.random_cables || cut_random_cables(&resolver, request->seed, err));
    arena_free(&resolver.arena);
    sort_slowdowns(&damage->cables);
    sort_slowdowns(&damage->chips);
    return ok;
}

static struct damage *damage_of(const struct fabric *fabric) {
    return ((const struct wiring *)fabric)->damage;
}

struct wire_jitter damage_wire_jitter(const struct wiring *wiring) {
    return wiring->damage ? wiring->damage->wire_jitter : (struct wire_jitter){0};
}

double faulted_bandwidth_Bps(const struct wiring *wiring, const struct wire *wire) {
    const struct damage *damage = wiring->damage;
    return wire->bandwidth_Bps * (damage ? slowdowns_speed(&damage->cables, wire->id / 2) : 1);
}

double damaged_bandwidth_Bps(const struct wiring *wiring, const struct wire *wire) {
    const struct damage *damage = wiring->damage;
    double bandwidth_Bps = faulted_bandwidth_Bps(wiring, wire);
    return damage && damage->jitter > 0
               ? bandwidth_Bps / wire_stretch(&damage->wire_jitter, wire->id)
               : bandwidth_Bps;
}

static __attribute__((noinline)) const double *work_out_speeds(const struct wiring *wiring,
                                                               uint32_t node) {
    struct damage *damage = wiring->damage;
    uint32_t ports = damage->healthy->port_count(&wiring->fabric, node);
    double *speeds = arena_allocate(&damage->arena, ports, sizeof *speeds);
    for (uint32_t port = 0; port < ports; port++) {
        double healthy_Bps = 0, left_Bps = 0;
        uint32_t count = wiring->ops->wire_count(wiring, node, port);
        for (uint32_t i = 0; i < count; i++) {
            struct wire wire = wiring->ops->wire(wiring, node, port, i);
            healthy_Bps += wire.bandwidth_Bps;
            left_Bps += damaged_bandwidth_Bps(wiring, &wire);
        }
        speeds[port] = count ? left_Bps / healthy_Bps : 1;
    }
    return damage->link_speeds[node] = speeds;
}

bool damage_settle(const struct wiring *wiring, struct error *err) {
    const struct damage *damage = wiring->damage;
    for (uint32_t node = 0; damage && damage->jitter > 0 && node < wiring->fabric.nodes; node++) {
        if (!interruption_check_at(node, err))
            return false;
        if (!damage->link_speeds[node])
            work_out_speeds(wiring, node);
    }
    return true;
}

static struct link_spec damaged_link(const struct fabric *fabric, uint32_t node, uint32_t port) {
    const struct damage *damage = damage_of(fabric);
    const double *speeds = damage->link_speeds[node];
    if (!speeds && damage->jitter == 0)
        return damage->healthy->link(fabric, node, port);
    struct link_spec link = damage->healthy->link(fabric, node, port);
    link.rate_Bps *= (speeds ? speeds : work_out_speeds((const struct wiring *)fabric, node))[port];
    return link;
}

static double damaged_stretch(const struct fabric *fabric, uint32_t chip) {
    const struct damage *damage = damage_of(fabric);
    double draw = hash_fraction(hash_add(hash_add(damage->seed, JITTER_OF_CHIPS), chip));
    return (1 + damage->jitter * draw) / slowdowns_speed(&damage->chips, chip);
}

static uint32_t mended_routes(const struct fabric *fabric, uint32_t src, uint32_t dst,
                              uint32_t rotation, uint32_t flow, uint64_t routes[MAX_ROUTES]) {
    return detours_routes(damage_of(fabric)->detours, src, dst, rotation, flow, routes);
}

static uint32_t mended_next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                                 uint64_t *route) {
    const struct damage *damage = damage_of(fabric);
    if (*route & ROUTE_DETOUR)
        return detours_next_port(damage->detours, node, dst, route);
    return damage->healthy->next_port(fabric, node, dst, route);
}

static bool route_round_dead_links(const struct wiring *wiring, struct error *err) {
    struct damage *damage = wiring->damage;
    LIST_OF(struct link_name) dead = {0};
    for (size_t i = 0; i < damage->faulty_nodes.count; i++) {
        uint32_t node = damage->faulty_nodes.at[i];
        if (damage->link_speeds[node])
            continue;
        const double *speeds = work_out_speeds(wiring, node);
        for (uint32_t port = 0; port < damage->healthy->port_count(&wiring->fabric, node); port++)
            if (speeds[port] == 0)
                LIST_ADD(dead, ((struct link_name){node, port}));
    }
    if (!dead.count)
        return true;
    damage->detours = detours_new(wiring, damage->healthy, dead.at, dead.count, err);
    free(dead.at);
    damage->ops.routes = mended_routes;
    damage->ops.next_port = mended_next_port;
    return damage->detours != NULL;
}

bool damage_apply(struct wiring *wiring, const struct damage_request *request, struct error *err) {
    if (!(request->jitter >= 0 && request->jitter <= 1))
        return FAIL_INPUT(err, "--jitter: %s is out of range; give 0%% to 100%%, such as 2%%",
                          format_percent(request->jitter).text);
    if (!request->fault_count && request->jitter == 0)
        return true;
    struct fabric *fabric = &wiring->fabric;
    struct damage *damage = wiring->damage = allocate(1, sizeof *damage);
    *damage = (struct damage){.ops = *fabric->ops,
                              .healthy = fabric->ops,
                              .jitter = request->jitter,
                              .seed = request->seed,
                              .wire_jitter = {request->jitter},
                              .link_speeds = allocate(fabric->nodes, sizeof(double *))};
    for (uint32_t i = 0; i < JITTER_COEFFICIENTS; i++)
        damage->wire_jitter.coefficients[i] =
            hash_add(hash_add(request->seed, JITTER_OF_WIRES), i) % JITTER_PRIME;
    if (!resolve_all(damage, wiring, request, err))
        return false;
    damage->ops.link = damaged_link;
    damage->ops.compute_stretch = damaged_stretch;
    fabric->ops = &damage->ops;
    fabric->healthy_ops = damage->healthy;
    return route_round_dead_links(wiring, err);
}

void damage_free(struct wiring *wiring) {
    if (!wiring->damage)
        return;
    free(wiring->damage->cables.at);
    free(wiring->damage->chips.at);
    free(wiring->damage->link_speeds);
    free(wiring->damage->faulty_nodes.at);
    arena_free(&wiring->damage->arena);
    detours_free(wiring->damage->detours);
    free(wiring->damage);
    wiring->damage = NULL;
}
