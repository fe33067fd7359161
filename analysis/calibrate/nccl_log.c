#include "analysis/calibrate/nccl_log.h"

#include "analysis/calibrate/log_clues.h"
#include "base/files/input.h"
#include "base/numbering.h"

#include <math.h>
#include <stdlib.h>

struct listed_gpu {
    uint32_t host, place; /* its number on that host */
    uint32_t group;
};

/* All that has been read since the last table ended. */
struct table_draft {
    struct log_table table;
    struct log_clues clues;
    LIST_OF(struct log_row) rows;
    struct numbering ranks, hosts, groups;
    LIST_OF(struct listed_gpu) gpus;
    LIST_OF(uint32_t) gpus_by_host;
};

struct nccl_reader {
    struct nccl_logs *logs;
    struct warnings *warnings;
    const char *file;
    uint32_t hint;
    size_t failure_line; /* the first */
    struct table_draft draft;
};

/* Free what the draft holds, and leave it empty. */
static void clear_draft(struct table_draft *draft, const char *file) {
    free(draft->rows.at);
    free(draft->gpus_by_host.at);
    free(draft->gpus.at);
    numbering_free(&draft->groups);
    numbering_free(&draft->ranks);
    numbering_free(&draft->hosts);
    *draft = (struct table_draft){.table = {.file = file, .model = ""}, .clues = {.file = file}};
}

/* Chips are numbered host by host. Each split of nccl-tests gives groups that are shifts of one
 * another, unless they differ in size. */
static bool find_groups(struct table_draft *draft, struct error *err) {
    uint32_t gpus = (uint32_t)draft->gpus.count, groups = draft->groups.count, size = 0;
    struct arena arena = {0};
    uint32_t *first_chips = arena_allocate(&arena, draft->hosts.count, sizeof(uint32_t));
    uint32_t *group_of = arena_allocate(&arena, gpus, sizeof(uint32_t));
    uint32_t *members = arena_allocate(&arena, gpus, sizeof(uint32_t));
    for (uint32_t host = 1; host < draft->hosts.count; host++)
        first_chips[host] = first_chips[host - 1] + draft->gpus_by_host.at[host - 1];
    for (const struct listed_gpu *gpu = draft->gpus.at; gpu < draft->gpus.at + gpus; gpu++) {
        group_of[first_chips[gpu->host] + gpu->place] = gpu->group;
        if (gpu->group == 0)
            members[size++] = first_chips[gpu->host] + gpu->place;
    }
    struct group group = draft->table.group = group_of_members(members, size);
    bool are_alike = !group.members && (uint64_t)size * groups == gpus;
    for (uint32_t chip = 0; are_alike && chip < gpus; chip++) {
        uint32_t next = group_next(&group, chip, 1);
        are_alike = next < gpus && group_of[next] == group_of[chip];
    }
    arena_free(&arena);
    return are_alike ||
           FAIL_INPUT(err,
                      "the %u groups of these %u GPUs differ in size or shape; give the whole list "
                      "of devices, or run with an NCCL_TESTS_SPLIT that makes equal groups",
                      groups, gpus);
}

static bool identify_table(struct nccl_reader *reader, uint32_t op, struct error *err) {
    struct log_table *table = &reader->draft.table;
    if (op == OP_UNKNOWN)
        return FAIL_INPUT(err,
                          "this table does not show which test it is; give --op, such as --op %s",
                          reader->draft.clues.largest.shards > 1 ? "all-gather" : "all-reduce");
    if (reader->hint != OP_UNKNOWN && op != reader->hint)
        warnings_add(reader->warnings, "%s:%zu: this table is of %s, whatever --op says",
                     table->file, table->line, collective_op_names[op]);
    table->op = op;
    struct gpu_count implied = clues_gpus(&reader->draft.clues, op);
    uint32_t listed = (uint32_t)reader->draft.gpus.count;
    table->gpus = listed ? listed : implied.gpus;
    table->gpus_error = listed ? 0 : implied.error;
    if (reader->draft.groups.count > 1 && !find_groups(&reader->draft, err))
        return false;
    /* A list cut short would mislead the fit. */
    listed = table->group.size ? table->group.size : listed;
    if (listed && implied.gpus && fabs((double)listed - implied.gpus) > implied.error)
        return FAIL_INPUT(
            err,
            "the log lists %u GPUs%s, but its figures are those of %u; give the whole "
            "list of devices, or none",
            listed, table->group.size ? " in a group" : "", implied.gpus);
    return true;
}

static bool keep_table(struct nccl_reader *reader, struct error *err) {
    struct log_table *table = &reader->draft.table;
    reader->draft.clues.group_gpus =
        (uint32_t)reader->draft.gpus.count / max_u32(reader->draft.groups.count, 1);
    uint32_t op = clues_op(&reader->draft.clues, reader->hint);
    if (op == OP_NOT_SIMULATED || reader->draft.clues.group_gpus == 1) {
        warnings_add(
            reader->warnings, "%s:%zu: this table is left out, since %s", table->file, table->line,
            op == OP_NOT_SIMULATED ? "podsim does not simulate its test" : "one GPU uses no link");
        return true;
    }
    if (!identify_table(reader, op, err))
        return FAIL_WITHIN(err, "%s:%zu", table->file, table->line);
    struct nccl_logs *logs = reader->logs;
    table->row_count = reader->draft.rows.count;
    table->rows =
        arena_copy(&logs->arena, reader->draft.rows.at, table->row_count, sizeof *table->rows);
    logs->tables = reserve(logs->tables, &logs->capacity, logs->count + 1, sizeof *table);
    logs->tables[logs->count++] = *table;
    return true;
}

