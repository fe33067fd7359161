/* native.c - podsim's own trace format, in YAML or JSON. docs/traces.md describes it. */
#include "traces/native/job.h"
#include "traces/reading/reader.h"

#include <stdlib.h>
#include <string.h>

#define VERSION_KEY "podsim-trace"

static bool read_single_job(struct native_job *job, const char *file, struct error *err) {
    static const char *const keys[] = {VERSION_KEY, "ranks", "mesh", "groups", "ops", "jobs"};
    struct statement_block block;
    if (!item_check_keys(job->map, keys, COUNT_OF(keys), err) || !job_read(job, err))
        return false;
    job->trace->rank_count = job->rank_count;
    if (!statements_read(job, &block, err))
        return false;
    trace_make_sequences(job->trace, block.is_alike ? 1 : job->rank_count, file);
    return unroll_job(job, &block, err);
}

static bool read_job_header(struct native_job *job, struct error *err) {
    static const char *const keys[] = {"chips", "mesh", "groups", "ops"};
    if (!item_check_keys(job->map, keys, COUNT_OF(keys), err) ||
        !item_require(job->map, "chips", err) || !job_read(job, err))
        return false;
    for (size_t i = 0; i < job->chips.count; i++)
        job->trace->rank_count = max_u32(job->trace->rank_count, job->chips.at[i] + 1);
    job->name = arena_format(&job->trace->arena, "%s", job->map->key);
    return *job->name || FAIL_AT(job->map, err, "a job needs a name");
}

static bool read_jobs(const struct native_job *top, const struct item *map, const char *file,
                      struct error *err) {
    static const char *const keys[] = {VERSION_KEY, "jobs"};
    if (!item_check_keys(top->map, keys, COUNT_OF(keys), err) || !item_expect(map, ITEM_MAP, err))
        return false;
    struct native_job *jobs = allocate(map->count, sizeof *jobs);
    bool ok = map->count || FAIL_AT(map, err, "there are none");
    size_t chips = 0;
    for (size_t i = 0; ok && i < map->count; i++) {
        jobs[i] = (struct native_job){.trace = top->trace,
                                      .arena = top->arena,
                                      .map = &map->children[i],
                                      .keys_are_sorted = top->keys_are_sorted};
        ok = read_job_header(&jobs[i], err);
        chips += jobs[i].chips.count;
        if (ok && chips > MAX_TRACE_RANKS)
            ok = FAIL_AT(map, err, "they pass the limit of %d chips", MAX_TRACE_RANKS);
    }
    if (ok)
        trace_make_sequences(top->trace, top->trace->rank_count, file);
    for (size_t i = 0; i < map->count; i++) {
        struct statement_block block;
        ok = ok && statements_read(&jobs[i], &block, err) && unroll_job(&jobs[i], &block, err);
        job_free(&jobs[i]);
    }
    free(jobs);
    return ok;
}

static bool check_version(const struct item *root, struct error *err) {
    const struct item *version = item_find(root, VERSION_KEY);
    if (!version)
        return FAIL_INPUT(err, "%s: a native trace starts with '" VERSION_KEY ": 1'", root->file);
    return same_text(version->text, "1") || same_text(version->text, "1.0") ||
           FAIL_AT(version, err, "this podsim reads version 1, not '%s'", version->text);
}

/* People write the version first, which is out of alphabetical order. */
static bool has_sorted_keys(const struct item *root) {
    bool is_sorted = root->kind == ITEM_MAP;
    for (size_t i = 1; is_sorted && i < root->count; i++)
        is_sorted = strcmp(root->children[i - 1].key, root->children[i].key) < 0;
    return is_sorted;
}

bool native_read(struct trace *trace, const struct trace_files *files, struct error *err) {
    const char *file = files->paths[0];
    struct arena arena = {0};
    struct native_job top = {.trace = trace, .arena = &arena, .name = ""};
    top.map = document_load(&arena, file, err);
    const struct item *jobs = item_find(top.map, "jobs");
    top.keys_are_sorted = top.map && has_sorted_keys(top.map);
    trace->sizes_are_whole = true;
    bool ok = top.map && check_version(top.map, err) &&
              (jobs ? read_jobs(&top, jobs, file, err) : read_single_job(&top, file, err));
    job_free(&top);
    arena_free(&arena);
    return ok;
}
