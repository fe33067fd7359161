#include "topology/faults/damage.h"

#include "base/hash.h"
#include "base/units.h"
#include "topology/faults/detours.h"

#include <stdlib.h>

enum jitter_stream {
    JITTER_OF_WIRES,
    JITTER_OF_CHIPS
};

struct damage {
    struct fabric_ops ops;
    const struct fabric_ops *healthy;
    struct degraded_parts faults;
    double jitter;
    uint64_t seed;
    struct detours *detours; /* NULL while no link is down */
};

static struct damage *damage_of(const struct fabric *fabric) {
    return ((const struct wiring *)fabric)->damage;
}

static double jitter_stretch(const struct damage *damage, enum jitter_stream stream, uint64_t id) {
    return 1 + damage->jitter * hash_fraction(hash_add(hash_add(damage->seed, stream), id));
}

double damaged_bandwidth_Bps(const struct wiring *wiring, const struct wire *wire) {
    const struct damage *damage = wiring->damage;
    if (!damage)
        return wire->bandwidth_Bps;
    return wire->bandwidth_Bps * slowdowns_speed(&damage->faults.cables, wire->id / 2) /
           jitter_stretch(damage, JITTER_OF_WIRES, wire->id);
}

static struct link_spec damaged_link(const struct fabric *fabric, uint32_t node, uint32_t port) {
    const struct wiring *wiring = (const struct wiring *)fabric;
    struct link_spec link = wiring->damage->healthy->link(fabric, node, port);
    if (link.to == NO_NODE)
        return link;
    double healthy_Bps = 0, left_Bps = 0;
    for (uint32_t i = 0, count = wiring->ops->wire_count(wiring, node, port); i < count; i++) {
        struct wire wire = wiring->ops->wire(wiring, node, port, i);
        healthy_Bps += wire.bandwidth_Bps;
        left_Bps += damaged_bandwidth_Bps(wiring, &wire);
    }
    link.rate_Bps *= left_Bps / healthy_Bps;
    return link;
}

static double damaged_stretch(const struct fabric *fabric, uint32_t chip) {
    const struct damage *damage = damage_of(fabric);
    return jitter_stretch(damage, JITTER_OF_CHIPS, chip) /
           slowdowns_speed(&damage->faults.chips, chip);
}

static uint32_t mended_routes(const struct fabric *fabric, uint32_t src, uint32_t dst,
                              uint32_t rotation, uint32_t flow, uint64_t routes[MAX_ROUTES]) {
    const struct damage *damage = damage_of(fabric);
    uint32_t count = damage->healthy->routes(fabric, src, dst, rotation, flow, routes);
    for (uint32_t i = 0; i < count; i++)
        routes[i] =
            detours_mend(damage->detours, src, dst, routes[i], hash_add(rotation + i, flow));
    return count;
}

static uint32_t mended_next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                                 uint64_t *route) {
    const struct damage *damage = damage_of(fabric);
    if (*route & ROUTE_DETOUR)
        return detours_next_port(damage->detours, node, dst, *route);
    return damage->healthy->next_port(fabric, node, dst, route);
}

static bool has_dead_cable(const struct degraded_parts *faults) {
    for (size_t i = 0; i < faults->cables.count; i++)
        if (faults->cables.at[i].speed == 0)
            return true;
    return false;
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
                              .seed = request->seed};
    if (!degraded_parts_find(&damage->faults, wiring, request, err))
        return false;
    damage->ops.link = damaged_link;
    damage->ops.compute_stretch = damaged_stretch;
    fabric->ops = &damage->ops;
    fabric->turn_count = 0;
    if (has_dead_cable(&damage->faults))
        damage->detours = detours_new(wiring, damage->healthy);
    if (!damage->detours)
        return true;
    damage->ops.routes = mended_routes;
    damage->ops.next_port = mended_next_port;
    return detours_reach_all_chips(damage->detours, err);
}

void damage_free(struct wiring *wiring) {
    if (!wiring->damage)
        return;
    degraded_parts_free(&wiring->damage->faults);
    detours_free(wiring->damage->detours);
    free(wiring->damage);
    wiring->damage = NULL;
}
