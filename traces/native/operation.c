/* operation.c - what one entry of a native trace's `ops` does. */
#include "traces/native/job.h"

#include "base/suggest.h"
#include "sim/time.h"
#include "traces/reading/reader.h"

#include <stdlib.h>

#define MAX_MATMUL_SIDE (UINT64_C(1) << 32)

/* `value` is that of the key which names the operation, in the map `entry`. */
typedef bool operation_reader(struct native_job *job, const struct item *entry,
                              const struct item *value, struct trace_op *op, struct error *err);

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

static bool read_wait(struct native_job *job, const struct item *entry, const struct item *value,
                      struct trace_op *op, struct error *err) {
    (void)job, (void)entry;
    return read_time(value, op, err);
}

static bool read_compute(struct native_job *job, const struct item *entry, const struct item *value,
                         struct trace_op *op, struct error *err) {
    static const char *const keys[] = {"flops", "bytes", "dtype"};
    (void)entry;
    op->stream = FIRST_DEVICE_STREAM;
    if (value->kind != ITEM_MAP) {
        op->action = ACTION_RECORDED;
        return read_time(value, op, err);
    }
    const struct item *flops = item_find(value, "flops"), *bytes = item_find(value, "bytes");
    double flop_count = 0, hbm_bytes = 0;
    enum dtype dtype;
    if (!item_check_keys(value, keys, COUNT_OF(keys), err) || !read_dtype(value, &dtype, err) ||
        (flops && !item_quantity(flops, UNIT_FLOPS, &flop_count, err)) ||
        (bytes && !item_quantity(bytes, UNIT_BYTES, &hbm_bytes, err)))
        return false;
    op->cost = cost_of_roofline(&job->trace->costs, dtype, flop_count, hbm_bytes);
    return flops || bytes || FAIL_AT(value, err, "give a time, or flops and bytes");
}

static bool read_matmul(struct native_job *job, const struct item *entry, const struct item *value,
                        struct trace_op *op, struct error *err) {
    static const char *const keys[] = {"m", "k", "n", "batch", "dtype"};
    (void)entry;
    struct matmul matmul = {.batch = 1};
    uint64_t *sides[] = {&matmul.m, &matmul.k, &matmul.n, &matmul.batch};
    if (!item_check_keys(value, keys, COUNT_OF(keys), err) ||
        !read_dtype(value, &matmul.dtype, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        bool has_default = *sides[i] != 0;
        if (has_default && !item_find(value, keys[i]))
            continue;
        const struct item *side = item_require(value, keys[i], err);
        if (!side || !item_whole(side, UNIT_COUNT, sides[i], err))
            return false;
        if (*sides[i] > MAX_MATMUL_SIDE)
            return FAIL_AT(side, err, "passes the limit of %s", format_count(MAX_MATMUL_SIDE).text);
    }
    op->stream = FIRST_DEVICE_STREAM;
    op->cost = cost_of_matmul(&job->trace->costs, matmul);
    return true;
}

static bool read_collective(struct native_job *job, const struct item *entry,
                            const struct item *value, struct trace_op *op, struct error *err) {
    const struct item *algorithm = item_find(entry, "algorithm");
    if (algorithm && !item_expect(algorithm, ITEM_SCALAR, err))
        return false;
    if (algorithm)
        op->algorithm = trace_name(job->trace, algorithm->text);
    return item_whole(value, UNIT_BYTES, &op->bytes, err) &&
           job_find_group(job, item_find(entry, "over"), &op->group, err);
}

static bool read_barrier(struct native_job *job, const struct item *entry, const struct item *value,
                         struct trace_op *op, struct error *err) {
    (void)entry;
    return job_find_group(job, value->kind == ITEM_NULL ? NULL : value, &op->group, err);
}

static bool read_shift(struct native_job *job, const struct item *entry, const struct item *value,
                       struct trace_op *op, struct error *err) {
    const struct item *by = item_find(entry, "by");
    char *end = NULL;
    long long steps = by ? strtoll(by->text, &end, 10) : 1;
    if (by && (end == by->text || *end || steps < -MAX_TRACE_RANKS || steps > MAX_TRACE_RANKS))
        return FAIL_AT(by, err, "'%s' is no number of steps, such as 1 or -1", by->text);
    op->steps = (int32_t)steps;
    return read_collective(job, entry, value, op, err);
}

static bool read_send_or_receive(struct native_job *job, const struct item *entry,
                                 const struct item *value, struct trace_op *op, struct error *err) {
    const struct item *tag = item_find(entry, "tag");
    const struct item *peer = item_require(entry, op->action == ACTION_SEND ? "to" : "from", err);
    struct rank_list ranks = {0};
    bool ok = peer && item_require(entry, "rank", err) &&
              item_whole(value, UNIT_BYTES, &op->bytes, err) &&
              (!tag || item_whole(tag, UNIT_COUNT, &op->tag, err)) &&
              job_read_ranks(job, peer, &ranks, err) &&
              (ranks.count == 1 || FAIL_AT(peer, err, "name one rank"));
    if (ok)
        op->peer = job_chip(job, ranks.at[0]);
    free(ranks.at);
    return ok;
}

static const struct kind {
    const char *key;
    enum action action;
    operation_reader *read; /* NULL for a repeat, which is no one operation */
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
    {"repeat", ACTION_WAIT, NULL, {"ops"}},
};

static const char *const common_keys[] = {"name", "after", "rank"};

static bool is_modifier(const char *key) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (same_text(key, kinds[i].own_keys[0]) || same_text(key, kinds[i].own_keys[1]))
            return true;
    for (size_t i = 0; i < COUNT_OF(common_keys); i++)
        if (same_text(key, common_keys[i]))
            return true;
    return false;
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
    const char *keys[1 + COUNT_OF(common_keys) + COUNT_OF(kind->own_keys)] = {kind->key};
    size_t count = 1;
    for (size_t i = 0; i < COUNT_OF(common_keys); i++)
        keys[count++] = common_keys[i];
    for (size_t i = 0; i < COUNT_OF(kind->own_keys) && kind->own_keys[i]; i++)
        keys[count++] = kind->own_keys[i];
    return item_check_keys(entry, keys, count, err);
}

bool operation_read(struct native_job *job, const struct item *entry, struct trace_op *op,
                    const struct item **repeats, struct error *err) {
    const struct kind *kind = NULL;
    const struct item *value = NULL;
    if (!item_expect(entry, ITEM_MAP, err) || !find_kind(entry, &kind, &value, err) ||
        !check_keys(entry, kind, err))
        return false;
    *op = (struct trace_op){(uint8_t)kind->action, .place = entry->line};
    *repeats = kind->read ? NULL : value;
    return !kind->read || kind->read(job, entry, value, op, err);
}
