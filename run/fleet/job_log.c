/* job_log.c - job logs: `sacct -P`, the public Philly, Acme and Alibaba traces, or any table
 * with a column for each of arrival, chips and run time. */
#include "run/fleet/jobs.h"

#include "base/dates.h"
#include "base/table/table.h"
#include "run/fleet/slurm_fields.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define START_NAMES "start_time|start|start_s|scheduled_time"
#define END_NAMES "end_time|end|end_s|deletion_time"
#define SUBMIT_NAMES "submit_time|submit|submit_s|arrival|arrival_time|arrival_s|creation_time"
#define CHIPS_NAMES "chips|num_chips|gpus|num_gpu|num_gpus|gpu_num"
#define RESOURCES_NAMES "AllocTRES|ReqTRES"
#define ELAPSED_NAMES "ElapsedRaw|Elapsed"
#define DURATION_NAMES "duration|duration_s|run_time|run_time_s"

static const char KNOWN_NAMES[] =
    SUBMIT_NAMES "|" START_NAMES "|" END_NAMES "|" CHIPS_NAMES "|" RESOURCES_NAMES "|" ELAPSED_NAMES
                 "|" DURATION_NAMES "|JobID|JobName*";

/* The years 2000 and 2100, as a spreadsheet counts days. */
static const double FIRST_SERIAL_DAY = 36526, LAST_SERIAL_DAY = 73051;

/* A column of moments, as dates or as seconds from some origin. */
struct moments {
    int column;
    int64_t *dates_ns; /* NULL for seconds */
};

struct job_log {
    struct table table;
    struct moments submit, start, end;
    int id, chips, resources, elapsed, duration;
};

static bool read_seconds(const struct table *table, size_t row, int column, double *seconds,
                         struct error *err) {
    const char *cell = table_cell(table, row, column);
    if (!strchr(cell, ':')) {
        bool has_unit = *cell && isalpha((unsigned char)cell[strlen(cell) - 1]);
        return table_quantity(table, row, column, has_unit ? UNIT_SECONDS : UNIT_NUMBER, seconds,
                              err);
    }
    if (slurm_parse_elapsed(cell, seconds, err))
        return true;
    table_locate(table, row, column, err);
    return false;
}

static bool find_moments(const struct table *table, const char *names, struct moments *moments,
                         struct error *err) {
    moments->column = table_column(table, names);
    if (!table_holds_dates(table, moments->column))
        return true;
    moments->dates_ns = allocate(table->row_count, sizeof *moments->dates_ns);
    return table_dates(table, moments->column, moments->dates_ns, err);
}

/* NAN where the cell is blank. */
static bool read_moment(const struct job_log *log, const struct moments *moments, size_t row,
                        double *time_s, struct error *err) {
    *time_s = NAN;
    if (table_is_blank(table_cell(&log->table, row, moments->column)))
        return true;
    if (moments->dates_ns) {
        int64_t time_ns = moments->dates_ns[row], whole_s = time_ns / NANOSECONDS_PER_S;
        *time_s = (double)whole_s + (double)(time_ns % NANOSECONDS_PER_S) / NANOSECONDS_PER_S;
        return true;
    }
    if (!read_seconds(&log->table, row, moments->column, time_s, err))
        return false;
    *time_s *= epoch_unit_s(*time_s);
    return true;
}

static bool has_span(const struct job_log *log) {
    return log->start.column != NO_COLUMN && log->end.column != NO_COLUMN;
}

static bool find_columns(struct job_log *log, struct error *err) {
    const struct table *table = &log->table;
    log->id = table_column(table, "JobID|JobIDRaw");
    log->chips = table_column(table, CHIPS_NAMES);
    log->resources = table_column(table, RESOURCES_NAMES);
    log->elapsed = table_column(table, ELAPSED_NAMES);
    log->duration = table_column(table, DURATION_NAMES);
    int found;
    if (!table_require(table, CHIPS_NAMES "|" RESOURCES_NAMES, &found, err) ||
        !table_require(table, SUBMIT_NAMES "|" START_NAMES, &found, err))
        return false;
    if (!find_moments(table, SUBMIT_NAMES "|" START_NAMES, &log->submit, err) ||
        !find_moments(table, START_NAMES, &log->start, err) ||
        !find_moments(table, END_NAMES, &log->end, err))
        return false;
    return has_span(log) || table_require(table, DURATION_NAMES "|" ELAPSED_NAMES, &found, err);
}

