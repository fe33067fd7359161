#include "traces/replay/native/statements.h"

#include "base/suggest.h"
#include "sim/time.h"
#include "traces/replay/reading/reader.h"

#include <stdlib.h>

#define MAX_MATMUL_SIDE (UINT64_C(1) << 32)

enum {
    MAX_KEYS = 8
};

struct reader {
    const struct job *job;
    struct numbering ids;
    LIST_OF(struct statement *) statement_of_id;
};

/* `value` is that of the key which names the operation, in the map `entry`. */
typedef bool statement_reader(struct reader *reader, const struct item *entry,
                              const struct item *value, struct statement *statement,
                              struct error *err);

static bool read_block(struct reader *reader, const struct item *owner, struct block *block,
                       struct error *err);

static bool read_time(const struct item *value, struct trace_op *op, struct error *err) {
    double time_s;
    if (!item_quantity(value, UNIT_SECONDS, &time_s, err))
        return false;
    op->duration_ps = ps_from_s(time_s);
    return op->duration_ps < TIME_LIMIT_PS ||
           FAIL_AT(value, err, "passes the limit of %s for a run",
                   format_seconds(s_from_ps(TIME_LIMIT_PS)).text);
}

static bool read_dtype(const struct item *map, enum dtype *dtype, struct error *err) {
    const struct item *item = item_find(map, "dtype");
    *dtype = DTYPE_BF16;
    return !item || dtype_parse(item->text, dtype, err) || FAIL_WITHIN_ITEM(item, err);
}

static bool read_wait(struct reader *reader, const struct item *entry, const struct item *value,
                      struct statement *statement, struct error *err) {
    (void)reader, (void)entry;
    return read_time(value, &statement->op, err);
}

static bool read_compute(struct reader *reader, const struct item *entry, const struct item *value,
                         struct statement *statement, struct error *err) {
    static const char *const keys[] = {"flops", "bytes", "dtype"};
    (void)entry;
    statement->op.stream = FIRST_DEVICE_STREAM;
    if (value->kind != ITEM_MAP) {
        statement->op.action = ACTION_RECORDED;
        return read_time(value, &statement->op, err);
    }
    const struct item *flops = item_find(value, "flops"), *bytes = item_find(value, "bytes");
    double flop_count = 0, hbm_bytes = 0;
    enum dtype dtype;
    if (!item_check_keys(value, keys, COUNT_OF(keys), err) || !read_dtype(value, &dtype, err) ||
        (flops && !item_quantity(flops, UNIT_FLOPS, &flop_count, err)) ||
        (bytes && !item_quantity(bytes, UNIT_BYTES, &hbm_bytes, err)))
        return false;
    statement->op.cost = cost_of_roofline(&reader->job->trace->costs, dtype, flop_count, hbm_bytes);
    return flops || bytes || FAIL_AT(value, err, "give a time, or flops and bytes");
}

