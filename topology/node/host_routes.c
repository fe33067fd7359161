/* host_routes.c - the ways through a host.
 *
 * Between chips: the shortest way over fast links, the widest among equals; without one, PCIe.
 * To another host: out by the chip's own adapter. With PXN a chip on another rail than the
 * destination first hands the data, through the NVSwitch, to the local twin of the destination.
 * Where no switch joins the planes, data always goes to the twin's adapter, by whatever link there
 * is. */
#include "topology/node/host.h"

#include <math.h>
#include <stdlib.h>

static uint32_t pcie_port(const struct host *host, uint32_t from, uint32_t to) {
    uint32_t top = to;
    for (; host->vertices[top].parent != NO_VERTEX; top = host->vertices[top].parent)
        if (host->vertices[top].parent == from)
            return host_port_to(host, from, top);
    uint32_t parent = host->vertices[from].parent;
    if (parent == NO_VERTEX && !host->plan.has_cpus)
        return 0; /* no route passes here on its way to `to` */
    return host_port_to(host, from, parent == NO_VERTEX ? top : parent);
}

struct fast_path {
    uint32_t hops; /* 0 when not reached */
    double rate_Bps;
};

/* A breadth-first search from `chip` over fast links, which sets the ports that lead back to it. */
static void route_fast_links_to(struct host *host, uint32_t chip, struct fast_path *paths) {
    uint16_t queue[MAX_HOST_CHIPS + 1] = {(uint16_t)chip};
    uint32_t count = 1;
    paths[chip] = (struct fast_path){1, INFINITY};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t near = queue[i];
        for (uint32_t port = 0; port < host->vertices[near].ports; port++) {
            const struct host_link *link = host_link(host, near, port);
            if (!link->fast)
                continue;
            struct fast_path way = {paths[near].hops + 1,
                                    fmin(paths[near].rate_Bps, link->rate_Bps)};
            struct fast_path *best = &paths[link->to];
            if (!best->hops)
                queue[count++] = (uint16_t)link->to;
            else if (way.hops > best->hops || way.rate_Bps <= best->rate_Bps)
                continue;
            *best = way;
            host->inward[link->to * host->plan.chips + chip] =
                (uint16_t)host_port_to(host, link->to, near);
        }
    }
}

static void route_inward(struct host *host, uint32_t chip) {
    uint32_t vertices = host->first[HOST_PARTS];
    struct fast_path *paths = allocate(vertices, sizeof *paths);
    route_fast_links_to(host, chip, paths);
    for (uint32_t vertex = 0; vertex < vertices; vertex++)
        if (!paths[vertex].hops)
            host->inward[vertex * host->plan.chips + chip] =
                (uint16_t)pcie_port(host, vertex, chip);
    free(paths);
}

static bool hands_over(const struct host *host, uint32_t from, uint32_t chip) {
    const struct host_plan *plan = &host->plan;
    if (!plan->system->network.pxn || !host_count(host, PART_NVSWITCH) ||
        chip >= host_count(host, PART_CHIP))
        return false;
    return from / plan->chips_per_adapter % plan->rails !=
           chip / plan->chips_per_adapter % plan->rails;
}

static uint32_t port_to_twin_adapter(const struct host *host, uint32_t from, uint32_t chip) {
    uint32_t adapter = chip / host->plan.chips_per_adapter;
    enum host_part part = host->vertices[from].part;
    if (part == PART_NVSWITCH ||
        (part == PART_CHIP && from / host->plan.chips_per_adapter != adapter))
        return host->inward[from * host->plan.chips + chip];
    return pcie_port(host, from, host->first[PART_NIC] + adapter);
}

/* Where several adapters hang on one vertex, the destination's own place picks among them. */
static uint32_t outward_port(const struct host *host, uint32_t from, uint32_t chip) {
    const struct host_vertex *vertex = &host->vertices[from];
    if (vertex->part == PART_NIC)
        return vertex->ports - 1;
    if (host->plan.planes > 1)
        return port_to_twin_adapter(host, from, chip);
    if (vertex->part == PART_NVSWITCH ||
        (vertex->part == PART_CHIP && hands_over(host, from, chip)))
        return host->inward[from * host->plan.chips + chip];
    uint32_t adapters = 0;
    while (adapters < vertex->ports &&
           host_link(host, from, vertex->ports - 1 - adapters)->to >= host->first[PART_NIC])
        adapters++;
    if (adapters)
        return vertex->ports - adapters + chip / host->plan.chips_per_adapter % adapters;
    uint32_t own = host->first[PART_NIC] + vertex->first_chip / host->plan.chips_per_adapter;
    return pcie_port(host, from, own);
}

void host_find_routes(struct host *host, struct arena *arena) {
    uint32_t chips = host->plan.chips, vertices = host->first[HOST_PARTS];
    host->inward = arena_allocate(arena, (size_t)vertices * chips, sizeof *host->inward);
    for (uint32_t chip = 0; chip < host_count(host, PART_CHIP); chip++)
        route_inward(host, chip);
    if (!host->plan.adapters)
        return;
    host->outward = arena_allocate(arena, (size_t)vertices * chips, sizeof *host->outward);
    for (uint32_t vertex = 0; vertex < vertices; vertex++)
        for (uint32_t chip = 0; chip < chips; chip++)
            host->outward[vertex * chips + chip] = (uint16_t)outward_port(host, vertex, chip);
}

struct host_path host_path(const struct host *host, uint32_t from, uint32_t chip, bool leaving) {
    struct host_path path = {.rate_Bps = INFINITY};
    for (; from != (leaving ? NO_VERTEX : chip); path.links++) {
        const struct host_link *link = host_step(host, from, chip, leaving);
        path.rate_Bps = fmin(path.rate_Bps, link->rate_Bps);
        path.latency_s += link->cable.latency_s;
        from = link->to;
    }
    return path;
}

/* Push at most `limit_Bps` from `from` to any chip of the upper half, and return how much went. */
static double augment(const struct host *host, double *spare_Bps, bool *seen, uint32_t from,
                      double limit_Bps) {
    uint32_t chips = host_count(host, PART_CHIP);
    if (from >= chips / 2 && from < chips)
        return limit_Bps;
    seen[from] = true;
    for (uint32_t port = 0; port < host->vertices[from].ports; port++) {
        uint32_t link = host->vertices[from].first_link + port, to = host->links[link].to;
        if (to == NO_VERTEX || to < chips / 2 || seen[to] || spare_Bps[link] <= 0)
            continue;
        double flow_Bps = augment(host, spare_Bps, seen, to, fmin(limit_Bps, spare_Bps[link]));
        if (flow_Bps > 0) {
            spare_Bps[link] -= flow_Bps;
            spare_Bps[host->vertices[to].first_link + host_port_to(host, to, from)] += flow_Bps;
            return flow_Bps;
        }
    }
    return 0;
}

/* The maximum flow, after Ford and Fulkerson. */
double host_bisection_Bps(const struct host *host) {
    double *spare_Bps = allocate(host->link_count, sizeof *spare_Bps), total_Bps = 0;
    for (uint32_t link = 0; link < host->link_count; link++)
        spare_Bps[link] = host->links[link].cables * host->links[link].cable.bandwidth_Bps;
    for (uint32_t chip = 0; chip < host_count(host, PART_CHIP) / 2;) {
        bool *seen = allocate(host->first[HOST_PARTS], sizeof *seen);
        double flow_Bps = augment(host, spare_Bps, seen, chip, INFINITY);
        free(seen);
        total_Bps += flow_Bps;
        chip += flow_Bps <= 0;
    }
    free(spare_Bps);
    return total_Bps;
}
