/* host_routes.c - the ways through a host.
 *
 * Between chips: the shortest way over fast links, the widest among equals; without one, PCIe.
 * To another host: out by the chip's own adapter. With PXN a chip on another rail than the
 * destination first hands the data, through the NVSwitch, to the local twin of the destination. */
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

struct reach {
    uint32_t hops; /* 0 when not reached */
    double rate_Bps;
};

/* A breadth-first search from `chip` over fast links, which sets the ports that lead back to it. */
static void route_fast_links_to(struct host *host, uint32_t chip, struct reach *reach) {
    uint16_t queue[MAX_HOST_CHIPS + 1] = {(uint16_t)chip};
    uint32_t count = 1;
    reach[chip] = (struct reach){1, INFINITY};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t near = queue[i];
        for (uint32_t port = 0; port < host->vertices[near].ports; port++) {
            const struct host_link *link = host_link(host, near, port);
            if (!link->fast)
                continue;
            struct reach way = {reach[near].hops + 1, fmin(reach[near].rate_Bps, link->rate_Bps)};
            struct reach *best = &reach[link->to];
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
    struct reach *reach = allocate(vertices, sizeof *reach);
    route_fast_links_to(host, chip, reach);
    for (uint32_t vertex = 0; vertex < vertices; vertex++)
        if (!reach[vertex].hops)
            host->inward[vertex * host->plan.chips + chip] =
                (uint16_t)pcie_port(host, vertex, chip);
    free(reach);
}

static bool hands_over(const struct host *host, uint32_t from, uint32_t chip) {
    const struct host_plan *plan = &host->plan;
    if (!plan->system->network.pxn || !host_count(host, PART_NVSWITCH) ||
        chip >= host_count(host, PART_CHIP))
        return false;
    return from / plan->chips_per_adapter % plan->rails !=
           chip / plan->chips_per_adapter % plan->rails;
}

/* Where several adapters hang on one vertex, the destination's own place picks among them. */
static uint32_t outward_port(const struct host *host, uint32_t from, uint32_t chip) {
    const struct host_vertex *vertex = &host->vertices[from];
    if (vertex->part == PART_NIC)
        return vertex->ports - 1;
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
