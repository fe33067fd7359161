/* statements.c - the `ops` of a native trace, checked but not yet written out for each rank. */

#include "base/suggest.h"
#include "traces/native/job.h"

#include <stdlib.h>

struct statement_reader {
    struct native_job *job;
    size_t assignment_total;
    struct numbering ids;
    LIST_OF(struct statement *) statement_of_id;
};

static bool read_after(struct statement_reader *reader, const struct item *after,
                       struct statement *statement, struct error *err) {
    bool is_list = after->kind == ITEM_LIST;
    statement->has_after = true;
    statement->after_count = is_list ? after->count : 1;
    statement->after =
        arena_allocate(reader->job->arena, statement->after_count, sizeof *statement->after);
    for (size_t i = 0; i < statement->after_count; i++) {
        const char *name = is_list ? after->children[i].text : after->text;
        uint32_t id = numbering_find_text(&reader->ids, name);
        if (id >= reader->statement_of_id.count) {
            struct suggestion suggestion = {.typed = name};
            for (uint32_t known = 0; known < reader->ids.count; known++)
                suggestion_offer(&suggestion, numbering_text(&reader->ids, known));
            error_set(err, ERROR_INPUT,
                      "no operation above is named '%s', and waiting for one below could make a "
                      "dependency cycle",
                      name);
            if (suggestion.nearest)
                suggestion_append(&suggestion, err);
            return FAIL_WITHIN_ITEM(after, err);
        }
        statement->after[i] = reader->statement_of_id.at[id];
    }
    return true;
}

/* A name given again refers to the later operation from there on. */
static bool read_name(struct statement_reader *reader, const struct item *name,
                      struct statement *statement, struct error *err) {
    if (!item_expect(name, ITEM_SCALAR, err))
        return false;
    uint32_t id = numbering_add_text(&reader->ids, name->text);
    if (id == reader->statement_of_id.count)
        LIST_ADD(reader->statement_of_id, statement);
    reader->statement_of_id.at[id] = statement;
    statement->op.name = trace_name(reader->job->trace, name->text);
    return true;
}

static bool read_block(struct statement_reader *reader, const struct item *owner,
                       struct statement_block *block, struct error *err);

static bool read_repeat(struct statement_reader *reader, const struct item *entry,
                        const struct item *repeats, struct statement *statement,
                        struct error *err) {
    statement->body = arena_allocate(reader->job->arena, 1, sizeof *statement->body);
    return item_whole(repeats, UNIT_COUNT, &statement->repeats, err) &&
           read_block(reader, entry, statement->body, err);
}

/* The name comes last, so that nothing within the statement can wait for it. */
static bool read_statement(struct statement_reader *reader, const struct item *entry,
                           struct statement *statement, struct error *err) {
    const struct item *after = item_find(entry, "after"), *name = item_find(entry, "name"),
                      *repeats;
    if (!operation_read(reader->job, entry, &statement->op, &repeats, err))
        return false;
    if (after && !read_after(reader, after, statement, err))
        return false;
    if (repeats && !read_repeat(reader, entry, repeats, statement, err))
        return false;
    return !name || read_name(reader, name, statement, err);
}

struct assignment_list {
    struct chip_statement *at;
    size_t count, capacity;
};

/* A statement is run by the ranks that its `rank` names, if they are in its group. */
static bool add_assignments(struct statement_reader *reader, const struct item *entry,
                            struct statement_block *block, uint32_t number,
                            struct assignment_list *assignments, struct error *err) {
    const struct native_job *job = reader->job;
    const struct trace_op *op = &block->statements[number].op;
    const struct item *named = item_find(entry, "rank");
    const struct trace_group *listed = NULL;
    if (has_group(op->action) && job->trace->groups.at[op->group].kind == GROUP_TEAMS)
        listed = &job->trace->groups.at[op->group];
    if (!named && !listed) {
        LIST_ADD(*assignments, ((struct chip_statement){EVERY_CHIP, number}));
        return true;
    }

    block->is_alike = false;
    size_t count_before = assignments->count;
    for (uint32_t i = 0; !named && i < listed->rank_count; i++)
        LIST_ADD(*assignments, ((struct chip_statement){listed->ranks[i], number}));
    struct rank_list ranks = {0};
    bool ok = !named || job_read_ranks(job, named, &ranks, err);
    for (size_t i = 0; ok && i < ranks.count; i++) {
        uint32_t chip = job_chip(job, ranks.at[i]), size;
        if (!listed || group_team(listed, chip, &size))
            LIST_ADD(*assignments, ((struct chip_statement){chip, number}));
    }
    free(ranks.at);
    reader->assignment_total += assignments->count - count_before;
    return ok && (trace_check_size(job->trace, (double)reader->assignment_total, err) ||
                  FAIL_WITHIN_ITEM(entry, err));
}

static int compare_assignments(const void *a, const void *b) {
    const struct chip_statement *left = a, *right = b;
    if (left->chip != right->chip)
        return left->chip < right->chip ? -1 : 1;
    return (left->statement > right->statement) - (left->statement < right->statement);
}

/* A rank that is named twice runs the statement once. */
static void keep_assignments(struct arena *arena, struct statement_block *block,
                             struct assignment_list *assignments) {
    if (!assignments->count)
        return;
    if (!block->is_alike)
        qsort(assignments->at, assignments->count, sizeof *assignments->at, compare_assignments);
    for (size_t i = 0; i < assignments->count; i++)
        if (i == 0 || compare_assignments(&assignments->at[i],
                                          &assignments->at[block->assignment_count - 1]) != 0)
            assignments->at[block->assignment_count++] = assignments->at[i];
    block->assignments =
        arena_copy(arena, assignments->at, block->assignment_count, sizeof *assignments->at);
}

static bool read_block(struct statement_reader *reader, const struct item *owner,
                       struct statement_block *block, struct error *err) {
    const struct item *ops = item_require(owner, "ops", err);
    if (!ops || !item_expect(ops, ITEM_LIST, err))
        return false;
    if (!ops->count)
        return FAIL_AT(ops, err, "the list is empty");
    struct arena *arena = reader->job->arena;
    *block = (struct statement_block){arena_allocate(arena, ops->count, sizeof(struct statement)),
                                      .is_alike = true};
    struct assignment_list assignments = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < ops->count; i++) {
        struct statement *statement = &block->statements[i];
        ok = read_statement(reader, &ops->children[i], statement, err) &&
             add_assignments(reader, &ops->children[i], block, i, &assignments, err);
        if (statement->body && !statement->body->is_alike)
            block->is_alike = false;
    }
    if (ok)
        keep_assignments(arena, block, &assignments);
    free(assignments.at);
    return ok;
}

bool statements_read(struct native_job *job, struct statement_block *block, struct error *err) {
    struct statement_reader reader = {job};
    bool ok = read_block(&reader, job->map, block, err);
    numbering_free(&reader.ids);
    free(reader.statement_of_id.at);
    return ok;
}
