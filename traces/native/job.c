#include "traces/native/job.h"

#include "base/suggest.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const machine_axes[] = {"x", "y", "z", "slice", "gpu", "node", "leaf", "pod"};

static bool take_rank(const char **text, uint32_t *rank) {
    *text += strspn(*text, " ");
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long long number = strtoull(*text, &end, 10);
    *text = end + strspn(end, " ");
    *rank = number < MAX_TRACE_RANKS ? (uint32_t)number : MAX_TRACE_RANKS;
    return true;
}

static bool read_ranges(const struct item *item, uint32_t limit, struct rank_list *ranks,
                        struct error *err) {
    const char *text = item->text;
    do {
        uint32_t first = 0, last;
        bool ok = take_rank(&text, &first);
        last = first;
        if (ok && *text == '-') {
            text++;
            ok = take_rank(&text, &last);
        }
        if (!ok || last < first || (*text && *text != ','))
            return FAIL_AT(item, err, "'%s' is no rank or range; write 3, 0-7 or [0-3, 8]",
                           item->text);
        if (last >= limit)
            return FAIL_AT(item, err, "'%s' is out of range: there are %u, counting from 0",
                           item->text, limit);
        if (ranks->count + last - first >= limit)
            return FAIL_AT(item, err, "some are listed twice");
        for (uint32_t rank = first; rank <= last; rank++)
            rank_list_add(ranks, rank);
    } while (*text++);
    return true;
}

static bool read_ranks(const struct item *item, uint32_t limit, struct rank_list *ranks,
                       struct error *err) {
    if (item->kind != ITEM_LIST)
        return read_ranges(item, limit, ranks, err);
    for (size_t i = 0; i < item->count; i++)
        if (!read_ranges(&item->children[i], limit, ranks, err))
            return false;
    return item->count || FAIL_AT(item, err, "the list is empty");
}

bool job_read_ranks(const struct native_job *job, const struct item *item, struct rank_list *ranks,
                    struct error *err) {
    if (!job->rank_count)
        return FAIL_AT(item, err, "a trace that names ranks must count them; add 'ranks: N'");
    return read_ranks(item, job->rank_count, ranks, err);
}

static bool read_count(const struct item *item, uint32_t *count, struct error *err) {
    uint64_t number;
    if (!item_whole(item, UNIT_COUNT, &number, err))
        return false;
    *count = (uint32_t)number;
    return (number && number <= MAX_TRACE_RANKS) ||
           FAIL_AT(item, err, "must be from 1 to %d", MAX_TRACE_RANKS);
}

/* [{tp: 4}, {dp: 2}], which no script can reorder, as {tp: 4, dp: 2}. NULL on failure. */
static const struct item *map_of_axes(struct arena *arena, const struct item *list,
                                      struct error *err) {
    struct item *map = arena_copy(arena, list, 1, sizeof *list);
    struct item *axes = arena_allocate(arena, list->count, sizeof *axes);
    map->kind = ITEM_MAP;
    map->children = axes;
    for (map->count = 0; map->count < list->count && map->count <= MAX_COORDINATES; map->count++) {
        const struct item *entry = &list->children[map->count];
        if (entry->kind != ITEM_MAP || entry->count != 1 || item_find(map, entry->children->key)) {
            (void)FAIL_AT(entry, err, "list each axis once, as in [{tp: 4}, {dp: 2}]");
            return NULL;
        }
        axes[map->count] = *entry->children;
    }
    return map;
}

static bool read_mesh(struct native_job *job, struct error *err) {
    if (job->mesh->kind == ITEM_LIST)
        job->mesh = map_of_axes(job->arena, job->mesh, err);
    else if (job->keys_are_sorted && job->mesh->count > 1)
        warnings_add(&job->trace->notes,
                     "the file's keys seem sorted, which makes '%s' the mesh's fastest axis; to be "
                     "sure of the order, write a list such as [{tp: 4}, {dp: 2}]",
                     job->mesh->children->key);
    const struct item *mesh = job->mesh;
    if (!mesh || !item_expect(mesh, ITEM_MAP, err))
        return false;
    uint32_t stride = 1;
    for (size_t i = 0; i < mesh->count; i++) {
        uint32_t size;
        if (!read_count(&mesh->children[i], &size, err))
            return false;
        if (i == MAX_COORDINATES || size > MAX_TRACE_RANKS / stride)
            return FAIL_AT(mesh, err, "passes the limit of %d axes or %d ranks", MAX_COORDINATES,
                           MAX_TRACE_RANKS);
        job->mesh_coordinates[i] = (struct coordinate){stride, size};
        stride *= size;
    }
    if (job->rank_count && job->rank_count != stride)
        return FAIL_AT(mesh, err, "the axes multiply to %u, but there are %u ranks", stride,
                       job->rank_count);
    job->rank_count = stride;
    return true;
}

static bool read_groups(struct native_job *job, struct error *err) {
    bool ok = item_expect(job->groups, ITEM_MAP, err);
    struct rank_list ranks = {0};
    for (size_t i = 0; ok && i < job->groups->count; i++, ranks.count = 0) {
        const struct item *group = &job->groups->children[i];
        numbering_add_text(&job->group_names, group->key);
        ok = job_read_ranks(job, group, &ranks, err);
        if (ok && (item_find(job->mesh, group->key) || same_text(group->key, "all")))
            ok = FAIL_AT(group, err, "the name is taken; give the group another");
    }
    free(ranks.at);
    return ok;
}