static bool read_matmul(struct reader *reader, const struct item *entry, const struct item *value,
                        struct statement *statement, struct error *err) {
    static const char *const keys[] = {"m", "k", "n", "batch", "dtype"};
    (void)entry;
    struct matmul matmul = {.batch = 1};
    uint64_t *sides[] = {&matmul.m, &matmul.k, &matmul.n, &matmul.batch};
    if (!item_check_keys(value, keys, COUNT_OF(keys), err) ||
        !read_dtype(value, &matmul.dtype, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (*sides[i] && !item_find(value, keys[i]))
            continue;
        const struct item *side = item_require(value, keys[i], err);
        if (!side || !item_whole(side, UNIT_COUNT, sides[i], err))
            return false;
        if (*sides[i] > MAX_MATMUL_SIDE)
            return FAIL_AT(side, err, "passes the limit of %s", format_count(MAX_MATMUL_SIDE).text);
    }
    statement->op.stream = FIRST_DEVICE_STREAM;
    statement->op.cost = cost_of_matmul(&reader->job->trace->costs, matmul);
    return true;
}

static bool read_collective(struct reader *reader, const struct item *entry,
                            const struct item *value, struct statement *statement,
                            struct error *err) {
    const struct item *algorithm = item_find(entry, "algorithm");
    if (algorithm && !item_expect(algorithm, ITEM_SCALAR, err))
        return false;
    if (algorithm)
        statement->op.algorithm = trace_name(reader->job->trace, algorithm->text);
    return item_whole(value, UNIT_BYTES, &statement->op.bytes, err) &&
           job_find_group(reader->job, item_find(entry, "over"), &statement->op.group, err);
}

static bool read_barrier(struct reader *reader, const struct item *entry, const struct item *value,
                         struct statement *statement, struct error *err) {
    (void)entry;
    return job_find_group(reader->job, value->kind == ITEM_NULL ? NULL : value,
                          &statement->op.group, err);
}

static bool read_shift(struct reader *reader, const struct item *entry, const struct item *value,
                       struct statement *statement, struct error *err) {
    const struct item *by = item_find(entry, "by");
    char *end = NULL;
    long long steps = by ? strtoll(by->text, &end, 10) : 1;
    if (by && (end == by->text || *end || steps < -MAX_TRACE_RANKS || steps > MAX_TRACE_RANKS))
        return FAIL_AT(by, err, "'%s' is no number of steps, such as 1 or -1", by->text);
    statement->op.steps = (int32_t)steps;
    return read_collective(reader, entry, value, statement, err);
}

static bool read_send_or_receive(struct reader *reader, const struct item *entry,
                                 const struct item *value, struct statement *statement,
                                 struct error *err) {
    struct trace_op *op = &statement->op;
    const struct item *tag = item_find(entry, "tag");
    const struct item *peer = item_require(entry, op->action == ACTION_SEND ? "to" : "from", err);
    struct rank_list ranks = {0};
    bool ok = peer && item_require(entry, "rank", err) &&
              item_whole(value, UNIT_BYTES, &op->bytes, err) &&
              (!tag || item_whole(tag, UNIT_COUNT, &op->tag, err)) &&
              job_read_ranks(reader->job, peer, &ranks, err) &&
              (ranks.count == 1 || FAIL_AT(peer, err, "name one rank"));
    if (ok)
        op->peer = job_chip(reader->job, ranks.at[0]);
    free(ranks.at);
    return ok;
}

static bool read_repeat(struct reader *reader, const struct item *entry, const struct item *value,
                        struct statement *statement, struct error *err) {
    return item_whole(value, UNIT_COUNT, &statement->repeats, err) &&
           read_block(reader, entry, &statement->body, err);
}

static const struct kind {
    const char *key;
    enum action action;
    statement_reader *read;
    const char *own_keys[2];
} kinds[] = {
    {"compute", ACTION_COMPUTE, read_compute},
    {"matmul", ACTION_COMPUTE, read_matmul},
    {"wait", ACTION_WAIT, read_wait},
    {"all-reduce", ACTION_ALL_REDUCE, read_collective, {"over", "algorithm"}},
    {"reduce-scatter", ACTION_REDUCE_SCATTER, read_collective, {"over", "algorithm"}},
    {"all-gather", ACTION_ALL_GATHER, read_collective, {"over", "algorithm"}},
    {"all-to-all", ACTION_ALL_TO_ALL, read_collective, {"over", "algorithm"}},
    {"broadcast", ACTION_BROADCAST, read_collective, {"over", "algorithm"}},
    {"barrier", ACTION_BARRIER, read_barrier},
    {"shift", ACTION_SHIFT, read_shift, {"over", "by"}},
    {"send", ACTION_SEND, read_send_or_receive, {"to", "tag"}},
    {"recv", ACTION_RECEIVE, read_send_or_receive, {"from", "tag"}},
    {"repeat", ACTION_WAIT, read_repeat, {"ops"}},
};

static const char *const common_keys[] = {"name", "after", "rank"};

static bool is_modifier(const char *key) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (same_text(key, kinds[i].own_keys[0]) || same_text(key, kinds[i].own_keys[1]))
            return true;
    return same_text(key, "name") || same_text(key, "after") || same_text(key, "rank");
}

static bool find_kind(const struct item *entry, const struct kind **kind, const struct item **value,
                      struct error *err) {
    const char *names[COUNT_OF(kinds)], *typed = "";
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        names[i] = kinds[i].key;
        for (size_t j = 0; j < entry->count; j++) {
            if (!same_text(entry->children[j].key, names[i]))
                continue;
            if (*kind)
                return FAIL_AT(entry, err, "both %s and %s; start each operation with its own '-'",
                               (*kind)->key, names[i]);
            *kind = &kinds[i];
            *value = &entry->children[j];
        }
    }
    if (*kind)
        return true;
    for (size_t j = 0; j < entry->count && !*typed; j++)
        typed = is_modifier(entry->children[j].key) ? "" : entry->children[j].key;
    if (find_name("operation", typed, names, COUNT_OF(names), NULL, err))
        error_set(err, ERROR_INPUT, "write '%s' in lower case", typed);
    return FAIL_WITHIN_ITEM(entry, err);
}

