#include "collectives/plan/group.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct group group_of_coordinates(const struct coordinates *coordinates) {
    return (struct group){.size = coordinates_size(coordinates), .coordinates = *coordinates};
}

struct group group_of_all(uint32_t chips) {
    struct coordinates coordinates = {0};
    coordinates_add(&coordinates, (struct coordinate){1, chips});
    return group_of_coordinates(&coordinates);
}

/* Guess each coordinate from the longest run of equal steps, then check the guess on every member.
 */
static bool find_coordinates(const uint32_t *rising, uint32_t count,
                             struct coordinates *coordinates) {
    for (uint32_t spanned = 1, end = 1; spanned < count;) {
        struct coordinate coordinate = {rising[spanned] - rising[0], 2};
        while (spanned * coordinate.size < count &&
               rising[(size_t)spanned * coordinate.size] == rising[0] + coordinate_end(coordinate))
            coordinate.size++;
        if (coordinate.stride % end || count % (spanned * coordinate.size))
            return false;
        coordinates_add(coordinates, coordinate);
        spanned *= coordinate.size;
        end = coordinate_end(coordinate);
    }
    for (uint32_t rank = 0; rank < count; rank++)
        if (coordinates_with_index(coordinates, rising[0], rank) != rising[rank])
            return false;
    return true;
}

struct group group_of_members(const uint32_t *members, uint32_t count) {
    uint32_t *rising = allocate(count, sizeof *rising);
    memcpy(rising, members, count * sizeof *rising);
    qsort(rising, count, sizeof *rising, compare_u32);
    struct coordinates coordinates = {0};
    bool is_regular = find_coordinates(rising, count, &coordinates);
    free(rising);
    return is_regular ? group_of_coordinates(&coordinates)
                      : (struct group){.size = count, .members = members};
}

static uint32_t listed_rank(const struct group *group, uint32_t chip) {
    uint32_t rank = 0;
    while (rank < group->size && group->members[rank] != chip)
        rank++;
    return rank;
}

uint32_t group_rank(const struct group *group, uint32_t chip) {
    return group->members ? listed_rank(group, chip) : coordinates_index(&group->coordinates, chip);
}

bool group_joins(const struct group *group, uint32_t chip, uint32_t other) {
    if (group->members)
        return listed_rank(group, other) < group->size;
    return group_chip_at(group, chip, 0) == group_chip_at(group, other, 0);
}

uint32_t group_chip_at(const struct group *group, uint32_t chip, uint32_t rank) {
    return group->members ? group->members[rank]
                          : coordinates_with_index(&group->coordinates, chip, rank);
}

uint32_t group_next(const struct group *group, uint32_t chip, uint32_t steps) {
    return group_chip_at(group, chip, (group_rank(group, chip) + steps) % group->size);
}

bool group_begins_at(const struct group *group, uint32_t chip, uint32_t chips) {
    return group_rank(group, chip) == 0 && group_chip_at(group, chip, group->size - 1) < chips;
}

/* Pin the first `pinned` coordinates and shift the others. */
static void add_rules(const struct group *group, uint32_t pinned, struct symmetry *symmetry) {
    symmetry->broken |= group->members != NULL;
    for (uint32_t i = 0; i < group->coordinates.count; i++)
        (i < pinned ? symmetry_pin : symmetry_cycle)(symmetry, group->coordinates.at[i]);
}

void group_pin_ranks(const struct group *group, struct symmetry *symmetry) {
    add_rules(group, group->coordinates.count, symmetry);
}

void group_cycle_ranks(const struct group *group, struct symmetry *symmetry) {
    add_rules(group, group->coordinates.count - 1, symmetry);
}