static bool end_table(struct nccl_reader *reader, struct error *err) {
    if (!reader->draft.rows.count)
        return true;
    bool ok = keep_table(reader, err);
    clear_draft(&reader->draft, reader->file);
    return ok;
}

/* Ranks may be dealt out to the hosts in any order, and a rank may be listed twice. */
static void add_device(struct table_draft *draft, struct arena *arena,
                       const struct log_line *line) {
    if (numbering_add_text(&draft->ranks, line->rank) < draft->gpus.count)
        return;
    if (!draft->gpus.count)
        draft->table.model = arena_trim(arena, line->model.text, strlen(line->model.text));
    uint32_t host = numbering_add_text(&draft->hosts, line->host);
    if (host == draft->gpus_by_host.count)
        LIST_ADD(draft->gpus_by_host, 0);
    uint32_t group = numbering_add_text(&draft->groups, line->group ? line->group : "");
    LIST_ADD(draft->gpus, ((struct listed_gpu){host, draft->gpus_by_host.at[host]++, group}));
    draft->table.gpus_per_host = max_u32(draft->table.gpus_per_host, draft->gpus_by_host.at[host]);
}

/* Anything that heads a table ends the one before. */
static bool add_heading(struct nccl_reader *reader, const struct log_line *line,
                        struct error *err) {
    if (!end_table(reader, err))
        return false;
    /* A test that broke off before its first row leaves its devices behind. */
    if (line->kind == LINE_TEST || reader->draft.table.was_aborted)
        clear_draft(&reader->draft, reader->file);
    if (line->kind == LINE_TEST)
        reader->draft.clues.test = arena_format(&reader->logs->arena, "%s", line->test);
    else if (line->kind == LINE_DEVICE)
        add_device(&reader->draft, &reader->logs->arena, line);
    else
        reader->draft.clues.header = line->header;
    return true;
}

static void note_wrong_results(struct nccl_reader *reader) {
    warnings_add(reader->warnings, "%s: nccl-tests found wrong results; the cluster may be faulty",
                 reader->file);
    reader->draft.table.has_wrong_results = reader->logs->has_wrong_results = true;
}

static bool add_row(struct nccl_reader *reader, const struct log_line *line, size_t line_number,
                    struct error *err) {
    struct table_draft *draft = &reader->draft;
    struct printed_row row;
    if (!log_line_row(line, draft->clues.header, &row, err)) {
        error_append(err, "; mend the line or remove it");
        return FAIL_WITHIN(err, "%s:%zu", reader->file, line_number);
    }
    if (!row.size_bytes)
        return true;
    if (row.has_wrong_results)
        note_wrong_results(reader);
    if (row.time_s == 0) {
        warnings_add(reader->warnings,
                     "%s: rows of small sizes are left out, since they have cputime in place of "
                     "the time; run without -C",
                     reader->file);
        return true;
    }
    if (row.size_bytes >= draft->clues.largest.size_bytes)
        draft->clues.largest = row;
    if (!draft->rows.count)
        draft->table.line = line_number;
    LIST_ADD(draft->rows, ((struct log_row){row.size_bytes, row.time_s}));
    if (++reader->logs->rows > MAX_LOG_ROWS)
        return FAIL_INPUT(err, "%s: the logs have more than %d rows; give fewer", reader->file,
                          MAX_LOG_ROWS);
    return true;
}

static bool add_line(struct nccl_reader *reader, char *text, size_t line_number,
                     struct error *err) {
    struct log_line line;
    log_line_read(&line, text);
    switch (line.kind) {
    case LINE_OTHER:
        return true;
    case LINE_ROW:
        return add_row(reader, &line, line_number, err);
    case LINE_WRONG:
        note_wrong_results(reader);
        return true;
    case LINE_FAILURE:
        if (!reader->failure_line)
            reader->failure_line = line_number;
        warnings_add(reader->warnings, "%s:%zu: a test broke off with an error", reader->file,
                     reader->failure_line);
        reader->draft.table.was_aborted = reader->logs->was_aborted = true;
        return true;
    case LINE_BROKEN_ROW:
        warnings_add(reader->warnings,
                     "%s:%zu: this row is left out, since a message of NCCL's breaks into it",
                     reader->file, line_number);
        return true;
    default:
        return add_heading(reader, &line, err);
    }
}

static bool read_lines(struct nccl_reader *reader, struct input *input, struct error *err) {
    for (char *text;;) {
        if (!input_line(input, &text, err))
            return false;
        if (!text)
            return end_table(reader, err);
        if (!add_line(reader, text, input_line_number(input), err))
            return false;
    }
}

bool nccl_logs_read(struct nccl_logs *logs, const char *path, enum collective_op op,
                    struct warnings *warnings, struct error *err) {
    struct nccl_reader reader = {.logs = logs, .warnings = warnings, .file = path, .hint = op};
    clear_draft(&reader.draft, path);
    size_t rows_before = logs->rows;
    struct input *input = input_open(path, INPUT_TEXT, MAX_LOG_BYTES, err);
    bool ok = input && read_lines(&reader, input, err);
    input_close(input);
    clear_draft(&reader.draft, path);
    if (ok && logs->rows == rows_before && reader.failure_line)
        return FAIL_INPUT(
            err, "%s:%zu: the test failed before its first result; mend that, and run it again",
            path, reader.failure_line);
    if (ok && logs->rows == rows_before)
        return FAIL_INPUT(err,
                          "%s has no row of results (size, count, type, ..., time, algbw, busbw); "
                          "give the output of nccl-tests, such as all_reduce_perf",
                          path);
    return ok;
}

void nccl_logs_free(struct nccl_logs *logs) {
    free(logs->tables);
    arena_free(&logs->arena);
}
