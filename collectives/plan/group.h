/* group.h - the chips that take part in a collective together. */
#ifndef PODSIM_COLLECTIVES_PLAN_GROUP_H
#define PODSIM_COLLECTIVES_PLAN_GROUP_H

#include "sim/symmetry.h"

/* Either the chips that differ from a given one only in `coordinates`, which describes many groups
 * at once and folds, or the one group listed in `members`. A member's rank is its index in either.
 */
struct group {
    uint32_t size;
    struct coordinates coordinates;
    const uint32_t *members; /* NULL for a group by coordinates */
};

struct group group_of_coordinates(const struct coordinates *coordinates);
struct group group_of_all(uint32_t chips);

/* The members must differ. When in rising order they are all the chips that differ in some
 * coordinates, the result is that group by coordinates, whatever order they were listed in;
 * otherwise it points to `members`. */
struct group group_of_members(const uint32_t *members, uint32_t count);

/* The group's size for a chip that a list leaves out. */
uint32_t group_rank(const struct group *group, uint32_t chip);

/* Whether `other` is in the group of `chip`. */
bool group_joins(const struct group *group, uint32_t chip, uint32_t other);

/* The member with that rank in the group of `chip`. */
uint32_t group_chip_at(const struct group *group, uint32_t chip, uint32_t rank);

/* The member `steps` ranks on from `chip`, counting round. */
uint32_t group_next(const struct group *group, uint32_t chip, uint32_t steps);

/* Whether `chip` has rank 0 in a group that lies wholly within a machine of `chips`. */
bool group_begins_at(const struct group *group, uint32_t chip, uint32_t chips);

/* Record the symmetry that is left when peers are found by rank or by group_next. */
void group_pin_ranks(const struct group *group, struct symmetry *symmetry);
void group_cycle_ranks(const struct group *group, struct symmetry *symmetry);

#endif
