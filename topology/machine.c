#include "topology/machine.h"

#include "base/units.h"
#include "hardware/system_name.h"
#include "topology/cluster/cluster.h"
#include "topology/cluster/network_bill.h"
#include "topology/faults/damage.h"
#include "topology/graph/graphs.h"
#include "topology/network/dragonfly.h"
#include "topology/network/fat_tree.h"
#include "topology/pod/pod.h"

#include <stdlib.h>
#include <string.h>

struct machine_parts {
    struct machine machine;
    struct arena arena;
    struct slice_shape shape;
    struct wiring *wiring;
    struct fabric_ops healthy_ops;
};

static double no_stretch(const struct fabric *fabric, uint32_t chip) {
    (void)fabric, (void)chip;
    return 1;
}

static uint32_t cable_count(const struct fabric *fabric, uint32_t node, uint32_t port) {
    const struct wiring *wiring = (const struct wiring *)fabric;
    return wiring->ops->wire_count(wiring, node, port);
}

static bool check_packets(const struct system *system, struct error *err) {
    if (system->packet.buffer_bytes < system->packet.bytes)
        return FAIL_INPUT(err,
                          "a packet.buffer of %s cannot hold a packet.size of %s; raise the one or "
                          "lower the other",
                          format_bytes(system->packet.buffer_bytes).text,
                          format_bytes(system->packet.bytes).text);
    return true;
}

static bool read_size(struct arena *arena, const struct system *system,
                      const struct system_name *name, struct slice_shape *shape,
                      struct error *err) {
    const char *size = name->size ? name->size : system->size;
    if (!name->size && !*size)
        return FAIL_INPUT(err, "give it a size, such as %s:8", name->source);
    if (name->twisted && !ends_with(size, TWISTED_SUFFIX))
        size = arena_format(arena, "%s" TWISTED_SUFFIX, size);
    return shape_read(system, size, shape, err);
}

/* In a dragonfly, keeping to rails would crowd all traffic onto the few cables within each. */
static struct wiring *wire_cluster(struct arena *arena, struct system *system, uint32_t chips,
                                   uint64_t seed, struct error *err) {
    if (system->network.topology != NETWORK_DRAGONFLY)
        return cluster_wire(arena, system, chips, fat_tree_build, seed, err);
    if (!system_has_key(system, "network.pxn") &&
        !system_set(system, arena, "network.pxn", "false", err))
        return NULL;
    return cluster_wire(arena, system, chips, dragonfly_build, seed, err);
}

static struct wiring *wire_dragonfly(struct arena *arena, struct system *system,
                                     const struct slice_shape *shape, uint64_t seed,
                                     struct error *err) {
    system->network.router_nics = shape->sides[0];
    system->network.group_routers = shape->sides[1];
    system->network.group_cables = 1;
    return bare_cluster_wire(arena, system, shape_chips(shape), dragonfly_build, seed, err);
}

static struct wiring *wire_graph(struct arena *arena, struct system *system, uint32_t chips,
                                 uint64_t seed, struct error *err) {
    if (!system_has_nodes(system))
        return graph_wire_chips(arena, system, chips, seed, err);
    graph_find_rails(system);
    return cluster_wire(arena, system, chips, graph_network_build, seed, err);
}

static struct wiring *wire_slice(struct arena *arena, struct system *system,
                                 const struct slice_shape *shape, uint64_t seed,
                                 struct error *err) {
    switch (system->fabric) {
    case FABRIC_CLUSTER:
        return wire_cluster(arena, system, shape_chips(shape), seed, err);
    case FABRIC_DRAGONFLY:
        return wire_dragonfly(arena, system, shape, seed, err);
    case FABRIC_GRAPH:
        return wire_graph(arena, system, shape_chips(shape), seed, err);
    case FABRIC_BOARDFLY:
        return boardfly_wire(arena, system, shape_chips(shape), seed, err);
    case FABRIC_SWITCH:
        return star_wire(arena, system, shape_chips(shape));
    default:
        return grid_wire(arena, system, shape);
    }
}

static bool join_slices(struct machine_parts *parts, struct error *err) {
    const struct machine *machine = &parts->machine;
    if (machine->system->fabric == FABRIC_CLUSTER)
        return FAIL_INPUT(err,
                          "a GPU cluster has no slices; give all its GPUs as the size, as in "
                          "%s:%llu",
                          machine->system->name,
                          (unsigned long long)machine->slices * parts->wiring->fabric.chips);
    if (!system_has_slices(machine->system))
        return FAIL_INPUT(err,
                          "only a torus, a mesh or a switch comes in slices; %s is one network",
                          machine->system->name);
    parts->wiring =
        multislice_wire(&parts->arena, machine->system, parts->wiring, machine->slices, err);
    return parts->wiring != NULL;
}

static bool wire_one_slice(struct machine_parts *parts, struct system *system,
                           const struct system_name *name, uint64_t seed, struct error *err) {
    if (!read_size(&parts->arena, system, name, &parts->shape, err))
        return false;
    parts->wiring = wire_slice(&parts->arena, system, &parts->shape, seed, err);
    return parts->wiring != NULL;
}

static bool check_sites(const struct machine *machine, struct error *err) {
    const struct system *system = machine->system;
    if (machine->sites == 1 || system->fabric == FABRIC_CLUSTER)
        return true;
    if (!system_has_slices(system))
        return FAIL_INPUT(err,
                          "only a GPU cluster or slices can be split, and %s is one network; list "
                          "long links in a graph instead",
                          system->name);
    return machine->slices % machine->sites == 0 ||
           FAIL_INPUT(err,
                      "a slice lies in one data centre, so give --slices %u or a multiple of it, "
                      "and the shape of one slice",
                      machine->sites);
}

