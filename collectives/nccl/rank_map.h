/* rank_map.h - a group as NCCL sees it: some nodes, with some members in each.
 *
 * Both are counted in the order of chip ids, whatever the order of the group's ranks. */
#ifndef PODSIM_COLLECTIVES_NCCL_RANK_MAP_H
#define PODSIM_COLLECTIVES_NCCL_RANK_MAP_H

#include "collectives/plan/algorithm.h"
#include "topology/node/host.h"

struct rank_map {
    struct group group;
    uint32_t sample;       /* a member of a group with the most nodes */
    uint32_t nodes;        /* of that group */
    uint32_t fewest, most; /* members in one node */
    uint32_t loneliest;    /* a member in a node with the fewest */

    /* A regular rank map is one whose coordinates lie wholly within nodes or across them. */
    bool regular;
    struct coordinates local, remote;

    struct rank_table *table; /* of the others */
};

/* Where a member sits. */
struct rank_position {
    uint32_t node, nodes;
    uint32_t local, locals;
    uint32_t before; /* members in the nodes before its own */
};

/* The group must outlive the rank map. */
struct rank_map rank_map_of(struct arena *arena, const struct machine *machine,
                            const struct group *group);

/* Whether `chip` is in a group that lies wholly within a machine of `chips`. */
bool rank_map_has(const struct rank_map *ranks, uint32_t chip, uint32_t chips);

struct rank_position rank_map_find(const struct rank_map *ranks, uint32_t chip);

/* In the group of `chip`: how many members that node has, and one of them. */
uint32_t rank_map_locals(const struct rank_map *ranks, uint32_t chip, uint32_t node);
uint32_t rank_map_chip(const struct rank_map *ranks, uint32_t chip, uint32_t node, uint32_t local);

/* Record the symmetry that is left when members find their peers by counting round within the
 * node, or among nodes; where they do not, their place matters. */
void rank_map_symmetry(const struct rank_map *ranks, bool locals_cycle, bool nodes_cycle,
                       struct symmetry *symmetry);

#endif
