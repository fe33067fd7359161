#include "traces/groups.h"

#include "collectives/plan/group.h"

#include <stdlib.h>

enum {
    MAX_DESCRIBED_RUNS = 8
};

void rank_list_add(struct rank_list *list, uint32_t rank) {
    LIST_ADD(*list, rank);
}

static void ranks_sort(uint32_t *ranks, size_t count) {
    qsort(ranks, count, sizeof *ranks, compare_u32);
}

static bool ranks_contain(const uint32_t *rising_ranks, size_t count, uint32_t rank) {
    return bsearch(&rank, rising_ranks, count, sizeof rank, compare_u32) != NULL;
}

void ranks_append(const struct rank_list *rising_ranks, struct error *err) {
    const uint32_t *ranks = rising_ranks->at;
    size_t count = rising_ranks->count;
    error_append(err, "rank%s ", count > 1 ? "s" : "");
    for (size_t first = 0, runs = 0; first < count; runs++) {
        if (runs == MAX_DESCRIBED_RUNS) {
            error_append(err, ", ...");
            return;
        }
        size_t last = first;
        while (last + 1 < count && ranks[last + 1] == ranks[last] + 1)
            last++;
        error_append(err, "%s%u", first ? ", " : "", ranks[first]);
        if (last > first)
            error_append(err, "-%u", ranks[last]);
        first = last + 1;
    }
}

void teams_end(struct teams *teams) {
    rank_list_add(&teams->ends, (uint32_t)teams->ranks.count);
}

void teams_free(struct teams *teams) {
    free(teams->ranks.at);
    free(teams->ends.at);
    *teams = (struct teams){0};
}

void teams_of_coordinates(struct teams *teams, const struct coordinates *coordinates,
                          uint32_t rank_count) {
    uint32_t size = coordinates_size(coordinates);
    for (uint32_t first = 0; first < rank_count; first++) {
        if (coordinates_index(coordinates, first) != 0)
            continue;
        for (uint32_t i = 0; i < size; i++)
            rank_list_add(&teams->ranks, coordinates_with_index(coordinates, first, i));
        teams_end(teams);
    }
}

static const uint32_t *index_teams(struct trace_groups *groups, const struct trace_group *group,
                                   uint32_t rank_count) {
    uint32_t *team_of = arena_allocate(&groups->arena, rank_count, sizeof *team_of);
    for (uint32_t i = 0, team = 0; i < group->rank_count; i++) {
        team += i == group->team_ends[team];
        team_of[group->ranks[i]] = team;
    }
    return team_of;
}

static void add_words(struct text *key, const void *words, size_t count) {
    if (count)
        text_add_bytes(key, words, count * sizeof(uint32_t));
}

/* The lists of a new group are copied. */
static uint32_t add_group(struct trace_groups *groups, const char *name, struct trace_group group,
                          uint32_t rank_count) {
    struct text key = {0};
    text_printf(&key, "%d %u %s\n", (int)group.kind, group.team_count, name);
    text_add_bytes(&key, group.coordinates.at, group.coordinates.count * sizeof(struct coordinate));
    add_words(&key, group.team_ends, group.team_count);
    add_words(&key, group.ranks, group.rank_count);
    uint32_t number = numbering_add(&groups->keys, key.data, key.length);
    text_free(&key);
    if (number < groups->count)
        return number;

    group.ranks = arena_copy(&groups->arena, group.ranks, group.rank_count, sizeof(uint32_t));
    group.team_ends =
        arena_copy(&groups->arena, group.team_ends, group.team_count, sizeof(uint32_t));
    if (group.team_count > 1)
        group.team_of = index_teams(groups, &group, rank_count);
    if (group.kind == GROUP_AXES)
        group.axes = arena_format(&groups->arena, "%s", name);
    LIST_ADD(*groups, group);
    return number;
}

uint32_t groups_add_everyone(struct trace_groups *groups, const char *name) {
    return add_group(groups, name, (struct trace_group){GROUP_EVERYONE}, 0);
}

static uint32_t groups_add_coordinates(struct trace_groups *groups, const char *name,
                                       const struct coordinates *coordinates) {
    return add_group(groups, name, (struct trace_group){GROUP_COORDINATES, *coordinates}, 0);
}

uint32_t groups_add_axes(struct trace_groups *groups, const char *axes) {
    return add_group(groups, axes, (struct trace_group){GROUP_AXES}, 0);
}

