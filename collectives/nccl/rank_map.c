#include "collectives/nccl/rank_map.h"

#include "base/integers.h"

#include <stdlib.h>

/* One group's members in one node. */
struct node_run {
    uint32_t first, count; /* in `members` */
};

struct mapped_rank {
    uint32_t chip;                 /* first, for compare_chips() */
    uint32_t run, first_run, runs; /* its own, and those of its group */
    uint32_t local;
};

struct rank_table {
    uint32_t *chips; /* group by group, rising within each */
    struct node_run *runs;
    struct mapped_rank *members; /* by chip */
    uint32_t count, run_count;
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

static void add_group(struct rank_map *ranks, const struct machine *machine, uint32_t chip) {
    struct rank_table *table = ranks->table;
    uint32_t size = ranks->group.size, first_run = table->run_count;
    uint32_t *chips = table->chips + table->count;
    for (uint32_t rank = 0; rank < size; rank++)
        chips[rank] = group_chip_at(&ranks->group, chip, rank);
    qsort(chips, size, sizeof *chips, compare_chips);
    for (uint32_t i = 0; i < size; i++) {
        if (!i || chips[i] / machine->host->plan.chips != chips[i - 1] / machine->host->plan.chips)
            table->runs[table->run_count++].first = table->count + i;
        uint32_t run = table->run_count - 1;
        table->members[table->count + i] = (struct mapped_rank){.chip = chips[i],
                                                                .run = run,
                                                                .first_run = first_run,
                                                                .local = table->runs[run].count++};
    }
    uint32_t runs = table->run_count - first_run;
    for (uint32_t i = 0; i < size; i++)
        table->members[table->count++].runs = runs;
    if (runs > ranks->nodes) {
        ranks->nodes = runs;
        ranks->sample = chips[0];
    }
}

static void fill_table(struct rank_map *ranks, struct arena *arena, const struct machine *machine) {
    const struct group *group = &ranks->group;
    uint32_t chips = machine->chips, room = group->members ? group->size : chips;
    struct rank_table *table = ranks->table = arena_allocate(arena, 1, sizeof *table);
    table->chips = arena_allocate(arena, room, sizeof *table->chips);
    table->runs = arena_allocate(arena, room, sizeof *table->runs);
    table->members = arena_allocate(arena, room, sizeof *table->members);
    if (group->members)
        add_group(ranks, machine, group->members[0]);
    else
        for (uint32_t chip = 0; chip < chips; chip++)
            if (group_begins_at(group, chip, chips))
                add_group(ranks, machine, chip);
    qsort(table->members, table->count, sizeof *table->members, compare_chips);
    ranks->fewest = group->size;
    for (uint32_t run = 0; run < table->run_count; run++) {
        ranks->fewest = min_u32(ranks->fewest, table->runs[run].count);
        ranks->most = max_u32(ranks->most, table->runs[run].count);
    }
}

struct rank_map rank_map_of(struct arena *arena, const struct machine *machine,
                            const struct group *group) {
    struct rank_map ranks = {.group = *group};
    ranks.regular = !group->members && split_coordinates(&ranks, machine);
    if (!ranks.regular)
        fill_table(&ranks, arena, machine);
    return ranks;
}

static const struct mapped_rank *member_of(const struct rank_table *table, uint32_t chip) {
    return bsearch(&chip, table->members, table->count, sizeof *table->members, compare_chips);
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
    const struct mapped_rank *member = member_of(ranks->table, chip);
    const struct node_run *runs = ranks->table->runs;
    return (struct rank_position){.node = member->run - member->first_run,
                                  .nodes = member->runs,
                                  .local = member->local,
                                  .locals = runs[member->run].count,
                                  .before =
                                      runs[member->run].first - runs[member->first_run].first};
}

static struct node_run run_of(const struct rank_table *table, uint32_t chip, uint32_t node) {
    return table->runs[member_of(table, chip)->first_run + node];
}

uint32_t rank_map_locals(const struct rank_map *ranks, uint32_t chip, uint32_t node) {
    return ranks->regular ? ranks->most : run_of(ranks->table, chip, node).count;
}

uint32_t rank_map_chip(const struct rank_map *ranks, uint32_t chip, uint32_t node, uint32_t local) {
    if (ranks->regular)
        return coordinates_with_index(&ranks->local,
                                      coordinates_with_index(&ranks->remote, chip, node), local);
    return ranks->table->chips[run_of(ranks->table, chip, node).first + local];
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
