/* groups.h - the sets of ranks that communicate in a trace, before ranks are put on chips. */
#ifndef PODSIM_TRACES_GROUPS_H
#define PODSIM_TRACES_GROUPS_H

#include "base/integers.h"
#include "base/numbering.h"
#include "base/text.h"
#include "sim/coordinate.h"

#include <stdint.h>

#define NO_RANK UINT32_MAX

enum {
    MAX_TRACE_RANKS = 1 << 20
};

/* A LIST_OF() with a name, so that it can be passed. */
struct rank_list {
    uint32_t *at;
    size_t count, capacity;
};

void rank_list_add(struct rank_list *list, uint32_t rank);

/* Add "rank 5" or "ranks 0-3, 8" to the message, cut short with "..." when it is long. */
void ranks_append(const struct rank_list *rising_ranks, struct error *err);

#define NO_GROUP UINT32_MAX

enum trace_group_kind {
    GROUP_EVERYONE,
    GROUP_COORDINATES, /* the ranks that differ only in these coordinates; every rank is in one such
                          team */
    GROUP_TEAMS,       /* teams listed rank by rank */
    GROUP_AXES,        /* the chips along some dimensions of whatever machine runs the trace */
    GROUP_PAIRS,       /* who sends to whom in a permute */
};

/* One or more disjoint *teams*. A collective over the group runs in each team apart. */
struct trace_group {
    enum trace_group_kind kind;
    struct coordinates coordinates;

    /* Teams: one after another, each rising. Pairs: source, target, source, target... */
    const uint32_t *ranks;
    uint32_t rank_count;

    uint32_t team_count;
    const uint32_t *team_ends; /* into `ranks` */
    const uint32_t *team_of;   /* by rank, where there are several teams */

    const char *axes; /* "x,y" */
};

/* A zeroed struct is empty. Equal groups get the same number. */
struct trace_groups {
    struct trace_group *at;
    size_t count, capacity;
    struct numbering keys;
    struct arena arena;
};

/* The ranks of several teams in a row, each closed by teams_end(). */
struct teams {
    struct rank_list ranks, ends;
};

void teams_end(struct teams *teams);
void teams_free(struct teams *teams); /* leaves it empty and usable */

/* Every team that `coordinates` make among `rank_count` ranks. */
void teams_of_coordinates(struct teams *teams, const struct coordinates *coordinates,
                          uint32_t rank_count);

/* `name` keeps apart communicators of the same members, whose collectives are ordered apart. */
uint32_t groups_add_everyone(struct trace_groups *groups, const char *name);
uint32_t groups_add_axes(struct trace_groups *groups, const char *axes);

/* Sorts each team. Teams that cover all `rank_count` ranks by coordinates come out as those
 * coordinates. Fails on an empty team, and on a rank that is out of range or listed twice. */
bool groups_add_teams(struct trace_groups *groups, const char *name, struct teams *teams,
                      uint32_t rank_count, uint32_t *group, struct error *err);

/* The same for a single team. */
bool groups_add_team(struct trace_groups *groups, const char *name, struct rank_list *team,
                     uint32_t rank_count, uint32_t *group, struct error *err);

/* The one team given, and all like it among `rank_count` ranks: what a single rank's trace says of
 * the others. Fails where the team is too irregular for that. */
bool groups_add_like(struct trace_groups *groups, const char *name, struct rank_list *team,
                     uint32_t rank_count, uint32_t *group, struct error *err);

/* Fails on a rank that is out of range, or that sends or receives twice. */
bool groups_add_pairs(struct trace_groups *groups, const struct rank_list *pairs,
                      uint32_t rank_count, uint32_t *group, struct error *err);

/* The team of `rank` in a GROUP_TEAMS, and its size; NULL if it is in none. */
const uint32_t *group_team(const struct trace_group *group, uint32_t rank, uint32_t *size);

void groups_free(struct trace_groups *groups);

#endif