bool job_read(struct native_job *job, struct error *err) {
    const struct item *chips = item_find(job->map, "chips"), *ranks = item_find(job->map, "ranks");
    job->mesh = item_find(job->map, "mesh");
    job->groups = item_find(job->map, "groups");
    if (chips && !read_ranks(chips, MAX_TRACE_RANKS, &job->chips, err))
        return false;
    job->rank_count = (uint32_t)job->chips.count;
    return (!ranks || read_count(ranks, &job->rank_count, err)) &&
           (!job->mesh || read_mesh(job, err)) && (!job->groups || read_groups(job, err));
}

void job_free(struct native_job *job) {
    free(job->chips.at);
    numbering_free(&job->group_names);
    numbering_free(&job->spellings);
    free(job->group_of_spelling.at);
}

static bool add_teams(const struct native_job *job, const struct item *over, struct teams *teams,
                      uint32_t *group, struct error *err) {
    for (size_t i = 0; i < teams->ranks.count; i++)
        teams->ranks.at[i] = job_chip(job, teams->ranks.at[i]);
    return groups_add_teams(&job->trace->groups, "", teams, job->trace->rank_count, group, err) ||
           FAIL_WITHIN_ITEM(over, err);
}

static bool fail_unknown_group(const struct native_job *job, const struct item *over,
                               const char *name, struct error *err) {
    struct suggestion suggestion = {.typed = name};
    suggestion_offer(&suggestion, "all");
    for (size_t i = 0; job->mesh && i < job->mesh->count; i++)
        suggestion_offer(&suggestion, job->mesh->children[i].key);
    for (uint32_t i = 0; i < job->group_names.count; i++)
        suggestion_offer(&suggestion, numbering_text(&job->group_names, i));
    for (size_t i = 0; !job->mesh && !job->chips.count && i < COUNT_OF(machine_axes); i++)
        suggestion_offer(&suggestion, machine_axes[i]);
    error_set(err, ERROR_INPUT, "no group or axis is called '%s'", name);
    suggestion_append(&suggestion, err);
    return FAIL_WITHIN_ITEM(over, err);
}

static bool add_mesh_teams(const struct native_job *job, const struct item *over,
                           const char **names, struct teams *teams, struct error *err) {
    bool is_named[MAX_COORDINATES] = {false};
    for (; *names; names++) {
        const struct item *axis = item_find(job->mesh, *names);
        if (!axis || !job->mesh)
            return fail_unknown_group(job, over, *names, err);
        is_named[axis - job->mesh->children] = true;
    }
    struct coordinates coordinates = {0};
    for (size_t i = 0; job->mesh && i < job->mesh->count; i++)
        if (is_named[i])
            coordinates_add(&coordinates, job->mesh_coordinates[i]);
    teams_of_coordinates(teams, &coordinates, job->rank_count);
    return true;
}

static bool add_machine_axes(const struct native_job *job, const struct item *over,
                             const char *list, const char **names, uint32_t *group,
                             struct error *err) {
    struct error unknown;
    for (; *names; names++)
        if (!find_name("axis", *names, machine_axes, COUNT_OF(machine_axes), NULL, &unknown))
            return fail_unknown_group(job, over, *names, err);
    *group = groups_add_axes(&job->trace->groups, list);
    return true;
}

/* The ranks that `over` lists or names as a group. NULL if it does neither. */
static const struct item *listed_ranks(const struct native_job *job, const struct item *over,
                                       const char *list) {
    if (isdigit((unsigned char)*list))
        return over;
    uint32_t number = numbering_find_text(&job->group_names, list);
    return number == NO_NUMBER ? NULL : &job->groups->children[number];
}

/* `list` is the text of `over`, with [a, b] as "a,b". */
static bool add_group(const struct native_job *job, const struct item *over, const char *list,
                      uint32_t *group, struct error *err) {
    const struct item *ranks = listed_ranks(job, over, list);
    bool is_all = same_text(list, "all");
    if (is_all && !job->chips.count) {
        *group = groups_add_everyone(&job->trace->groups, "");
        return true;
    }
    size_t count = 1;
    const char **names = ranks ? NULL : arena_split(job->arena, list, ", ", &count);
    if (!count)
        return FAIL_AT(over, err, "expected a group, axes or ranks");
    if (!ranks && !job->mesh && !job->chips.count)
        return add_machine_axes(job, over, list, names, group, err);

    struct teams teams = {0};
    bool ok = true;
    if (ranks) {
        ok = job_read_ranks(job, ranks, &teams.ranks, err);
        teams_end(&teams);
    } else if (is_all) {
        teams_of_coordinates(&teams, &(struct coordinates){1, {{1, job->rank_count}}},
                             job->rank_count);
    } else {
        ok = add_mesh_teams(job, over, names, &teams, err);
    }
    ok = ok && add_teams(job, over ? over : job->map, &teams, group, err);
    teams_free(&teams);
    return ok;
}

bool job_find_group(struct native_job *job, const struct item *over, uint32_t *group,
                    struct error *err) {
    if (over && over->kind == ITEM_MAP)
        return FAIL_AT(over, err, "expected a group, axes or ranks");
    struct text list = {0};
    text_add(&list, over ? over->text : "all");
    for (size_t i = 0; over && i < over->count; i++)
        text_printf(&list, "%s%s", i ? "," : "", over->children[i].text);
    uint32_t number = numbering_add_text(&job->spellings, text_string(&list));
    text_free(&list);
    if (number == job->group_of_spelling.count) {
        if (!add_group(job, over, numbering_text(&job->spellings, number), group, err))
            return false;
        LIST_ADD(job->group_of_spelling, *group);
    }
    *group = job->group_of_spelling.at[number];
    return true;
}
