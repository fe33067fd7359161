/* bound.c - how long a collective's data must take on the links that it has. */
#include "collectives/plan/algorithm.h"
#include "topology/graph/graphs.h"

#include <math.h>

static double all_ports_Bps(const struct fabric *fabric, uint32_t chip) {
    double rate_Bps = 0;
    for (uint32_t port = fabric->ops->port_count(fabric, chip); port-- > 0;) {
        struct link_spec link = fabric->ops->link(fabric, chip, port);
        rate_Bps += link.to == NO_NODE ? 0 : link.rate_Bps;
    }
    return rate_Bps;
}

/* What can flow into one member along the group's axes: at a corner, or on average. */
static double inflow_Bps(const struct shape *shape, bool on_average) {
    double rate_Bps = 0;
    double network_Bps = 0;
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++) {
        double links = axis->kind == AXIS_RING ? 2 : 1;
        if (axis->kind == AXIS_LINE && on_average)
            links = 2 - 2.0 / axis->coordinate.size;
        if (axis->kind == AXIS_IRREGULAR)
            return all_ports_Bps(shape->machine->fabric, group_chip_at(shape->group, 0, 0));
        if (axis_is_network(axis))
            network_Bps = fmax(network_Bps, axis->dimension->rate_Bps);
        else
            rate_Bps += links * axis_path(axis, 1).rate_Bps;
    }
    return rate_Bps + network_Bps;
}

/* A twisted torus loads all its links alike, so its bound is the mean distance over its links. */
static double twisted_all_to_all_s(const struct shape *shape, double piece_bytes) {
    double hops = 0;
    for (uint32_t offset = 1; offset < shape->group->size; offset++)
        hops +=
            fabric_survey_route(shape->machine->fabric, 0, shape_at_offset(shape, 0, offset)).links;
    return hops * piece_bytes / inflow_Bps(shape, true);
}

/* What is bound for another slice leaves through the sender's host, and takes no link of a grid. */
static double share_within_slice(const struct shape *shape) {
    double share = 1;
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++)
        share /= axis_is_network(axis) ? axis->coordinate.size : 1;
    return share;
}

double all_to_all_bound_s(const struct shape *shape, uint64_t size_bytes) {
    double members = shape->group->size;
    double bytes = (double)size_bytes;
    double bound_s = bytes * (members - 1) / members / inflow_Bps(shape, false);
    double grid_bytes = bytes * share_within_slice(shape);
    double inner_members = 1;
    bool all_twist = true;
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++) {
        double size = axis->coordinate.size;
        double across_middle = grid_bytes * floor(size / 2) * ceil(size / 2) / size;
        double rate_Bps = axis_path(axis, 1).rate_Bps;
        if (axis_is_on_grid(axis) && !axis->twists)
            bound_s = fmax(bound_s, across_middle / (axis->kind == AXIS_RING ? 2 : 1) / rate_Bps);
        /* Of the levels of a direct network, only the outermost has no way round it. */
        bool is_outermost = !shape->machine->host && axis->kind == AXIS_SWITCHED &&
                            axis->dimension->kind == DIMENSION_DIRECT &&
                            axis + 1 == shape->axes + shape->count;
        if (axis_is_network(axis) || is_outermost)
            bound_s = fmax(bound_s, bytes * (1 - inner_members / members) / rate_Bps);
        /* In a lattice, what must change its place along an axis has only that axis's links. */
        if (axis->kind == AXIS_SWITCHED && wiring_is_lattice(shape->machine->wiring))
            bound_s = fmax(bound_s, bytes * (size - 1) / size / rate_Bps);
        inner_members *= size;
        all_twist &= axis->twists;
    }
    return all_twist ? fmax(bound_s, twisted_all_to_all_s(shape, bytes / members)) : bound_s;
}

/* What each of `parts` equal parts of the group must take in, on average, as a share of S. */
static double share_taken_in(const struct collective *collective, double parts) {
    if (collective->op == COLLECTIVE_BROADCAST)
        return (parts - 1) / parts;
    if (collective->op == COLLECTIVE_ALL_REDUCE && collective->reduces_in_switches)
        return 1;
    return collective_bus_factor(collective->op, (uint32_t)parts);
}

double collective_bound_s(const struct machine *machine, const struct collective *collective) {
    const struct group *group = &collective->group;
    double bytes = (double)collective->size_bytes;
    if (group->size == 1)
        return 0;
    if (collective->op == COLLECTIVE_SEND_RECV)
        return bytes / fabric_survey_route(machine->fabric, group_chip_at(group, 0, 0),
                                           group_chip_at(group, 0, 1))
                           .slowest_Bps;
    struct shape shape = shape_of(machine, group);
    if (collective->op == COLLECTIVE_ALL_TO_ALL)
        return all_to_all_bound_s(&shape, collective->size_bytes);

    double one_member = fmin(1, collective_bus_factor(collective->op, group->size));
    double bound_s =
        fmax(bytes * one_member / inflow_Bps(&shape, false),
             bytes * share_taken_in(collective, group->size) / inflow_Bps(&shape, true));
    double inner_members = 1;
    for (const struct axis *axis = shape.axes; axis < shape.axes + shape.count; axis++) {
        /* Each slice or node but the root's must take in the whole of a broadcast. */
        double share = collective->op == COLLECTIVE_BROADCAST
                           ? 1
                           : share_taken_in(collective, group->size / inner_members);
        if (axis_is_network(axis))
            bound_s = fmax(bound_s, bytes * share / (inner_members * axis->dimension->rate_Bps));
        inner_members *= axis->coordinate.size;
    }
    return bound_s;
}

double collective_bus_factor(enum collective_op op, uint32_t members) {
    if (op == COLLECTIVE_BROADCAST || op == COLLECTIVE_SEND_RECV)
        return 1;
    return halves_of(op) * (members - 1.0) / members;
}
