#include "analysis/calibrate/nccl_log.h"

#include "analysis/calibrate/log_clues.h"
#include "base/files/input.h"
#include "base/numbering.h"

#include <math.h>
#include <stdlib.h>

/* All that has been read since the last table ended. */
struct draft {
    struct log_table table;
    struct log_clues clues;
    LIST_OF(struct log_row) rows;
    struct numbering ranks, hosts;
    LIST_OF(uint32_t) gpus_by_host;
};

struct reader {
    struct nccl_logs *logs;
    struct warnings *warnings;
    const char *file;
    uint32_t hint;
    struct draft draft;
};

/* Free what the draft holds, and leave it empty. */
static void clear_draft(struct draft *draft, const char *file) {
    free(draft->rows.at);
    free(draft->gpus_by_host.at);
    numbering_free(&draft->ranks);
    numbering_free(&draft->hosts);
    *draft = (struct draft){.table = {.file = file, .model = ""}, .clues = {.file = file}};
}

static bool identify_table(struct reader *reader, uint32_t op, struct error *err) {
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
    uint32_t listed = reader->draft.clues.listed_gpus;
    table->gpus = listed ? listed : implied.gpus;
    table->gpus_error = listed ? 0 : implied.error;
    /* A list cut short, or a communicator split into groups, would mislead the fit. */
    if (listed && implied.gpus && fabs((double)listed - implied.gpus) > implied.error)
        return FAIL_INPUT(err,
                          "the log lists %u GPUs, but its figures are those of %u; give the whole "
                          "list of devices, or none",
                          listed, implied.gpus);
    return true;
}

static bool keep_table(struct reader *reader, struct error *err) {
    struct log_table *table = &reader->draft.table;
    uint32_t op = clues_op(&reader->draft.clues, reader->hint);
    if (op == OP_NOT_SIMULATED || reader->draft.clues.listed_gpus == 1) {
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

static bool end_table(struct reader *reader, struct error *err) {
    if (!reader->draft.rows.count)
        return true;
    bool ok = keep_table(reader, err);
    clear_draft(&reader->draft, reader->file);
    return ok;
}

/* Ranks may be dealt out to the hosts in any order, and a rank may be listed twice. */
static void add_device(struct draft *draft, struct arena *arena, const struct log_line *line) {
    if (numbering_add_text(&draft->ranks, line->rank) < draft->clues.listed_gpus)
        return;
    if (!draft->clues.listed_gpus++)
        draft->table.model = arena_trim(arena, line->model.text, strlen(line->model.text));
    uint32_t host = numbering_add_text(&draft->hosts, line->host);
    if (host == draft->gpus_by_host.count)
        LIST_ADD(draft->gpus_by_host, 0);
    draft->gpus_by_host.at[host]++;
    draft->table.gpus_per_host = max_u32(draft->table.gpus_per_host, draft->gpus_by_host.at[host]);
}

/* Anything that heads a table ends the one before. */
static bool add_heading(struct reader *reader, const struct log_line *line, struct error *err) {
    if (!end_table(reader, err))
        return false;
    if (line->kind == LINE_TEST)
        reader->draft.clues.test = arena_format(&reader->logs->arena, "%s", line->test);
    else if (line->kind == LINE_DEVICE)
        add_device(&reader->draft, &reader->logs->arena, line);
    else
        reader->draft.clues.header = line->header;
    return true;
}

static bool add_row(struct reader *reader, const struct log_line *line, size_t line_number,
                    struct error *err) {
    struct draft *draft = &reader->draft;
    struct printed_row row;
    if (!log_line_row(line, draft->clues.header, &row, err)) {
        error_append(err, "; mend the line or remove it");
        return FAIL_WITHIN(err, "%s:%zu", reader->file, line_number);
    }
    if (!row.size_bytes)
        return true;
    if (row.has_wrong_results)
        warnings_add(reader->warnings,
                     "%s: nccl-tests found wrong results; the cluster may be faulty", reader->file);
    draft->table.has_wrong_results |= row.has_wrong_results;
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

static bool add_line(struct reader *reader, char *text, size_t line_number, struct error *err) {
    struct log_line line;
    log_line_read(&line, text);
    switch (line.kind) {
    case LINE_OTHER:
        return true;
    case LINE_ROW:
        return add_row(reader, &line, line_number, err);
    case LINE_BROKEN_ROW:
        warnings_add(reader->warnings,
                     "%s:%zu: this row is left out, since a message of NCCL's breaks into it",
                     reader->file, line_number);
        return true;
    default:
        return add_heading(reader, &line, err);
    }
}

static bool read_lines(struct reader *reader, struct input *input, struct error *err) {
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
    struct reader reader = {.logs = logs, .warnings = warnings, .file = path, .hint = op};
    clear_draft(&reader.draft, path);
    size_t rows_before = logs->rows;
    struct input *input = input_open(path, INPUT_TEXT, MAX_LOG_BYTES, err);
    bool ok = input && read_lines(&reader, input, err);
    input_close(input);
    clear_draft(&reader.draft, path);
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
