#include "traces/chakra/process_groups.h"

#include "base/document/document.h"
#include "traces/reading/reader.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define AXES_MARK "\x01" /* starts the name of a group that is given by dimensions */

struct process_group {
    const char *name;
    struct rank_list members; /* empty for everyone */
    bool declared;
    uint32_t in_trace;
};

struct process_groups {
    struct trace *trace;
    uint32_t rank_count;
    const char *file; /* of the JSON, or NULL */
    struct arena arena;

    struct process_group *at;
    size_t count, capacity;
    struct numbering keys; /* the name, and for a rank's own declaration its first member too */

    /* Of the file being read. */
    struct numbering names;
    json_t *declarations;
};

static struct process_group *group_at(struct process_groups *groups, const char *key,
                                      const char *name) {
    uint32_t number = numbering_add_text(&groups->keys, key);
    if (number == groups->count) {
        struct process_group group = {arena_format(&groups->arena, "%s", name),
                                      .in_trace = NO_GROUP};
        LIST_ADD(*groups, group);
    }
    return &groups->at[number];
}

static void add_member(struct process_groups *groups, struct process_group *group, uint32_t rank) {
    rank_list_add(&group->members, rank);
    groups->rank_count = max_u32(groups->rank_count, rank + 1);
}

static bool load_group(struct process_groups *groups, const struct item *list, struct error *err) {
    if (!item_expect(list, ITEM_LIST, err))
        return false;
    struct process_group *group = group_at(groups, list->key, list->key);
    group->declared = true;
    for (size_t i = 0; i < list->count; i++) {
        uint64_t rank;
        if (!item_whole(&list->children[i], UNIT_COUNT, &rank, err))
            return false;
        if (rank >= MAX_TRACE_RANKS)
            return FAIL_AT(list, err, "a rank is past the limit of %d", MAX_TRACE_RANKS);
        add_member(groups, group, (uint32_t)rank);
    }
    return true;
}

static bool load_file(struct process_groups *groups, struct error *err) {
    struct arena arena = {0};
    const struct item *root = document_load(&arena, groups->file, err);
    bool ok = root && item_expect(root, ITEM_MAP, err);
    for (size_t i = 0; ok && i < root->count; i++)
        ok = load_group(groups, &root->children[i], err);
    arena_free(&arena);
    if (!ok)
        error_append(err, "; this file should list the groups, as in {\"1\": [0, 1]}");
    return ok;
}

struct process_groups *process_groups_new(struct trace *trace, const char *file,
                                          struct error *err) {
    struct process_groups *groups = allocate(1, sizeof *groups);
    groups->trace = trace;
    groups->file = file;
    if (!groups->file || load_file(groups, err))
        return groups;
    process_groups_free(groups);
    return NULL;
}

void process_groups_free(struct process_groups *groups) {
    if (!groups)
        return;
    for (uint32_t i = 0; i < groups->count; i++)
        free(groups->at[i].members.at);
    free(groups->at);
    numbering_free(&groups->keys);
    numbering_free(&groups->names);
    json_decref(groups->declarations);
    arena_free(&groups->arena);
    free(groups);
}

uint32_t process_group_named(struct process_groups *groups, const char *name) {
    return numbering_add_text(&groups->names, *name ? name : "0");
}

uint32_t process_group_along(struct process_groups *groups, const int *spans_dimension,
                             size_t count) {
    struct text name = {0};
    text_add(&name, AXES_MARK);
    size_t spanned = 0;
    for (size_t i = 0; i < count; i++)
        if (spans_dimension[i])
            text_printf(&name, "%s%zu", spanned++ ? "," : "", i);
    uint32_t number = process_group_named(groups, spanned == count ? "" : name.data);
    text_free(&name);
    return number;
}

