/* An irregular group has a table of the ranks at which its nodes begin. Groups whose first members
 * have the same place in their nodes lie alike, and share one table. */
#include "collectives/nccl/rank_map.h"

#include "base/integers.h"

#include <stdlib.h>

struct node_starts {
    uint32_t nodes;
    const uint32_t *ranks; /* one more than there are nodes: the last is the group's size */
};

struct rank_table {
    uint32_t node_chips;
    struct coordinates coordinates; /* rising, so that ranks rise with chips */
    const uint32_t *members;        /* of a list, rising */
    struct node_starts *starts;     /* by the first member's place in its node */
};

static bool split_coordinates(struct rank_map *ranks, const struct machine *machine) {
    struct coordinates coordinates = coordinates_sorted(&ranks->group.coordinates);
    uint32_t node = machine->host->plan.chips;
    for (uint32_t i = 0; i < coordinates.count; i++) {
        struct coordinate coordinate = coordinates.at[i];
        uint32_t end = coordinate_end(coordinate);
        if (machine->chips == node || node % end == 0) {
            coordinates_add(&ranks->local, coordinate);
        } else if (coordinate.stride % node == 0) {
            coordinates_add(&ranks->remote, coordinate);
        } else if (node % coordinate.stride == 0 && end % node == 0) {
            coordinates_add(&ranks->local,
                            (struct coordinate){coordinate.stride, node / coordinate.stride});
            coordinates_add(&ranks->remote, (struct coordinate){node, end / node});
        } else {
            return false;
        }
    }
    ranks->nodes = coordinates_size(&ranks->remote);
    ranks->fewest = ranks->most = coordinates_size(&ranks->local);
    return true;
}

static uint32_t member_at(const struct rank_table *table, uint32_t chip, uint32_t rank) {
    return table->members ? table->members[rank]
                          : coordinates_with_index(&table->coordinates, chip, rank);
}

/* Members from `rank` on, which is `chip`, that surely share its node: a run at equal steps. */
static uint32_t run_in_node(const struct rank_table *table, uint32_t chip, uint32_t rank) {
    if (table->members)
        return 1;
    struct coordinate lowest = table->coordinates.at[0];
    uint32_t room = table->node_chips - chip % table->node_chips;
    return min_u32(lowest.size - rank % lowest.size, (uint32_t)divide_up(room, lowest.stride));
}

/* `scratch` has room for an entry more than the group has members. */
static void add_starts(struct rank_map *ranks, struct arena *arena, uint32_t first,
                       uint32_t *scratch) {
    const struct rank_table *table = ranks->table;
    uint32_t nodes = 0, last_node = UINT32_MAX;
    for (uint32_t rank = 0; rank < ranks->group.size;) {
        uint32_t chip = member_at(table, first, rank);
        if (chip / table->node_chips != last_node)
            scratch[nodes++] = rank;
        last_node = chip / table->node_chips;
        rank += run_in_node(table, chip, rank);
    }
    scratch[nodes] = ranks->group.size;
    table->starts[first % table->node_chips] =
        (struct node_starts){nodes, arena_copy(arena, scratch, nodes + 1, sizeof *scratch)};
    if (nodes > ranks->nodes) {
        ranks->nodes = nodes;
        ranks->sample = first;
    }
    for (uint32_t node = 0; node < nodes; node++) {
        uint32_t locals = scratch[node + 1] - scratch[node];
        if (locals < ranks->fewest) {
            ranks->fewest = locals;
            ranks->loneliest = member_at(table, first, scratch[node]);
        }
        ranks->most = max_u32(ranks->most, locals);
    }
}

/* The first member of the next group after that of `first`. */
static uint32_t next_group(const struct coordinates *rising, uint32_t first) {
    first++;
    for (uint32_t i = 0; i < rising->count; i++)
        if (coordinate_value(rising->at[i], first))
            first += coordinate_end(rising->at[i]) - first % coordinate_end(rising->at[i]);
    return first;
}

