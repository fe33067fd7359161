#include "collectives/plan/group.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct group group_of_digits(const struct digits *digits) {
    return (struct group){.size = digits_size(digits), .digits = *digits};
}

struct group group_of_all(uint32_t chips) {
    struct digits digits = {0};
    digits_add(&digits, (struct digit){1, chips});
    return group_of_digits(&digits);
}

int compare_chips(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

/* Guess each digit from the longest run of equal steps, then check the guess on every member. */
static bool find_digits(const uint32_t *rising, uint32_t count, struct digits *digits) {
    for (uint32_t spanned = 1, end = 1; spanned < count;) {
        struct digit digit = {rising[spanned] - rising[0], 2};
        while (spanned * digit.size < count &&
               rising[(size_t)spanned * digit.size] == rising[0] + digit_end(digit))
            digit.size++;
        if (digit.stride % end || count % (spanned * digit.size))
            return false;
        digits_add(digits, digit);
        spanned *= digit.size;
        end = digit_end(digit);
    }
    for (uint32_t rank = 0; rank < count; rank++)
        if (digits_with_index(digits, rising[0], rank) != rising[rank])
            return false;
    return true;
}

struct group group_of_members(const uint32_t *members, uint32_t count) {
    uint32_t *rising = allocate(count, sizeof *rising);
    memcpy(rising, members, count * sizeof *rising);
    qsort(rising, count, sizeof *rising, compare_chips);
    struct digits digits = {0};
    bool is_regular = find_digits(rising, count, &digits);
    free(rising);
    return is_regular ? group_of_digits(&digits)
                      : (struct group){.size = count, .members = members};
}

static uint32_t listed_rank(const struct group *group, uint32_t chip) {
    uint32_t rank = 0;
    while (rank < group->size && group->members[rank] != chip)
        rank++;
    return rank;
}

uint32_t group_rank(const struct group *group, uint32_t chip) {
    return group->members ? listed_rank(group, chip) : digits_index(&group->digits, chip);
}

bool group_joins(const struct group *group, uint32_t chip, uint32_t other) {
    if (group->members)
        return listed_rank(group, other) < group->size;
    return group_chip_at(group, chip, 0) == group_chip_at(group, other, 0);
}

uint32_t group_chip_at(const struct group *group, uint32_t chip, uint32_t rank) {
    return group->members ? group->members[rank] : digits_with_index(&group->digits, chip, rank);
}

uint32_t group_next(const struct group *group, uint32_t chip, uint32_t steps) {
    return group_chip_at(group, chip, (group_rank(group, chip) + steps) % group->size);
}

bool group_begins_at(const struct group *group, uint32_t chip, uint32_t chips) {
    return group_rank(group, chip) == 0 && group_chip_at(group, chip, group->size - 1) < chips;
}

/* Pin the first `pinned` digits and turn the others. */
static void add_rules(const struct group *group, uint32_t pinned, struct symmetry *symmetry) {
    symmetry->broken |= group->members != NULL;
    for (uint32_t i = 0; i < group->digits.count; i++)
        (i < pinned ? symmetry_pin : symmetry_turn)(symmetry, group->digits.at[i]);
}

void group_pin_ranks(const struct group *group, struct symmetry *symmetry) {
    add_rules(group, group->digits.count, symmetry);
}

void group_turn_ranks(const struct group *group, struct symmetry *symmetry) {
    add_rules(group, group->digits.count - 1, symmetry);
}
