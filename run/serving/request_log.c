/* request_log.c - logs of requests: the Azure, BurstGPT, Mooncake and Vidur traces, or any table
 * or JSON lines with a time and two lengths. */
#include "run/serving/requests.h"

#include "base/dates.h"
#include "base/integers.h"
#include "base/seconds.h"
#include "base/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SECOND_NAMES "arrival_s|timestamp_s|time_s|arrived_at"
#define MILLISECOND_NAMES "arrival_ms|timestamp_ms|time_ms"
#define TIME_NAMES                                                                                 \
    SECOND_NAMES "|" MILLISECOND_NAMES "|timestamp|arrival|arrival_time|datetime|date|time"
#define INPUT_NAMES                                                                                \
    "input_tokens|input_length|input_len|ContextTokens|Request tokens|num_prefill_tokens|"         \
    "prompt_tokens|prompt_len"
#define OUTPUT_NAMES                                                                               \
    "output_tokens|output_length|output_len|GeneratedTokens|Response tokens|num_decode_tokens|"    \
    "completion_tokens"

static const double SECONDS_PER_MS = 1e-3;

/* Seconds since 1970, in 1973. No log starts that long after its own zero. */
static const double LEAST_EPOCH_S = 1e8;

/* Spreadsheets count days since 1900: these are the years 1982 to 2064. */
static const double FIRST_SPREADSHEET_DAY = 30000, LAST_SPREADSHEET_DAY = 60000;
static const double MOST_SPREADSHEET_DAYS = 1; /* times that span more are taken as seconds */

static bool is_among(const char *name, const char *names) {
    struct arena arena = {0};
    size_t count, i = 0;
    const char **known = arena_split(&arena, names, "|", &count);
    while (i < count && !same_name(name, known[i]))
        i++;
    arena_free(&arena);
    return i < count;
}

/* Mooncake's `timestamp` is in milliseconds and BurstGPT's in seconds; the name of the input's
 * column tells them apart. */
static double seconds_per_unit(const char *time_name, const char *input_name, double first) {
    bool mooncake = same_name(time_name, "timestamp") && same_name(input_name, "input_length") &&
                    first < LEAST_EPOCH_S;
    double unit_s = mooncake || is_among(time_name, MILLISECOND_NAMES) ? SECONDS_PER_MS : 1;
    return unit_s * epoch_unit_s(first * unit_s);
}

/* Dates are kept as seconds from the first one read, which loses no digits. */
static double seconds_between(int64_t from_ns, int64_t to_ns) {
    int64_t whole_s = to_ns / NANOSECONDS_PER_S - from_ns / NANOSECONDS_PER_S;
    int64_t rest_ns = to_ns % NANOSECONDS_PER_S - from_ns % NANOSECONDS_PER_S;
    return (double)whole_s + (double)rest_ns / NANOSECONDS_PER_S;
}

static bool add_request(struct request_list *list, double arrival_s, double input_tokens,
                        double output_tokens, struct error *err) {
    if (input_tokens == 0 || output_tokens == 0) {
        list->empty++;
        return true;
    }
    if (list->count == MAX_REQUESTS)
        return FAIL_INPUT(err, "more than %s requests; take a shorter period",
                          format_count(MAX_REQUESTS).text);
    /* Any longer is as surely too long to serve. */
    struct request request = {.arrival_s = arrival_s,
                              .input_tokens = (uint32_t)fmin(input_tokens, MAX_REQUEST_TOKENS),
                              .output_tokens = (uint32_t)fmin(output_tokens, MAX_REQUEST_TOKENS)};
    LIST_ADD(*list, request);
    return true;
}

struct log_table {
    struct table table;
    int time, input, output;
    double *times_s; /* by row */
};

static bool read_dates(struct log_table *log, struct error *err) {
    const struct table *table = &log->table;
    int64_t *dates_ns = allocate(table->row_count, sizeof *dates_ns), earliest_ns = INT64_MAX;
    bool ok = table_dates(table, log->time, dates_ns, err);
    for (size_t row = 0; ok && row < table->row_count; row++) {
        ok = dates_ns[row] != NO_DATE ||
             FAIL_IN_CELL(table, row, log->time, err, "no time; give one or remove the row");
        earliest_ns = min_i64(earliest_ns, dates_ns[row]);
    }
    for (size_t row = 0; ok && row < table->row_count; row++)
        log->times_s[row] = seconds_between(earliest_ns, dates_ns[row]);
    free(dates_ns);
    return ok;
}

