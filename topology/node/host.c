/* host.c - build the graph of one host. A chip's ports lead to its peers in the order of their
 * offsets from it, so that a port means the same on every chip of a mesh. */
#include "topology/node/host.h"

#include "base/integers.h"

#include <math.h>
#include <stdlib.h>

/* Consecutive chips that share a PCIe switch or a CPU. */
struct chip_range {
    uint32_t first, end;
};

/* `sizes` repeats as often as it must. Without any, all chips are one range. */
static struct chip_range range_holding(struct counts sizes, uint32_t chips, uint32_t chip) {
    struct chip_range range = {0, sizes.count ? sizes.at[0] : chips};
    for (size_t i = 1; range.end <= chip; i++)
        range = (struct chip_range){range.end, range.end + sizes.at[i % sizes.count]};
    return (struct chip_range){range.first, min_u32(range.end, chips)};
}

static struct chip_range switch_range(const struct host_plan *plan, uint32_t chip) {
    struct counts sizes = plan->system->pcie_tree.switches;
    if (sizes.count)
        return range_holding(sizes, plan->chips, chip);
    bool shares = plan->adapters && plan->chips > plan->system->pcie_tree.unswitched_chips;
    uint32_t size = shares ? plan->chips_per_adapter : 1;
    return (struct chip_range){chip - chip % size, chip - chip % size + size};
}

static bool adapter_is_under_a_switch(const struct host_plan *plan, uint32_t first_chip) {
    return switch_range(plan, first_chip).end >= first_chip + plan->chips_per_adapter;
}

static bool needs_cpus(const struct host_plan *plan) {
    for (uint32_t adapter = 0; adapter < plan->adapters; adapter++)
        if (!adapter_is_under_a_switch(plan, adapter * plan->chips_per_adapter))
            return true;
    return plan->has_cpus;
}

/* A switch with one chip and no NIC is left out: that chip sits in a slot of the CPU. */
static bool has_switch(const struct host_plan *plan, uint32_t chip) {
    if (!plan->has_cpus)
        return plan->adapters > 0;
    struct chip_range range = switch_range(plan, chip);
    return range.end - range.first > 1 || plan->chips_per_adapter == 1;
}

static bool part_starts_at(const struct host_plan *plan, enum host_part part, uint32_t chip) {
    switch (part) {
    case PART_NVSWITCH:
        return chip == 0 && plan->system->node.wiring == NODE_SWITCH && plan->chips > 1;
    case PART_PCIE:
        return has_switch(plan, chip) && switch_range(plan, chip).first == chip;
    case PART_CPU:
        return plan->has_cpus &&
               range_holding(plan->system->pcie_tree.sockets, plan->chips, chip).first == chip;
    case PART_NIC:
        return plan->adapters && chip % plan->chips_per_adapter == 0;
    default:
        return true;
    }
}

static void add_vertices(struct host *host, uint32_t present) {
    uint32_t count = 0;
    for (enum host_part part = PART_CHIP; part < HOST_PARTS; part++) {
        for (uint32_t chip = 0; chip < present; chip++)
            if (part_starts_at(&host->plan, part, chip))
                host->vertices[count++] = (struct host_vertex){.part = part, .first_chip = chip};
        host->first[part + 1] = count;
    }
}

uint32_t host_vertex_serving(const struct host *host, enum host_part part, uint32_t chip) {
    /* No vertex serves fewer than one chip, so it is at most this far into its part. */
    uint32_t vertex = min_u32(host->first[part] + chip, host->first[part + 1] - 1);
    while (host->vertices[vertex].first_chip > chip)
        vertex--;
    return vertex;
}

static uint32_t pcie_parent(const struct host *host, const struct host_vertex *vertex) {
    const struct host_plan *plan = &host->plan;
    uint32_t chip = vertex->first_chip;
    if (vertex->part == PART_NVSWITCH || vertex->part == PART_CPU)
        return NO_VERTEX;
    if ((vertex->part == PART_CHIP && has_switch(plan, chip)) ||
        (vertex->part == PART_NIC && adapter_is_under_a_switch(plan, chip)))
        return host_vertex_serving(host, PART_PCIE, chip);
    return plan->has_cpus ? host_vertex_serving(host, PART_CPU, chip) : NO_VERTEX;
}

