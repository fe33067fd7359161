/* job_log.c - job logs: `sacct`, the Standard Workload Format, the public Philly, Acme and Alibaba
 * traces, or any table with a column for each of arrival, chips and run time. */
#include "run/fleet/jobs.h"

#include "run/fleet/slurm_fields.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ARRIVAL,
    CHIPS,
    WORKERS, /* each of which has the chips */
    START,
    END,
    DURATION,
    ID,
    NAME,
    OWNER, /* which sacct leaves empty for a job's steps */
    SWF_REQUESTED,
    SWF_STATUS
};

enum {
    SWF_FIELDS = 18,
    PAI_TASK_FIELDS = 10,
    PERCENT = 100
};

/* The Standard Workload Format and Alibaba's pai_task_table have no header. */
static const char *header_of(const char *row) {
    size_t length = strcspn(row, "\n"), words = 0, commas = 0;
    const char *status = "";
    for (size_t i = 0; i < length; i++) {
        words += !isspace((unsigned char)row[i]) && (!i || isspace((unsigned char)row[i - 1]));
        if (row[i] == ',' && ++commas == 3)
            status = row + i + 1;
    }
    if (words == SWF_FIELDS && strspn(row, DIGITS "-. \t") == length)
        return "job submit_s wait_s run_time_s processors cpu_s memory requested_processors "
               "limit_s "
               "requested_memory swf_status user_id group_id program queue partition_id preceding "
               "think_s";
    if (commas + 1 == PAI_TASK_FIELDS &&
        has_word("Terminated Running Failed Waiting",
                 short_printf("%.*s", (int)strcspn(status, ","), status).text))
        return "job_name,task_name,inst_num,status,start_s,end_s,plan_cpu,plan_mem,plan_gpu,gpu_"
               "type";
    return NULL;
}

static const struct log_format job_format = {
    {
        [ARRIVAL] = {"arrival", "submit_time@|submit@|submission_time@|submitted_time@|time_submit|"
                                "arrival@|arrival_time@|creation_time@"},
        [CHIPS] = {"chips", "chips|num_chips|gpus|num_gpu|num_gpus|gpu_num|gpu_count|n_gpus|gpu_"
                            "request|plan_gpu|AllocTRES|ReqTRES|processors"},
        [WORKERS] = {"workers", "worker_num|inst_num"},
        [START] = {"start", "start_time@|start@|time_start|scheduled_time@"},
        [END] = {"end", "end_time@|end@|time_end|finish_time@|deletion_time@"},
        [DURATION] = {"duration", "ElapsedRaw|Elapsed@|duration@|run_time@"},
        [ID] = {NULL, "JobIDRaw|JobID"},
        [NAME] = {NULL, "JobName*"},
        [OWNER] = {NULL, "Partition|User"},
        [SWF_REQUESTED] = {NULL, "requested_processors"},
        [SWF_STATUS] = {NULL, "swf_status"},
    },
    header_of};

struct job_log {
    struct timed_log events;
    const double *times_s[END + 1]; /* of the roles that are times */
    double last_s;                  /* the latest of them all */
    double duration_unit_s;
    size_t without_end;
    bool has_tres, in_percent, has_billing;
};

static bool is_called(const struct timed_log *events, int role, const char *name) {
    return events->columns[role] != NO_COLUMN &&
           same_name(events->table.names[events->columns[role]], name);
}

/* Drop the columns that others make needless, so that the legend has only those that count. */
static bool choose_columns(struct job_log *log, struct error *err) {
    struct timed_log *events = &log->events;
    int *columns = events->columns;
    log->has_tres = is_called(events, CHIPS, "AllocTRES") || is_called(events, CHIPS, "ReqTRES");
    log->in_percent = is_called(events, CHIPS, "plan_gpu");
    /* Other columns of chips hold the whole job's. */
    if (!events->given[WORKERS] && !log->in_percent && !is_called(events, CHIPS, "gpu_request"))
        columns[WORKERS] = NO_COLUMN;
    if (columns[ARRIVAL] == NO_COLUMN)
        columns[ARRIVAL] = columns[START];
    /* Start and end come before `duration`, which in some published traces includes the wait. */
    bool has_elapsed =
        events->given[DURATION] ||
        (!events->given[START] && !events->given[END] &&
         (is_called(events, DURATION, "ElapsedRaw") || is_called(events, DURATION, "Elapsed")));
    if (!has_elapsed && columns[START] != NO_COLUMN && columns[END] != NO_COLUMN)
        columns[DURATION] = NO_COLUMN;
    else
        columns[START] = columns[END] = NO_COLUMN;
    if (timed_log_require(events, CHIPS, err) && timed_log_require(events, ARRIVAL, err) &&
        (columns[END] != NO_COLUMN || timed_log_require(events, DURATION, err)))
        return true;
    if (log->has_tres || columns[ID] != NO_COLUMN)
        error_append(err, ". From Slurm, use " SACCT_RECIPE);
    return false;
}