static bool check_keys(const struct item *entry, const struct kind *kind, struct error *err) {
    const char *keys[MAX_KEYS] = {kind->key};
    size_t count = 1;
    for (size_t i = 0; i < COUNT_OF(common_keys); i++)
        keys[count++] = common_keys[i];
    for (size_t i = 0; i < COUNT_OF(kind->own_keys) && kind->own_keys[i]; i++)
        keys[count++] = kind->own_keys[i];
    return item_check_keys(entry, keys, count, err);
}

static bool read_after(struct reader *reader, const struct item *after, struct statement *statement,
                       struct error *err) {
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

static bool read_ranks(const struct job *job, const struct item *item, struct statement *statement,
                       struct error *err) {
    struct rank_list ranks = {0};
    bool ok = job_read_ranks(job, item, &ranks, err);
    if (ok) {
        ranks_sort(ranks.at, ranks.count);
        statement->ranks = arena_copy(job->arena, ranks.at, ranks.count, sizeof *ranks.at);
        statement->rank_count = ranks.count;
    }
    free(ranks.at);
    return ok;
}

/* A name given again refers to the later operation from there on. */
static bool read_name(struct reader *reader, const struct item *name, struct statement *statement,
                      struct error *err) {
    if (!item_expect(name, ITEM_SCALAR, err))
        return false;
    uint32_t id = numbering_add_text(&reader->ids, name->text);
    if (id == reader->statement_of_id.count)
        LIST_ADD(reader->statement_of_id, statement);
    reader->statement_of_id.at[id] = statement;
    statement->op.name = trace_name(reader->job->trace, name->text);
    return true;
}

static bool read_statement(struct reader *reader, const struct item *entry,
                           struct statement *statement, struct error *err) {
    const struct kind *kind = NULL;
    const struct item *value = NULL;
    if (!item_expect(entry, ITEM_MAP, err) || !find_kind(entry, &kind, &value, err) ||
        !check_keys(entry, kind, err))
        return false;
    const struct item *after = item_find(entry, "after"), *ranks = item_find(entry, "rank");
    const struct item *name = item_find(entry, "name");
    statement->op = (struct trace_op){(uint8_t)kind->action, .place = entry->line};
    return (!after || read_after(reader, after, statement, err)) &&
           (!ranks || read_ranks(reader->job, ranks, statement, err)) &&
           kind->read(reader, entry, value, statement, err) &&
           (!name || read_name(reader, name, statement, err));
}

static bool is_alike(const struct trace *trace, const struct statement *statement) {
    if (statement->ranks || (statement->body.count && !statement->body.is_alike))
        return false;
    return !has_group(statement->op.action) ||
           trace->groups.at[statement->op.group].kind != GROUP_TEAMS;
}

static bool read_block(struct reader *reader, const struct item *owner, struct block *block,
                       struct error *err) {
    const struct item *ops = item_require(owner, "ops", err);
    if (!ops || !item_expect(ops, ITEM_LIST, err))
        return false;
    *block =
        (struct block){arena_allocate(reader->job->arena, ops->count, sizeof(struct statement)),
                       ops->count, .is_alike = true};
    for (size_t i = 0; i < ops->count; i++) {
        struct statement *statement = &block->statements[i];
        if (!read_statement(reader, &ops->children[i], statement, err))
            return false;
        uint32_t ranks = max_u32(reader->job->rank_count, 1);
        double share = statement->ranks ? (double)statement->rank_count / ranks : 1;
        block->ops += share * (1 + (double)statement->repeats * (statement->body.ops + 1));
        block->is_alike &= is_alike(reader->job->trace, statement);
    }
    return ops->count || FAIL_AT(ops, err, "the list is empty");
}

bool statements_read(const struct job *job, struct block *block, struct error *err) {
    struct reader reader = {job};
    bool ok = read_block(&reader, job->map, block, err);
    numbering_free(&reader.ids);
    free(reader.statement_of_id.at);
    return ok;
}
