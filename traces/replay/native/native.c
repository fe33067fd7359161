/* native.c - podsim's own trace format, in YAML or JSON. docs/traces.md describes it. */
#include "traces/replay/native/statements.h"
#include "traces/replay/reading/reader.h"

#include <stdlib.h>

#define VERSION_KEY "podsim-trace"

/* Ranks times operations, counting those that a rank passes over: a few seconds' work. */
#define MAX_VISITS 1e9

/* One rank's sequence in the making. */
struct writer {
    struct trace *trace;
    struct sequence *sequence;
    uint32_t rank, chip;
    double *visits;
};

static bool is_run(const struct writer *writer, const struct statement *statement) {
    if (statement->ranks && !ranks_contain(statement->ranks, statement->rank_count, writer->rank))
        return false;
    const struct trace_group *group =
        has_group(statement->op.action) ? &writer->trace->groups.at[statement->op.group] : NULL;
    uint32_t size;
    return !group || group->kind != GROUP_TEAMS || group_team(group, writer->chip, &size);
}

static void forget(const struct writer *writer, struct statement *statement) {
    statement->latest_op = NO_OP;
    ++*writer->visits;
    for (size_t i = 0; i < statement->body.count; i++)
        forget(writer, &statement->body.statements[i]);
}

static void write_block(const struct writer *writer, const struct block *block, uint32_t start);

/* Each round starts once all of the round before has ended. Returns the end of the last. */
static uint32_t write_repeat(const struct writer *writer, const struct statement *repeat,
                             uint32_t start) {
    for (uint64_t round = 0; round < repeat->repeats && *writer->visits <= MAX_VISITS; round++) {
        write_block(writer, &repeat->body, start);
        sequence_after(writer->sequence, start);
        for (size_t i = 0; i < repeat->body.count; i++)
            sequence_after(writer->sequence, repeat->body.statements[i].latest_op);
        start = trace_add(writer->trace, writer->sequence, (struct trace_op){ACTION_WAIT});
    }
    return start;
}

static void write_block(const struct writer *writer, const struct block *block, uint32_t start) {
    uint32_t previous = start;
    for (size_t i = 0; i < block->count; i++) {
        struct statement *statement = &block->statements[i];
        forget(writer, statement);
        if (!is_run(writer, statement))
            continue;
        sequence_after(writer->sequence, statement->has_after ? start : previous);
        for (size_t j = 0; j < statement->after_count; j++)
            sequence_after(writer->sequence, statement->after[j]->latest_op);
        previous = trace_add(writer->trace, writer->sequence, statement->op);
        if (statement->body.count)
            previous = write_repeat(writer, statement, previous);
        else if (writer->chip == 0)
            writer->trace->operations++;
        statement->latest_op = previous;
    }
}

static bool write_job(const struct job *job, const struct block *block, struct error *err) {
    struct trace *trace = job->trace;
    uint32_t ranks = trace->sequence_count == 1 ? 1 : job->rank_count;
    if (!trace_check_size(trace, block->ops * ranks, err))
        return FAIL_WITHIN_ITEM(item_find(job->map, "ops"), err);
    double visits = 0;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        uint32_t chip = job_chip(job, rank);
        struct sequence *sequence = &trace->sequences[chip];
        if (*sequence->job)
            return FAIL_AT(item_find(job->map, "chips"), err, "chip %u already runs job '%s'", chip,
                           sequence->job);
        sequence->job = job->name;
        write_block(&(struct writer){trace, sequence, rank, chip, &visits}, block, NO_OP);
        if (visits > MAX_VISITS)
            return FAIL_AT(item_find(job->map, "ops"), err,
                           "ranks times operations pass the limit of %s",
                           format_quantity(MAX_VISITS, UNIT_COUNT).text);
    }
    return trace_check_size(trace, 0, err) || FAIL_WITHIN_ITEM(job->map, err);
}

static bool read_single_job(struct job *job, struct error *err) {
    static const char *const keys[] = {VERSION_KEY, "ranks", "mesh", "groups", "ops", "jobs"};
    struct block block;
    if (!item_check_keys(job->map, keys, COUNT_OF(keys), err) || !job_read(job, err))
        return false;
    job->trace->rank_count = job->rank_count;
    if (!statements_read(job, &block, err))
        return false;
    trace_make_sequences(job->trace, block.is_alike ? 1 : job->rank_count, job->file);
    return write_job(job, &block, err);
}

static bool read_job_header(struct job *job, struct error *err) {
    static const char *const keys[] = {"chips", "mesh", "groups", "ops"};
    if (!item_check_keys(job->map, keys, COUNT_OF(keys), err) ||
        !item_require(job->map, "chips", err) || !job_read(job, err))
        return false;
    for (size_t i = 0; i < job->chips.count; i++)
        job->trace->rank_count = max_u32(job->trace->rank_count, job->chips.at[i] + 1);
    job->name = arena_format(&job->trace->arena, "%s", job->map->key);
    return *job->name || FAIL_AT(job->map, err, "a job needs a name");
}

static bool read_jobs(const struct job *top, const struct item *map, struct error *err) {
    static const char *const keys[] = {VERSION_KEY, "jobs"};
    if (!item_check_keys(top->map, keys, COUNT_OF(keys), err) || !item_expect(map, ITEM_MAP, err))
        return false;
    struct job *jobs = allocate(map->count, sizeof *jobs);
    bool ok = map->count || FAIL_AT(map, err, "there are none");
    size_t chips = 0;
    for (size_t i = 0; ok && i < map->count; i++) {
        jobs[i] = (struct job){.trace = top->trace, .arena = top->arena, .map = &map->children[i]};
        ok = read_job_header(&jobs[i], err) &&
             ((chips += jobs[i].chips.count) <= MAX_TRACE_RANKS ||
              FAIL_AT(map, err, "they pass the limit of %d chips", MAX_TRACE_RANKS));
    }
    if (ok)
        trace_make_sequences(top->trace, top->trace->rank_count, top->file);
    for (size_t i = 0; i < map->count; i++) {
        struct block block;
        ok = ok && statements_read(&jobs[i], &block, err) && write_job(&jobs[i], &block, err);
        free(jobs[i].chips.at);
    }
    free(jobs);
    return ok;
}

static bool check_version(const struct item *root, struct error *err) {
    const struct item *version = item_find(root, VERSION_KEY);
    if (!version)
        return FAIL_INPUT(err, "%s: a native trace starts with '" VERSION_KEY ": 1'", root->file);
    return same_text(version->text, "1") ||
           FAIL_AT(version, err, "this podsim reads version 1, not '%s'", version->text);
}

bool native_read(struct trace *trace, const struct trace_files *files, struct error *err) {
    struct arena arena = {0};
    struct job top = {.trace = trace, .arena = &arena, .file = files->paths[0], .name = ""};
    top.map = document_load(&arena, top.file, err);
    const struct item *jobs = item_find(top.map, "jobs");
    trace->sizes_are_whole = true;
    bool ok = top.map && check_version(top.map, err) &&
              (jobs ? read_jobs(&top, jobs, err) : read_single_job(&top, err));
    arena_free(&arena);
    return ok;
}