static bool wire_machine(struct machine_parts *parts, const struct machine_request *request,
                         struct error *err) {
    struct machine *machine = &parts->machine;
    struct arena *arena = &parts->arena;
    struct system_name name;
    if (!system_name_parse(arena, request->system, &name, err))
        return FAIL_WITHIN(err, "--system %s", request->system);
    struct system *system = system_load_with_graph(
        arena, name.source, request->graph, request->overrides, request->override_count, err);
    machine->system = system;
    if (!system || !check_packets(system, err))
        return false;
    if (request->routing && !system_has_slices(system) &&
        !system_set(system, arena, "network.routing", request->routing, err))
        return false;
    machine->slices = max_u32(request->slices, 1);
    machine->sites = system->site.count = max_u32(request->sites, 1);
    if (!check_sites(machine, err))
        return FAIL_WITHIN(err, "--sites %u", machine->sites);
    if (!wire_one_slice(parts, system, &name, request->seed, err))
        return FAIL_WITHIN(err, "--system %s", request->system);

    /* So that the system, written as a file, has this size. */
    if (!system_set(system, arena, "size", shape_text(&parts->shape).text, err))
        return false;
    machine->name = arena_format(arena, "%s:%s", system->name, system->size);

    if (machine->slices > 1 && !join_slices(parts, err))
        return FAIL_WITHIN(err, "--slices %u", machine->slices);
    machine->surcharge = network_surcharge(system, parts->wiring);
    system_add_surcharge(system, machine->surcharge);
    return true;
}

static void publish_wiring(struct machine_parts *parts) {
    struct machine *machine = &parts->machine;
    struct wiring *wiring = parts->wiring;
    parts->healthy_ops = *wiring->fabric.ops;
    parts->healthy_ops.compute_stretch = no_stretch;
    parts->healthy_ops.cable_count = cable_count;
    wiring->fabric.ops = &parts->healthy_ops;
    wiring->fabric.packet_bytes = (uint32_t)machine->system->packet.bytes;
    wiring->fabric.buffer_bytes = machine->system->packet.buffer_bytes;
    machine->wiring = wiring;
    machine->host = wiring->host;
    machine->fabric = &wiring->fabric;
    machine->chips = wiring->fabric.chips;
    machine->links = 2 * wiring->cables;
    machine->dimension_count = wiring->dimension_count;
    memcpy(machine->dimensions, wiring->dimensions, sizeof machine->dimensions);
}

static bool add_damage(struct machine_parts *parts, const struct machine_request *request,
                       struct error *err) {
    struct fault *faults = arena_allocate(&parts->arena, request->fault_count, sizeof *faults);
    for (size_t i = 0; i < request->fault_count; i++)
        if (!fault_parse(request->faults[i], &faults[i], err))
            return FAIL_WITHIN(err, "--fault %s", request->faults[i]);
    struct damage_request damage = {faults, request->fault_count, request->jitter, request->seed};
    return damage_apply(parts->wiring, &damage, err);
}

struct machine *machine_build(const struct machine_request *request, struct error *err) {
    struct machine_parts *parts = allocate(1, sizeof *parts);
    if (wire_machine(parts, request, err)) {
        publish_wiring(parts);
        if (add_damage(parts, request, err))
            return &parts->machine;
    }
    machine_free(&parts->machine);
    return NULL;
}

void machine_free(struct machine *machine) {
    struct machine_parts *parts = (struct machine_parts *)machine;
    if (!parts)
        return;
    if (parts->wiring)
        damage_free(parts->wiring);
    arena_free(&parts->arena);
    free(parts);
}

bool machine_has_flat_axis(const struct machine *machine, const char *name) {
    const struct slice_shape *shape = &((const struct machine_parts *)machine)->shape;
    for (uint32_t axis = 0; axis < MAX_AXES; axis++)
        if (same_name(name, shape_axis_name(axis)))
            return axis < shape->axes && shape->sides[axis] == 1;
    return false;
}

uint32_t machine_domain_chips(const struct machine *machine) {
    for (uint32_t d = 0; d < machine->dimension_count; d++)
        if (machine->dimensions[d].kind == DIMENSION_NETWORK)
            return machine->dimensions[d].coordinate.stride;
    return machine->chips;
}

uint32_t machine_diameter(const struct machine *machine) {
    return machine->wiring->ops->diameter(machine->wiring);
}

double machine_bisection_Bps(const struct machine *machine) {
    return machine->wiring->ops->bisection_Bps(machine->wiring);
}

static double bundle_bandwidth_Bps(const struct wiring *wiring, uint32_t node, uint32_t port,
                                   uint32_t count) {
    double total_Bps = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct wire wire = wiring->ops->wire(wiring, node, port, i);
        total_Bps += damaged_bandwidth_Bps(wiring, &wire);
    }
    return total_Bps;
}

void machine_each_cable(const struct machine *machine, uint32_t node, uint32_t port,
                        void (*visit)(void *, const struct cable *), void *context) {
    const struct wiring *wiring = machine->wiring;
    uint32_t count = wiring->ops->wire_count(wiring, node, port);
    double total_Bps = count > 1 ? bundle_bandwidth_Bps(wiring, node, port, count) : 0;
    for (uint32_t i = 0; i < count; i++) {
        struct wire wire = wiring->ops->wire(wiring, node, port, i);
        struct cable cable = {.id = wire.id, .kind = wire.kind, .tier = wire.tier};
        device_name(wiring, wire.src, cable.src);
        device_name(wiring, wire.dst, cable.dst);
        cable.bandwidth_Bps = damaged_bandwidth_Bps(wiring, &wire);
        cable.share = total_Bps > 0 ? cable.bandwidth_Bps / total_Bps : 1.0 / count;
        visit(context, &cable);
    }
}
