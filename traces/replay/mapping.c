#include "traces/replay/mapping.h"

#include "workloads/placement/placement.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

/* A coordinate of the logical ids that no group splits, and the bytes that go along it. */
struct logical_axis {
    struct coordinate coordinate;
    double bytes;
};

/* By name, or by its place in the machine's order. An axis of one chip is not among them. */
static bool names_dimension(const char *name, const struct machine *machine, uint32_t index) {
    return isdigit((unsigned char)*name) ? strtoul(name, NULL, 10) == index
                                         : !strcasecmp(name, machine->dimensions[index].name);
}

static bool fail_on_axis(const struct machine *machine, const char *name, struct error *err) {
    error_set(err, ERROR_INPUT, "the trace names the axis '%s', but %s has%s", name, machine->name,
              machine->dimension_count ? " only" : " none");
    for (uint32_t i = 0; i < machine->dimension_count; i++)
        error_append(err, "%s %s", i ? "," : "", machine->dimensions[i].name);
    return false;
}

static bool resolve_axes(struct rank_mapping *mapping, const struct machine *machine,
                         const char *axes, struct coordinates *coordinates, struct error *err) {
    size_t count;
    const char **names = arena_split(&mapping->arena, axes, ", ", &count);
    bool is_named[MAX_DIMENSIONS] = {false};
    for (size_t i = 0; i < count; i++) {
        uint32_t index = 0;
        while (index < machine->dimension_count && !names_dimension(names[i], machine, index))
            index++;
        if (index < machine->dimension_count)
            is_named[index] = true;
        else if (!isdigit((unsigned char)*names[i]))
            return fail_on_axis(machine, names[i], err);
    }
    for (uint32_t i = 0; i < machine->dimension_count; i++) {
        const struct dimension *dimension = &machine->dimensions[i];
        if (is_named[i] && mapping->rank_count % coordinate_end(dimension->coordinate))
            return FAIL_INPUT(err, "%u ranks do not fill whole rows along axis %s of %s",
                              mapping->rank_count, dimension->name, machine->name);
        if (is_named[i])
            coordinates_add(coordinates, dimension->coordinate);
    }
    return true;
}

static bool resolve_groups(struct rank_mapping *mapping, const struct machine *machine,
                           struct error *err) {
    const struct trace_groups *groups = &mapping->trace->groups;
    mapping->coordinates =
        arena_allocate(&mapping->arena, groups->count, sizeof(struct coordinates));
    for (uint32_t i = 0; i < groups->count; i++) {
        const struct trace_group *group = &groups->at[i];
        if (group->kind == GROUP_TEAMS)
            mapping->role_count = mapping->rank_count;
        else if (group->kind == GROUP_COORDINATES)
            mapping->coordinates[i] = group->coordinates;
        else if (group->kind != GROUP_AXES)
            coordinates_add(&mapping->coordinates[i], (struct coordinate){1, mapping->rank_count});
        else if (!resolve_axes(mapping, machine, group->axes, &mapping->coordinates[i], err))
            return false;
    }
    return true;
}

/* The first place above `stride` where some group's coordinate starts or ends. */
static uint32_t next_cut(const struct rank_mapping *mapping, uint32_t stride) {
    uint32_t cut = mapping->rank_count;
    for (uint32_t i = 0; i < mapping->trace->groups.count; i++) {
        for (uint32_t j = 0; j < mapping->coordinates[i].count; j++) {
            struct coordinate coordinate = mapping->coordinates[i].at[j];
            if (coordinate_end(coordinate) > stride)
                cut = min_u32(cut, coordinate.stride > stride ? coordinate.stride
                                                              : coordinate_end(coordinate));
        }
    }
    return cut;
}

static double bytes_along(const struct rank_mapping *mapping, struct coordinate axis) {
    const struct sequence *sequence = &mapping->trace->sequences[0];
    double bytes = 0;
    for (size_t i = 0; i < sequence->ops.count; i++) {
        const struct trace_op *op = &sequence->ops.at[i];
        if (!is_collective(op->action))
            continue;
        const struct coordinates *coordinates = &mapping->coordinates[op->group];
        double shards = op->action == ACTION_ALL_GATHER ? coordinates_size(coordinates) : 1;
        for (uint32_t j = 0; j < coordinates->count; j++)
            if (coordinates_overlap(axis, coordinates->at[j]))
                bytes += (double)op->bytes * shards;
    }
    return bytes;
}