static bool read_times(struct job_log *log, struct error *err) {
    struct timed_log *events = &log->events;
    static const int roles[] = {ARRIVAL, START, END};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        /* Where the arrivals are plainly seconds, so are the others. */
        const char *unit = same_text(events->units[ARRIVAL], "s") ? "s" : NULL;
        if (!(log->times_s[roles[i]] = timed_log_times(events, roles[i], unit, NULL, err)))
            return false;
        for (size_t row = 0; row < events->table.row_count; row++)
            log->last_s = fmax(log->last_s, log->times_s[roles[i]][row]);
    }
    if (events->columns[DURATION] == NO_COLUMN)
        return true;
    const struct time_unit *unit =
        time_unit_of_column(events->table.names[events->columns[DURATION]]);
    /* Days are how a spreadsheet counts dates, and say nothing of the other columns. */
    if (!unit && events->given_unit != time_unit_named("d") &&
        !is_called(events, DURATION, "ElapsedRaw"))
        unit = events->given_unit;
    log->duration_unit_s = unit ? unit->seconds : 1;
    events->units[DURATION] = unit ? unit->name : "s";
    return true;
}

/* SWF writes -1 for what is unknown. */
static bool is_unknown(const struct timed_log *events, size_t row, int role) {
    return events->columns[SWF_STATUS] != NO_COLUMN &&
           same_text(timed_log_cell(events, row, role), "-1");
}

static bool read_chips(const struct job_log *log, size_t row, double *chips, struct error *err) {
    const struct timed_log *events = &log->events;
    const struct table *table = &events->table;
    int role = is_unknown(events, row, CHIPS) ? SWF_REQUESTED : CHIPS,
        column = events->columns[role];
    const char *cell = table_cell(table, row, column);
    double workers = 1;
    *chips = 0;
    if (is_unknown(events, row, role) || (log->in_percent && !*cell))
        return true;
    if (log->has_tres && !slurm_parse_gpus(cell, chips, err)) {
        table_locate(table, row, column, err);
        return false;
    }
    /* As a count first, so that "1,024" is one. */
    if (!log->has_tres && !table_quantity(table, row, column, UNIT_COUNT, chips, err) &&
        !table_quantity(table, row, column, UNIT_NUMBER, chips, err))
        return false;
    if (events->columns[WORKERS] != NO_COLUMN &&
        !table_quantity(table, row, events->columns[WORKERS], UNIT_COUNT, &workers, err))
        return false;
    double total = *chips * workers / (log->in_percent ? PERCENT : 1);
    if (total > UINT32_MAX)
        return FAIL_IN_CELL(table, row, column, err, "%g chips are more than any system has",
                            total);
    *chips = ceil(total * (1 - 1e-12)); /* 100 shares of 0.07 are 7, whatever the last bit says */
    return true;
}

static bool read_work(struct job_log *log, size_t row, double *work_s, struct error *err) {
    const struct timed_log *events = &log->events;
    const struct table *table = &events->table;
    int column = events->columns[DURATION];
    const char *cell = table_cell(table, row, column);
    if (column == NO_COLUMN) {
        /* So sacct ends a job that still runs. An empty cell may as well be a lost record. */
        bool is_running = same_text(timed_log_cell(events, row, END), "Unknown");
        double start_s = log->times_s[START][row];
        double span_s = (is_running ? log->last_s : log->times_s[END][row]) - start_s;
        log->without_end += isnan(span_s) && !isnan(start_s);
        *work_s = isnan(span_s) ? 0 : span_s;
        return *work_s >= 0 ||
               FAIL_IN_CELL(table, row, events->columns[END], err,
                            "the job ends before it starts; mend or remove the row");
    }
    if (is_unknown(events, row, DURATION))
        return true;
    if (strchr(cell, ':'))
        return slurm_parse_elapsed(cell, work_s, err) ||
               (table_locate(table, row, column, err), false);
    bool has_unit = *cell && isalpha((unsigned char)cell[strlen(cell) - 1]);
    bool ok =
        table_quantity(table, row, column, has_unit ? UNIT_SECONDS : UNIT_NUMBER, work_s, err);
    *work_s *= has_unit ? 1 : log->duration_unit_s;
    return ok;
}

/* sacct's aligned columns end a cell that is too long with a plus. */
static bool has_whole_id(const struct timed_log *events, size_t row) {
    return events->columns[ID] != NO_COLUMN && !ends_with(timed_log_cell(events, row, ID), "+");
}