/* Of `count` ranks that lie `stride` apart in the list. */
static bool check_distinct(const uint32_t *ranks, size_t count, size_t stride, uint32_t rank_count,
                           struct error *err) {
    uint32_t *sorted = allocate(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = ranks[i * stride];
    ranks_sort(sorted, count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (sorted[i] >= rank_count)
            ok = FAIL_INPUT(err, "rank %u is named, but there are only %u ranks", sorted[i],
                            rank_count);
        else if (i && sorted[i] == sorted[i - 1])
            ok = FAIL_INPUT(err, "rank %u is listed twice", sorted[i]);
    }
    free(sorted);
    return ok;
}

/* Whether the sorted team is one of those that some coordinates make of exactly `rank_count` ranks.
 */
static bool find_coordinates(const uint32_t *team, uint32_t size, uint32_t rank_count,
                             struct coordinates *coordinates) {
    struct group group = group_of_members(team, size);
    *coordinates = group.coordinates;
    if (group.members && size > 1)
        return false;
    for (uint32_t i = 0; i < coordinates->count; i++)
        if (rank_count % coordinate_end(coordinates->at[i]))
            return false;
    return true;
}

static bool covers_by_coordinates(const struct teams *teams, uint32_t rank_count,
                                  struct coordinates *coordinates) {
    uint32_t size = teams->ends.at[0];
    if (teams->ranks.count != rank_count || teams->ends.count * size != rank_count ||
        !find_coordinates(teams->ranks.at, size, rank_count, coordinates))
        return false;
    for (uint32_t i = 0; i < rank_count; i++) {
        uint32_t team = i / size, first = teams->ranks.at[team * size];
        if (teams->ends.at[team] != (team + 1) * size ||
            teams->ranks.at[i] != coordinates_with_index(coordinates, first, i % size))
            return false;
    }
    return true;
}

bool groups_add_teams(struct trace_groups *groups, const char *name, struct teams *teams,
                      uint32_t rank_count, uint32_t *group, struct error *err) {
    if (!teams->ends.count)
        return FAIL_INPUT(err, "a group has no members");
    for (size_t i = 0, start = 0; i < teams->ends.count; start = teams->ends.at[i++]) {
        if (teams->ends.at[i] == start)
            return FAIL_INPUT(err, "a group has no members");
        ranks_sort(teams->ranks.at + start, teams->ends.at[i] - start);
    }
    if (!check_distinct(teams->ranks.at, teams->ranks.count, 1, rank_count, err))
        return false;

    struct coordinates coordinates;
    struct trace_group listed = {.kind = GROUP_TEAMS,
                                 .ranks = teams->ranks.at,
                                 .rank_count = (uint32_t)teams->ranks.count,
                                 .team_count = (uint32_t)teams->ends.count,
                                 .team_ends = teams->ends.at};
    if (!covers_by_coordinates(teams, rank_count, &coordinates))
        *group = add_group(groups, name, listed, rank_count);
    else if (teams->ends.count == 1)
        *group = groups_add_everyone(groups, name);
    else
        *group = groups_add_coordinates(groups, name, &coordinates);
    return true;
}

bool groups_add_team(struct trace_groups *groups, const char *name, struct rank_list *team,
                     uint32_t rank_count, uint32_t *group, struct error *err) {
    uint32_t end = (uint32_t)team->count;
    return groups_add_teams(groups, name, &(struct teams){*team, {&end, 1}}, rank_count, group,
                            err);
}

bool groups_add_like(struct trace_groups *groups, const char *name, struct rank_list *team,
                     uint32_t rank_count, uint32_t *group, struct error *err) {
    if (!team->count)
        return FAIL_INPUT(err, "a group has no members");
    if (!check_distinct(team->at, team->count, 1, rank_count, err))
        return false;
    ranks_sort(team->at, team->count);
    struct coordinates coordinates;
    if (find_coordinates(team->at, (uint32_t)team->count, rank_count, &coordinates)) {
        *group = team->count == rank_count ? groups_add_everyone(groups, name)
                                           : groups_add_coordinates(groups, name, &coordinates);
        return true;
    }
    error_set(err, ERROR_INPUT, "the group of ");
    ranks_append(team, err);
    error_append(err,
                 " does not repeat evenly over %u ranks, so this one file cannot stand for the "
                 "others; pass the files of all ranks",
                 rank_count);
    return false;
}

bool groups_add_pairs(struct trace_groups *groups, const struct rank_list *pairs,
                      uint32_t rank_count, uint32_t *group, struct error *err) {
    if (pairs->count && (!check_distinct(pairs->at, pairs->count / 2, 2, rank_count, err) ||
                         !check_distinct(pairs->at + 1, pairs->count / 2, 2, rank_count, err)))
        return false;
    struct trace_group listed = {GROUP_PAIRS, .ranks = pairs->at,
                                 .rank_count = (uint32_t)pairs->count};
    *group = add_group(groups, "", listed, rank_count);
    return true;
}

const uint32_t *group_team(const struct trace_group *group, uint32_t rank, uint32_t *size) {
    uint32_t team = group->team_of ? group->team_of[rank] : 0;
    uint32_t start = team ? group->team_ends[team - 1] : 0;
    const uint32_t *members = group->ranks + start;
    *size = group->team_ends[team] - start;
    return ranks_contain(members, *size, rank) ? members : NULL;
}

void groups_free(struct trace_groups *groups) {
    free(groups->at);
    numbering_free(&groups->keys);
    arena_free(&groups->arena);
}
