#include "workloads/training/search/transfer_bounds.h"

#include "collectives/plan/shape.h"
#include "hardware/system.h"

#include <math.h>

/* The pipeline stages whose groups cross the same links as this axis. */
static double stages_sharing(const struct mesh *mesh, const struct axis *axis) {
    const struct coordinates *pipeline = &mesh->groups[GROUP_PIPELINE].coordinates;
    double stages = 1;
    for (const struct coordinate *coordinate = pipeline->at;
         coordinate < pipeline->at + pipeline->count; coordinate++) {
        bool shares = axis_is_on_grid(axis)
                          ? coordinates_overlap(*coordinate, axis->dimension->coordinate)
                          : axis->dimension->kind == DIMENSION_NETWORK;
        stages *= shares && coordinate->stride < axis->coordinate.stride ? coordinate->size : 1;
    }
    return stages;
}

/* How far a member can beat a bound that has all groups start together and waits for their last
 * member. Other stages may be quiet, and the middle of a line has twice the links of its ends. */
static double bound_leeway(const struct mesh *mesh, const struct group *group) {
    struct shape shape = shape_of(mesh->machine, group);
    double leeway = 1;
    for (const struct axis *axis = shape.axes; axis < shape.axes + shape.count; axis++) {
        bool has_middle = axis->kind == AXIS_LINE && axis->coordinate.size > 2;
        leeway = fmax(leeway, stages_sharing(mesh, axis) * (has_middle ? 2 : 1));
    }
    return leeway;
}

/* The most groups among which the links of any axis are shared out. */
static double groups_sharing(const struct machine *machine, const struct group *group) {
    struct shape shape = shape_of(machine, group);
    double most = 1;
    for (const struct axis *axis = shape.axes; axis < shape.axes + shape.count; axis++) {
        most = fmax(most, axis->spacing);
        if (axis_is_network(axis)) {
            double alone_Bps =
                fabric_survey_route(machine->fabric, 0, axis->coordinate.stride).slowest_Bps;
            most = fmax(most, alone_Bps / axis->dimension->rate_Bps);
        }
    }
    return most;
}

static bool group_runs(enum parallel_group group, enum collective_op op) {
    if (group == GROUP_CONTEXT || group == GROUP_PIPELINE)
        return false;
    if (group == GROUP_EXPERT || group == GROUP_EXPERT_NODES || group == GROUP_TABLES ||
        group == GROUP_TABLE_NODES)
        return op == COLLECTIVE_ALL_TO_ALL;
    return op == COLLECTIVE_ALL_REDUCE || op == COLLECTIVE_REDUCE_SCATTER ||
           op == COLLECTIVE_ALL_GATHER;
}

/* For each byte of an all-to-all, what must leave a node by its senders' NICs. Unlike the bounds of
 * collectives/, this holds for a group that lies unevenly over its nodes. */
static double leaving_s_per_byte(const struct machine *machine, const struct group *group) {
    uint32_t domain = machine_domain_chips(machine);
    if (!machine->host || domain >= machine->chips)
        return 0;
    double in_node = 1;
    for (uint32_t i = 0; i < group->coordinates.count; i++)
        in_node *= min_u32(group->coordinates.at[i].size,
                           (domain - 1) / group->coordinates.at[i].stride + 2);
    double leaving = 1 - fmin(in_node, domain) / group->size;
    return leaving / fabric_survey_route(machine->fabric, 0, domain).slowest_Bps;
}

/* Bounds leave out latency, and so are in proportion to the size. */
void transfer_bounds_find(struct transfer_bounds *bounds, const struct mesh *mesh) {
    *bounds = (struct transfer_bounds){0};
    struct collective collective = {
        .size_bytes = 1,
        .reduces_in_switches = mesh->machine->system->collectives.library == LIBRARY_NCCL,
    };
    for (uint32_t group = 0; group < GROUP_COUNT; group++) {
        bounds->sharers[group] = 1;
        if (mesh->groups[group].size == 1)
            continue;
        bounds->sharers[group] = groups_sharing(mesh->machine, &mesh->groups[group]);
        collective.group = mesh->groups[group];
        double leeway = bound_leeway(mesh, &collective.group);
        for (collective.op = 0; collective.op < COLLECTIVE_OP_COUNT; collective.op++)
            if (group_runs(group, collective.op))
                bounds->s_per_byte[group][collective.op] =
                    collective_bound_s(mesh->machine, &collective) / leeway;
    }
    double *dispatch = &bounds->s_per_byte[GROUP_EXPERT][COLLECTIVE_ALL_TO_ALL];
    *dispatch = fmax(*dispatch, leaving_s_per_byte(mesh->machine, &mesh->groups[GROUP_EXPERT]));
}