static bool read_chips(const struct job_log *log, size_t row, double *chips, struct error *err) {
    const struct table *table = &log->table;
    int column = log->chips != NO_COLUMN ? log->chips : log->resources;
    if (column == log->chips) {
        if (!table_quantity(table, row, column, UNIT_COUNT, chips, err))
            return false;
    } else if (!slurm_parse_gpus(table_cell(table, row, column), chips, err)) {
        table_locate(table, row, column, err);
        return false;
    }
    return *chips <= UINT32_MAX ||
           FAIL_IN_CELL(table, row, column, err, "%g chips are more than any system has", *chips);
}

/* Start and end come before `duration`, which in some published traces includes the wait. */
static bool read_work(const struct job_log *log, size_t row, double *work_s, struct error *err) {
    if (log->elapsed != NO_COLUMN)
        return read_seconds(&log->table, row, log->elapsed, work_s, err);
    if (!has_span(log))
        return read_seconds(&log->table, row, log->duration, work_s, err);
    double start_s, end_s;
    if (!read_moment(log, &log->start, row, &start_s, err) ||
        !read_moment(log, &log->end, row, &end_s, err))
        return false;
    if (end_s < start_s)
        return FAIL_IN_CELL(&log->table, row, log->end.column, err,
                            "the job ends before it starts; mend or remove the row");
    *work_s = isnan(end_s - start_s) ? 0 : end_s - start_s;
    return true;
}

/* sacct lists a job's steps, as 7.batch or 7.0, beside the job itself. */
static bool is_job_step(const struct job_log *log, size_t row) {
    return log->resources != NO_COLUMN && strchr(table_cell(&log->table, row, log->id), '.');
}

static bool read_job(const struct job_log *log, size_t row, struct job_list *list,
                     struct error *err) {
    const struct table *table = &log->table;
    struct job job = {.line = table_line(table, row)};
    double chips;
    if (!read_chips(log, row, &chips, err) || !read_work(log, row, &job.work_s, err))
        return false;
    if (job.work_s == 0) {
        list->never_ran++;
        return true;
    }
    if (chips == 0) {
        list->without_chips++;
        return true;
    }
    if (!read_moment(log, &log->submit, row, &job.submit_s, err))
        return false;
    if (isnan(job.submit_s))
        return FAIL_IN_CELL(table, row, log->submit.column, err,
                            "the job has no time of arrival; give one or remove the row");
    if (list->count == MAX_JOBS)
        return FAIL_IN_CELL(table, row, NO_COLUMN, err, "more than %s jobs; take a shorter period",
                            format_count(MAX_JOBS).text);
    job.chips = (uint32_t)chips;
    LIST_ADD(*list, job);
    return true;
}

static int by_arrival(const void *left, const void *right) {
    const struct job *a = left, *b = right;
    if (a->submit_s != b->submit_s)
        return a->submit_s < b->submit_s ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

/* `list` is in order of arrival. */
static bool check_not_serial_days(const struct job_log *log, const struct job_list *list,
                                  struct error *err) {
    const char *name = log->table.names[log->submit.column];
    if (log->submit.dates_ns || ends_with(name, "_s") || list->at->submit_s < FIRST_SERIAL_DAY ||
        list->at[list->count - 1].submit_s > LAST_SERIAL_DAY)
        return true;
    return FAIL_INPUT(err,
                      "%s:%u: %s: %g could be seconds or a spreadsheet's day number; save the "
                      "column as dates, or call it submit_s",
                      log->table.file, list->at->line, name, list->at->submit_s);
}

static bool read_jobs(const struct job_log *log, struct job_list *list, struct error *err) {
    for (size_t row = 0; row < log->table.row_count; row++)
        if (!is_job_step(log, row) && !read_job(log, row, list, err))
            return false;
    if (!list->count)
        return FAIL_INPUT(err, "%s: no job ran on any chip (%zu never ran, %zu had no GPU)",
                          log->table.file, list->never_ran, list->without_chips);
    qsort(list->at, list->count, sizeof *list->at, by_arrival);
    if (!check_not_serial_days(log, list, err))
        return false;
    for (size_t i = list->count; i-- > 0;)
        list->at[i].submit_s -= list->at[0].submit_s;
    return true;
}

bool jobs_read(const char *path, struct job_list *list, struct error *err) {
    struct job_log log = {0};
    if (!table_load(&log.table, path, KNOWN_NAMES, err))
        return false;
    bool ok = find_columns(&log, err) && read_jobs(&log, list, err);
    free(log.submit.dates_ns);
    free(log.start.dates_ns);
    free(log.end.dates_ns);
    table_free(&log.table);
    return ok;
}