/* sacct lists a job's steps, as 7.batch or 7.0, beside the job itself, and SWF the parts of a job
 * that was swapped out. */
static bool is_part_of_a_job(const struct job_log *log, size_t row) {
    const struct timed_log *events = &log->events;
    bool is_sacct = log->has_tres || is_called(events, DURATION, "ElapsedRaw") ||
                    (events->columns[ID] != NO_COLUMN &&
                     same_text(events->table.names[events->columns[ID]], "JobID"));
    if (!is_sacct)
        return has_word("2 3 4", timed_log_cell(events, row, SWF_STATUS));
    return strchr(timed_log_cell(events, row, ID), '.') ||
           (!has_whole_id(events, row) && events->columns[OWNER] != NO_COLUMN &&
            !*timed_log_cell(events, row, OWNER));
}

/* Steps have names of their own, and most are not billed. */
static bool may_be_a_step(const struct job_log *log, size_t row) {
    const struct timed_log *events = &log->events;
    if (!log->has_tres || has_whole_id(events, row) || events->columns[OWNER] != NO_COLUMN)
        return false;
    return events->columns[ID] != NO_COLUMN ||
           has_word("batch extern", timed_log_cell(events, row, NAME)) ||
           (log->has_billing && !strstr(timed_log_cell(events, row, CHIPS), "billing="));
}

static bool read_job(struct job_log *log, size_t row, struct job_list *list, struct error *err) {
    const struct table *table = &log->events.table;
    struct fleet_job job = {.submit_s = log->times_s[ARRIVAL][row], .line = table_line(table, row)};
    double chips = 0;
    log->has_billing |= strstr(timed_log_cell(&log->events, row, CHIPS), "billing=") != NULL;
    if (!read_work(log, row, &job.work_s, err) ||
        (job.work_s > 0 && !read_chips(log, row, &chips, err)))
        return false;
    if (!(job.work_s > 0) || chips == 0) {
        ++*(job.work_s > 0 ? &list->without_chips : &list->never_ran);
        return true;
    }
    if (may_be_a_step(log, row))
        return FAIL_IN_CELL(table, row, NO_COLUMN, err,
                            "this could be a job or one of its steps, which only the whole JobID "
                            "tells; use " SACCT_RECIPE);
    if (isnan(job.submit_s))
        return FAIL_IN_CELL(table, row, log->events.columns[ARRIVAL], err,
                            "the job has no time of arrival; give one or remove the row");
    if (!isfinite(job.submit_s + job.work_s))
        return FAIL_IN_CELL(table, row, NO_COLUMN, err, "the job's times are too large");
    if (list->count == MAX_JOBS)
        return FAIL_IN_CELL(table, row, NO_COLUMN, err, "more than %s jobs; take a shorter period",
                            format_count(MAX_JOBS).text);
    job.chips = (uint32_t)chips;
    LIST_ADD(*list, job);
    return true;
}

static int by_arrival(const void *left, const void *right) {
    const struct fleet_job *a = left, *b = right;
    if (a->submit_s != b->submit_s)
        return a->submit_s < b->submit_s ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

bool jobs_read(const char *path, const struct log_hints *hints, struct job_list *list,
               struct warnings *warnings, struct error *err) {
    struct job_log log = {0};
    const int *columns = log.events.columns;
    if (!timed_log_open(&log.events, path, &job_format, hints, err))
        return false;
    bool ok = choose_columns(&log, err) && read_times(&log, err);
    for (size_t row = 0; ok && row < log.events.table.row_count; row++)
        ok = is_part_of_a_job(&log, row) || read_job(&log, row, list, err);
    list->legend = timed_log_legend(&log.events);
    table_free(&log.events.table);
    if (!ok)
        return false;
    if (!list->count)
        return FAIL_INPUT(err, "%s: no job ran on any chip (%zu never ran, %zu had no GPU)", path,
                          list->never_ran, list->without_chips);
    if (log.without_end)
        warnings_add(warnings, "%s: jobs with a start but no end (%s) are left out as never run",
                     path, format_count(log.without_end).text);
    if (log.has_tres && !log.has_billing && columns[ID] == NO_COLUMN &&
        columns[NAME] == NO_COLUMN && columns[OWNER] == NO_COLUMN)
        warnings_add(warnings,
                     "%s has no JobID, so every row is taken as a job; if sacct ran without -X, "
                     "some are steps",
                     path);
    qsort(list->at, list->count, sizeof *list->at, by_arrival);
    for (size_t i = list->count; i-- > 0;)
        list->at[i].submit_s -= list->at[0].submit_s;
    return true;
}