/* The value is Python's spelling of a list that holds one string of JSON: ['[{...}]']. */
void process_groups_declare(struct process_groups *groups, const char *values) {
    const char *json = strstr(values, "[{");
    json_decref(groups->declarations);
    groups->declarations = json ? json_loads(json, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
}

static const json_t *find_declaration(const struct process_groups *groups, const char *name) {
    for (size_t i = 0; i < json_array_size(groups->declarations); i++) {
        const json_t *declaration = json_array_get(groups->declarations, i);
        if (same_text(json_string_value(json_object_get(declaration, "pg_name")), name))
            return declaration;
    }
    return NULL;
}

static uint32_t rank_of_json(const json_t *number) {
    return (uint32_t)min_i64(max_i64(json_integer_value(number), 0), MAX_TRACE_RANKS - 1);
}

static struct process_group *declared_group(struct process_groups *groups, const char *name,
                                            const json_t *declaration) {
    const json_t *ranks = json_object_get(declaration, "ranks");
    struct text key = {0};
    text_printf(&key, "%s\n%u", name, rank_of_json(json_array_get(ranks, 0)));
    struct process_group *group = group_at(groups, key.data, name);
    text_free(&key);
    for (size_t i = 0; i < json_array_size(ranks) && !group->declared; i++)
        add_member(groups, group, rank_of_json(json_array_get(ranks, i)));
    group->declared = true;
    groups->rank_count =
        max_u32(groups->rank_count, rank_of_json(json_object_get(declaration, "group_size")));
    return group;
}

static uint32_t identify(struct process_groups *groups, const char *name, uint32_t rank) {
    const json_t *declaration = find_declaration(groups, name);
    struct process_group *group =
        declaration ? declared_group(groups, name, declaration) : group_at(groups, name, name);
    group->declared |= same_text(name, "0") || starts_with(name, AXES_MARK);
    if (!group->declared)
        rank_list_add(&group->members, rank);
    return (uint32_t)(group - groups->at);
}

void process_groups_end_rank(struct process_groups *groups, uint32_t rank) {
    uint32_t *numbers = allocate(groups->names.count, sizeof *numbers);
    for (uint32_t i = 0; i < groups->names.count; i++)
        numbers[i] = identify(groups, numbering_text(&groups->names, i), rank);
    struct sequence *sequence = &groups->trace->sequences[rank];
    for (size_t i = 0; i < sequence->ops.count; i++)
        if (is_collective(sequence->ops.at[i].action))
            sequence->ops.at[i].group = numbers[sequence->ops.at[i].group];
    free(numbers);
    numbering_free(&groups->names);
    json_decref(groups->declarations);
    groups->declarations = NULL;
}

uint32_t process_groups_rank_count(const struct process_groups *groups) {
    return groups->rank_count;
}

static bool add_to_trace(struct process_groups *groups, struct process_group *group,
                         struct error *err) {
    struct trace *trace = groups->trace;
    bool is_lone = trace->sequence_count == 1;
    if (!group->declared && groups->file)
        return FAIL_INPUT(err, "%s does not list it", groups->file);
    if (!group->declared)
        warnings_add(&trace->notes, "no file lists the members of the process groups; each is %s",
                     is_lone ? "taken to be all ranks" : "taken to be the ranks that use it");

    if (starts_with(group->name, AXES_MARK)) {
        group->in_trace = groups_add_axes(&trace->groups, group->name + strlen(AXES_MARK));
        return true;
    }
    if (is_lone && !group->declared)
        group->members.count = 0;
    return add_process_group(trace, group->name, &group->members, &group->in_trace, err);
}

bool process_groups_finish(struct process_groups *groups, struct error *err) {
    struct trace *trace = groups->trace;
    for (uint32_t rank = 0; rank < trace->sequence_count; rank++) {
        struct sequence *sequence = &trace->sequences[rank];
        for (size_t i = 0; i < sequence->ops.count; i++) {
            struct trace_op *op = &sequence->ops.at[i];
            if (!is_collective(op->action))
                continue;
            struct process_group *group = &groups->at[op->group];
            if (group->in_trace == NO_GROUP && !add_to_trace(groups, group, err)) {
                error_prefix(err, "process group '%s'", group->name);
                return trace_fail_at(trace, sequence, op, err);
            }
            op->group = group->in_trace;
        }
    }
    return true;
}