static void fill_table(struct rank_map *ranks, struct arena *arena, const struct machine *machine) {
    const struct group *group = &ranks->group;
    uint32_t node_chips = machine->host->plan.chips;
    struct rank_table *table = ranks->table = arena_allocate(arena, 1, sizeof *table);
    *table =
        (struct rank_table){node_chips, coordinates_sorted(&group->coordinates),
                            .starts = arena_allocate(arena, node_chips, sizeof *table->starts)};
    uint32_t *scratch = allocate((size_t)group->size + 1, sizeof *scratch);
    ranks->fewest = UINT32_MAX;
    if (group->members) {
        uint32_t *members = arena_copy(arena, group->members, group->size, sizeof *members);
        qsort(members, group->size, sizeof *members, compare_u32);
        table->members = members;
        add_starts(ranks, arena, members[0], scratch);
    } else {
        uint32_t span = member_at(table, 0, group->size - 1);
        for (uint32_t first = 0; first + span < machine->chips;
             first = next_group(&table->coordinates, first))
            if (!table->starts[first % node_chips].nodes)
                add_starts(ranks, arena, first, scratch);
    }
    free(scratch);
}

struct rank_map rank_map_of(struct arena *arena, const struct machine *machine,
                            const struct group *group) {
    struct rank_map ranks = {.group = *group};
    ranks.regular = !group->members && split_coordinates(&ranks, machine);
    if (!ranks.regular)
        fill_table(&ranks, arena, machine);
    return ranks;
}

/* The index of the last of `count` rising values that is at most `value`, or 0. */
static uint32_t last_up_to(const uint32_t *rising, uint32_t count, uint32_t value) {
    uint32_t low = 0;
    for (; count > 1; count -= count / 2)
        if (rising[low + count / 2] <= value)
            low += count / 2;
    return low;
}

static const struct node_starts *starts_of(const struct rank_table *table, uint32_t chip) {
    return &table->starts[member_at(table, chip, 0) % table->node_chips];
}

bool rank_map_has(const struct rank_map *ranks, uint32_t chip, uint32_t chips) {
    const struct group *group = &ranks->group;
    if (!group->members)
        return group_chip_at(group, chip, group->size - 1) < chips;
    return ranks->table->members[last_up_to(ranks->table->members, group->size, chip)] == chip;
}

struct rank_position rank_map_find(const struct rank_map *ranks, uint32_t chip) {
    if (ranks->regular) {
        uint32_t node = coordinates_index(&ranks->remote, chip);
        return (struct rank_position){.node = node,
                                      .nodes = ranks->nodes,
                                      .local = coordinates_index(&ranks->local, chip),
                                      .locals = ranks->most,
                                      .before = node * ranks->most};
    }
    const struct rank_table *table = ranks->table;
    const struct node_starts *starts = starts_of(table, chip);
    uint32_t rank = table->members ? last_up_to(table->members, ranks->group.size, chip)
                                   : coordinates_index(&table->coordinates, chip);
    uint32_t node = last_up_to(starts->ranks, starts->nodes, rank);
    return (struct rank_position){.node = node,
                                  .nodes = starts->nodes,
                                  .local = rank - starts->ranks[node],
                                  .locals = starts->ranks[node + 1] - starts->ranks[node],
                                  .before = starts->ranks[node]};
}

uint32_t rank_map_locals(const struct rank_map *ranks, uint32_t chip, uint32_t node) {
    if (ranks->regular)
        return ranks->most;
    const uint32_t *starts = starts_of(ranks->table, chip)->ranks;
    return starts[node + 1] - starts[node];
}

uint32_t rank_map_chip(const struct rank_map *ranks, uint32_t chip, uint32_t node, uint32_t local) {
    if (ranks->regular)
        return coordinates_with_index(&ranks->local,
                                      coordinates_with_index(&ranks->remote, chip, node), local);
    return member_at(ranks->table, chip, starts_of(ranks->table, chip)->ranks[node] + local);
}

static void add_ranks(const struct coordinates *coordinates, bool cycles,
                      struct symmetry *symmetry) {
    struct group group = group_of_coordinates(coordinates);
    (cycles ? group_cycle_ranks : group_pin_ranks)(&group, symmetry);
}

void rank_map_symmetry(const struct rank_map *ranks, bool locals_cycle, bool nodes_cycle,
                       struct symmetry *symmetry) {
    if (!ranks->regular) {
        group_pin_ranks(&ranks->group, symmetry);
        return;
    }
    add_ranks(&ranks->local, locals_cycle, symmetry);
    add_ranks(&ranks->remote, nodes_cycle, symmetry);
}