static struct host_link pcie_link(const struct host *host, uint32_t child) {
    const struct system *system = host->plan.system;
    const struct host_vertex *vertex = &host->vertices[child];
    struct host_link link = {.cables = 1, .cable = system->pcie};
    if (system->pcie_tree.sized_for_Bps > 0)
        link.cable.bandwidth_Bps *=
            fmax(1, host->plan.nics_per_adapter * system->nic.bandwidth_Bps /
                        system->pcie_tree.sized_for_Bps);
    if (host->vertices[vertex->parent].part == PART_CPU)
        link.cable.efficiency = system->pcie_tree.cpu_efficiency;
    if (vertex->part == PART_NIC) {
        link.cables = host->plan.nics_per_adapter;
        link.cable.bandwidth_Bps /= link.cables;
    }
    return link;
}

/* The bundle between two vertices. It has no cables if there is none. */
static struct host_link link_between(const struct host *host, uint32_t from, uint32_t to) {
    const struct system *system = host->plan.system;
    uint32_t a = min_u32(from, to), b = max_u32(from, to);
    const struct host_vertex *low = &host->vertices[a], *high = &host->vertices[b];
    struct host_link fast = {.fast = true, .cable = system->link};
    if (high->part == PART_CHIP)
        fast.cables = host_cables_between(system, a, b);
    else if (low->part == PART_CHIP && high->part == PART_NVSWITCH)
        fast.cables = host_cables_to_switches(system);
    else if (low->parent == b || high->parent == a)
        return pcie_link(host, low->parent == b ? a : b);
    else if (low->part == PART_CPU && high->part == PART_CPU)
        return (struct host_link){.cables = 1,
                                  .cable = {.bandwidth_Bps = system->pcie_tree.socket_Bps,
                                            .efficiency = 1,
                                            .latency_s = system->pcie.latency_s}};
    return fast;
}

uint32_t host_port_to(const struct host *host, uint32_t from, uint32_t to) {
    uint32_t port = 0;
    while (host_link(host, from, port)->to != to)
        port++;
    return port;
}

typedef LIST_OF(struct host_link) link_list;

static void add_link(struct host *host, link_list *list, uint32_t from, uint32_t to,
                     struct host_link link) {
    if (!link.cables)
        return;
    link.to = to;
    link.backward = to < from;
    link.first_cable = link.backward
                           ? host_link(host, to, host_port_to(host, to, from))->first_cable
                           : host->cables;
    host->cables += link.backward ? 0 : link.cables;
    link.rate_Bps = link.cables * payload_Bps(&link.cable);
    link.latency_ps = link_latency_ps(link.cable.latency_s);
    LIST_ADD(*list, link);
    host->links = list->at;
    host->link_count++;
    host->vertices[from].ports++;
}

/* Ports go to the vertices of the same part by offset, and then to all others in order. */
static void add_links_of(struct host *host, link_list *list, uint32_t from) {
    enum host_part part = host->vertices[from].part;
    uint32_t first = host->first[part], peers = host_count(host, part);
    host->vertices[from].first_link = host->link_count;
    for (uint32_t offset = 1; offset < peers; offset++) {
        uint32_t to = first + (from - first + offset) % peers;
        add_link(host, list, from, to, link_between(host, from, to));
    }
    for (uint32_t to = 0; to < host->first[HOST_PARTS]; to++)
        if (host->vertices[to].part != part)
            add_link(host, list, from, to, link_between(host, from, to));
    if (part == PART_NIC)
        add_link(host, list, from, NO_VERTEX,
                 (struct host_link){.cables = host->plan.nics_per_adapter,
                                    .cable = host->plan.system->nic});
}

const struct host *host_build(struct arena *arena, const struct host_plan *plan, uint32_t present) {
    struct host *host = arena_allocate(arena, 1, sizeof *host);
    host->plan = *plan;
    host->plan.has_cpus = needs_cpus(plan);
    host->vertices = arena_allocate(arena, (size_t)HOST_PARTS * present, sizeof *host->vertices);
    add_vertices(host, present);
    for (uint32_t vertex = 0; vertex < host->first[HOST_PARTS]; vertex++)
        host->vertices[vertex].parent = pcie_parent(host, &host->vertices[vertex]);

    link_list list = {0};
    for (uint32_t vertex = 0; vertex < host->first[HOST_PARTS]; vertex++)
        add_links_of(host, &list, vertex);
    host->links = arena_copy(arena, list.at, host->link_count, sizeof *list.at);
    free(list.at);
    host_find_routes(host, arena);
    return host;
}