static bool check_not_days(const struct log_table *log, double first, double last,
                           struct error *err) {
    const struct table *table = &log->table;
    if (first < FIRST_SPREADSHEET_DAY || last > LAST_SPREADSHEET_DAY || first == floor(first) ||
        last - first > MOST_SPREADSHEET_DAYS || is_among(table->names[log->time], SECOND_NAMES))
        return true;
    return FAIL_IN_CELL(table, 0, log->time, err,
                        "these could be seconds or a spreadsheet's count of days; save the column "
                        "as dates, or name it arrival_s");
}

static bool read_numbers(struct log_table *log, struct error *err) {
    const struct table *table = &log->table;
    double first = INFINITY, last = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        const char *cell = table_cell(table, row, log->time);
        if (strchr(cell, ':'))
            return FAIL_IN_CELL(table, row, log->time, err,
                                "'%.100s' is no whole date with a time; save the column as "
                                "2024-03-05 14:07:09.25, or as seconds",
                                cell);
        if (!table_quantity(table, row, log->time, UNIT_NUMBER, &log->times_s[row], err))
            return false;
        first = fmin(first, log->times_s[row]);
        last = fmax(last, log->times_s[row]);
    }
    double unit_s = seconds_per_unit(table->names[log->time], table->names[log->input], first);
    for (size_t row = 0; row < table->row_count; row++)
        log->times_s[row] = (log->times_s[row] - first) * unit_s;
    return check_not_days(log, first, last, err);
}

/* A spreadsheet saves dates as it shows them, which is often without their seconds. */
static bool are_whole_minutes(const struct log_table *log) {
    double last_s = 0;
    for (size_t row = 0; row < log->table.row_count; row++) {
        if (fmod(log->times_s[row], SECONDS_PER_MINUTE) != 0)
            return false;
        last_s = fmax(last_s, log->times_s[row]);
    }
    return (double)log->table.row_count > last_s / SECONDS_PER_MINUTE + 1;
}

/* Beside a column `date`, one called `time` holds either the time of day or the whole moment. */
static void join_date_and_time(struct log_table *log) {
    struct table *table = &log->table;
    int clock = table_column(table, "time");
    if (log->time != table_column(table, "date") || clock == NO_COLUMN)
        return;
    if (table->row_count && strchr(table_cell(table, 0, clock), ':') &&
        !table_holds_dates(table, clock))
        table_join_columns(table, log->time, clock);
    else
        log->time = clock;
}

static bool read_times(struct log_table *log, struct request_list *list, struct error *err) {
    const struct table *table = &log->table;
    join_date_and_time(log);
    if (!table_holds_dates(table, log->time))
        return !table->row_count || read_numbers(log, err);
    if (!read_dates(log, err))
        return false;
    list->lacks_seconds = are_whole_minutes(log);
    return true;
}

static bool read_rows(struct log_table *log, struct request_list *list, struct error *err) {
    const struct table *table = &log->table;
    if (!table_require(table, TIME_NAMES, &log->time, err) ||
        !table_require(table, INPUT_NAMES, &log->input, err) ||
        !table_require(table, OUTPUT_NAMES, &log->output, err) || !read_times(log, list, err))
        return false;
    for (size_t row = 0; row < table->row_count; row++) {
        double input_tokens, output_tokens;
        if (!table_quantity(table, row, log->input, UNIT_COUNT, &input_tokens, err) ||
            !table_quantity(table, row, log->output, UNIT_COUNT, &output_tokens, err))
            return false;
        if (!add_request(list, log->times_s[row], input_tokens, output_tokens, err))
            return FAIL_WITHIN(err, "%s", table->file);
    }
    return true;
}

static bool read_table(const char *path, struct request_list *list, struct error *err) {
    struct log_table log = {0};
    if (!table_load(&log.table, path, TIME_NAMES "|" INPUT_NAMES "|" OUTPUT_NAMES, err))
        return false;
    log.times_s = allocate(log.table.row_count, sizeof *log.times_s);
    bool ok = read_rows(&log, list, err);
    free(log.times_s);
    table_free(&log.table);
    return ok;
}

/* Ties go by length, so that the order of the rows never matters. */
static int by_arrival(const void *left, const void *right) {
    const struct request *a = left, *b = right;
    if (a->arrival_s != b->arrival_s)
        return a->arrival_s < b->arrival_s ? -1 : 1;
    if (a->input_tokens != b->input_tokens)
        return a->input_tokens < b->input_tokens ? -1 : 1;
    return (a->output_tokens > b->output_tokens) - (a->output_tokens < b->output_tokens);
}

bool requests_read(struct request_list *list, const char *path, struct error *err) {
    if (!read_table(path, list, err))
        return false;
    if (!list->count)
        return FAIL_INPUT(err, "%s: there is no request with both input and output tokens", path);
    qsort(list->at, list->count, sizeof *list->at, by_arrival);
    for (size_t i = list->count; i-- > 0;)
        list->at[i].arrival_s -= list->at[0].arrival_s;
    return true;
}
