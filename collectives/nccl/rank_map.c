#include "collectives/nccl/rank_map.h"

#include "base/integers.h"

#include <stdlib.h>

/* One group's members in one node. */
struct node_run {
    uint32_t first, count; /* in `members` */
};

struct member {
    uint32_t chip;                 /* first, for compare_chips() */
    uint32_t run, first_run, runs; /* its own, and those of its group */
    uint32_t local;
};

struct roster_table {
    uint32_t *chips; /* group by group, rising within each */
    struct node_run *runs;
    struct member *members; /* by chip */
    uint32_t count, run_count;
};

static bool split_digits(struct roster *roster, const struct cluster *cluster) {
    struct digits digits = digits_sorted(&roster->group.digits);
    uint32_t node = cluster->host_chips;
    for (uint32_t i = 0; i < digits.count; i++) {
        struct digit digit = digits.at[i];
        uint32_t end = digit_end(digit);
        if (cluster->hosts == 1 || node % end == 0) {
            digits_add(&roster->local, digit);
        } else if (digit.stride % node == 0) {
            digits_add(&roster->remote, digit);
        } else if (node % digit.stride == 0 && end % node == 0) {
            digits_add(&roster->local, (struct digit){digit.stride, node / digit.stride});
            digits_add(&roster->remote, (struct digit){node, end / node});
        } else {
            return false;
        }
    }
    roster->nodes = digits_size(&roster->remote);
    roster->fewest = roster->most = digits_size(&roster->local);
    return true;
}

static void add_group(struct roster *roster, const struct cluster *cluster, uint32_t chip) {
    struct roster_table *table = roster->table;
    uint32_t size = roster->group.size, first_run = table->run_count;
    uint32_t *chips = table->chips + table->count;
    for (uint32_t rank = 0; rank < size; rank++)
        chips[rank] = group_chip_at(&roster->group, chip, rank);
    qsort(chips, size, sizeof *chips, compare_chips);
    for (uint32_t i = 0; i < size; i++) {
        if (!i || chips[i] / cluster->host_chips != chips[i - 1] / cluster->host_chips)
            table->runs[table->run_count++].first = table->count + i;
        uint32_t run = table->run_count - 1;
        table->members[table->count + i] = (struct member){.chip = chips[i],
                                                           .run = run,
                                                           .first_run = first_run,
                                                           .local = table->runs[run].count++};
    }
    uint32_t runs = table->run_count - first_run;
    for (uint32_t i = 0; i < size; i++)
        table->members[table->count++].runs = runs;
    if (runs > roster->nodes) {
        roster->nodes = runs;
        roster->sample = chips[0];
    }
}

static void fill_table(struct roster *roster, struct arena *arena, const struct cluster *cluster) {
    const struct group *group = &roster->group;
    uint32_t chips = cluster->wiring.fabric.chips, room = group->members ? group->size : chips;
    struct roster_table *table = roster->table = arena_allocate(arena, 1, sizeof *table);
    table->chips = arena_allocate(arena, room, sizeof *table->chips);
    table->runs = arena_allocate(arena, room, sizeof *table->runs);
    table->members = arena_allocate(arena, room, sizeof *table->members);
    if (group->members)
        add_group(roster, cluster, group->members[0]);
    else
        for (uint32_t chip = 0; chip < chips; chip++)
            if (group_begins_at(group, chip, chips))
                add_group(roster, cluster, chip);
    qsort(table->members, table->count, sizeof *table->members, compare_chips);
    roster->fewest = group->size;
    for (uint32_t run = 0; run < table->run_count; run++) {
        roster->fewest = min_u32(roster->fewest, table->runs[run].count);
        roster->most = max_u32(roster->most, table->runs[run].count);
    }
}

struct roster roster_of(struct arena *arena, const struct cluster *cluster,
                        const struct group *group) {
    struct roster roster = {.group = *group};
    roster.regular = !group->members && split_digits(&roster, cluster);
    if (!roster.regular)
        fill_table(&roster, arena, cluster);
    return roster;
}

static const struct member *member_of(const struct roster_table *table, uint32_t chip) {
    return bsearch(&chip, table->members, table->count, sizeof *table->members, compare_chips);
}

struct seat roster_seat(const struct roster *roster, uint32_t chip) {
    if (roster->regular) {
        uint32_t node = digits_index(&roster->remote, chip);
        return (struct seat){.node = node,
                             .nodes = roster->nodes,
                             .local = digits_index(&roster->local, chip),
                             .locals = roster->most,
                             .before = node * roster->most};
    }
    const struct member *member = member_of(roster->table, chip);
    const struct node_run *runs = roster->table->runs;
    return (struct seat){.node = member->run - member->first_run,
                         .nodes = member->runs,
                         .local = member->local,
                         .locals = runs[member->run].count,
                         .before = runs[member->run].first - runs[member->first_run].first};
}

static struct node_run run_of(const struct roster_table *table, uint32_t chip, uint32_t node) {
    return table->runs[member_of(table, chip)->first_run + node];
}

uint32_t roster_locals(const struct roster *roster, uint32_t chip, uint32_t node) {
    return roster->regular ? roster->most : run_of(roster->table, chip, node).count;
}

uint32_t roster_chip(const struct roster *roster, uint32_t chip, uint32_t node, uint32_t local) {
    if (roster->regular)
        return digits_with_index(&roster->local, digits_with_index(&roster->remote, chip, node),
                                 local);
    return roster->table->chips[run_of(roster->table, chip, node).first + local];
}

static void add_ranks(const struct digits *digits, bool turn, struct symmetry *symmetry) {
    struct group group = group_of_digits(digits);
    (turn ? group_turn_ranks : group_pin_ranks)(&group, symmetry);
}

void roster_symmetry(const struct roster *roster, bool locals_turn, bool nodes_turn,
                     struct symmetry *symmetry) {
    if (!roster->regular) {
        group_pin_ranks(&roster->group, symmetry);
        return;
    }
    add_ranks(&roster->local, locals_turn, symmetry);
    add_ranks(&roster->remote, nodes_turn, symmetry);
}