/* Heaviest first. 0 if the groups do not come from one mesh. */
static uint32_t find_logical_axes(const struct rank_mapping *mapping, struct logical_axis *axes) {
    uint32_t count = 0;
    for (uint32_t stride = 1, cut; stride < mapping->rank_count; stride = cut) {
        cut = next_cut(mapping, stride);
        if (cut % stride || count == MAX_MESH_AXES)
            return 0;
        struct logical_axis axis = {{stride, cut / stride}};
        axis.bytes = bytes_along(mapping, axis.coordinate);
        uint32_t at = count++;
        for (; at && axes[at - 1].bytes < axis.bytes; at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    return count;
}

/* The groups betray the program's mesh. Lay that on the torus, as its framework would have. */
static bool place_on_torus(struct rank_mapping *mapping, const struct machine *machine,
                           struct warnings *notes, struct error *err) {
    struct logical_axis logical[MAX_MESH_AXES];
    struct mesh_axis axes[MAX_MESH_AXES];
    uint32_t count = find_logical_axes(mapping, logical);
    if (count < 2)
        return true;
    for (uint32_t i = 0; i < count; i++) {
        struct coordinate coordinate = logical[i].coordinate;
        axes[i] = (struct mesh_axis){
            arena_format(&mapping->arena, "id/%u%%%u", coordinate.stride, coordinate.size),
            coordinate.size};
    }
    if (!placement_assign(machine, axes, count, NULL, err))
        return false;
    for (uint32_t rank = 0; rank < mapping->rank_count; rank++) {
        uint32_t chip = 0;
        for (uint32_t i = 0; i < count; i++)
            chip = coordinates_with_index(&axes[i].coordinates, chip,
                                          coordinate_value(logical[i].coordinate, rank));
        mapping->chip_of_rank[rank] = chip;
    }
    struct text placement = {0};
    placement_describe(machine, axes, count, &placement);
    warnings_add(notes, "the axes of the device ids lie on the torus as %s, heaviest traffic first",
                 text_string(&placement));
    text_free(&placement);
    return true;
}

bool mapping_make(struct rank_mapping *mapping, const struct trace *trace,
                  const struct machine *machine, struct warnings *notes, struct error *err) {
    uint32_t ranks = trace->rank_count ? trace->rank_count : machine->chips;
    *mapping = (struct rank_mapping){trace, ranks, .role_count = trace->sequence_count};
    if (ranks < machine->chips)
        warnings_add(notes, "the trace uses the first %u of the %u chips; the rest are idle", ranks,
                     machine->chips);
    mapping->chip_of_rank = arena_allocate(&mapping->arena, ranks, sizeof(uint32_t));
    for (uint32_t rank = 0; rank < ranks; rank++)
        mapping->chip_of_rank[rank] = rank;
    if (!resolve_groups(mapping, machine, err))
        return FAIL_WITHIN(err, "%s", trace->path);
    if (trace->ranks_are_logical && ranks == machine->chips && machine_is_torus(machine))
        return place_on_torus(mapping, machine, notes, err);
    return true;
}

void mapping_free(struct rank_mapping *mapping) {
    arena_free(&mapping->arena);
}

uint32_t mapping_team(const struct rank_mapping *mapping, uint32_t group, uint32_t rank,
                      uint32_t *size) {
    const struct trace_group *listed = &mapping->trace->groups.at[group];
    if (listed->kind == GROUP_TEAMS) {
        const uint32_t *members = group_team(listed, rank, size);
        return members ? members[0] : NO_RANK;
    }
    *size = coordinates_size(&mapping->coordinates[group]);
    return coordinates_with_index(&mapping->coordinates[group], rank, 0);
}

uint32_t mapping_member(const struct rank_mapping *mapping, uint32_t group, uint32_t rank,
                        uint32_t index) {
    const struct trace_group *listed = &mapping->trace->groups.at[group];
    uint32_t size;
    return listed->kind == GROUP_TEAMS
               ? group_team(listed, rank, &size)[index]
               : coordinates_with_index(&mapping->coordinates[group], rank, index);
}

struct group mapping_chips(struct rank_mapping *mapping, uint32_t group, uint32_t rank) {
    uint32_t size;
    mapping_team(mapping, group, rank, &size);
    uint32_t *chips = arena_allocate(&mapping->arena, size, sizeof *chips);
    for (uint32_t i = 0; i < size; i++)
        chips[i] = mapping->chip_of_rank[mapping_member(mapping, group, rank, i)];
    return group_of_members(chips, size);
}
