/* request_log.c - logs of requests: the public traces, the results of vLLM's benchmark, or any
 * table with a time and two lengths. */
#include "run/serving/requests.h"

#include "base/interruption.h"
#include "base/seconds.h"
#include "run/serving/block_hashes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ARRIVAL,
    INPUT,
    OUTPUT,
    TIME,
    IN_SECONDS,
    BLOCK_HASHES
};

static const struct log_format request_format = {{
    [ARRIVAL] = {"arrival", "arrival@|arrival_time@|arrived_at@|arrival_times|timestamp@|"
                            "timestamps|start_time@|start_times|"
                            "submit_time@|created_at|created|datetime|date"},
    [INPUT] =
        {"input",
         "input_tokens|input_length|input_len|input_lens|input_toks|ContextTokens|Request tokens|"
         "num_prefill_tokens|num_input_tokens|num_prompt_tokens|prompt_tokens|prompt_len|prompt_"
         "length|isl"},
    [OUTPUT] = {"output", "output_tokens|output_length|output_len|output_lens|output_toks|"
                          "GeneratedTokens|Response tokens|"
                          "num_decode_tokens|num_output_tokens|completion_tokens|osl"},
    /* The arrival only where nothing else is, since it is as often a latency or a time of day. */
    [TIME] = {NULL, "time@"},
    /* Marks of the formats that count seconds: Bailian's, BurstGPT's, Vidur's and vLLM's. */
    [IN_SECONDS] = {NULL, "chat_id|Request tokens|arrived_at|start_times"},
    [BLOCK_HASHES] = {"hashes", "hash_ids|block_hashes"},
}};

/* Assumed: few logs have under one request in 100 s, or over one in 5 ms. */
static const double LONGEST_MEAN_GAP_S = 100, SHORTEST_MEAN_GAP_MS = 5;

/* Times are seconds, but Mooncake's are whole milliseconds, and others borrow its columns' names.
 */
static const char *guess_unit(const struct timed_log *log, struct bare_times times) {
    const char **names = log->table.names;
    bool is_sparse = times.mean_gap >= LONGEST_MEAN_GAP_S;
    if (!same_name(names[log->columns[ARRIVAL]], "timestamp") ||
        !same_name(names[log->columns[INPUT]], "input_length"))
        return is_sparse ? NULL : "s";
    if (times.are_whole)
        return is_sparse || log->columns[BLOCK_HASHES] != NO_COLUMN ? "ms" : NULL;
    return times.mean_gap < SHORTEST_MEAN_GAP_MS ? "s" : NULL;
}

/* Settle what a column called `time` is, by the dates beside it. */
static bool find_arrival(struct timed_log *log, struct error *err) {
    struct table *table = &log->table;
    int *arrival = &log->columns[ARRIVAL], time = log->columns[TIME], dates = *arrival;
    if (log->given[ARRIVAL] || time == NO_COLUMN || !table->row_count)
        return timed_log_require(log, ARRIVAL, err);
    for (int column = 0; dates == NO_COLUMN && column < (int)table->column_count; column++)
        if (table_holds_dates(table, column))
            dates = column;
    bool is_day = table_holds_dates(table, dates) && !strchr(table_cell(table, 0, dates), ':');
    if (*arrival != NO_COLUMN && !is_day)
        return true;
    *arrival = time;
    if (dates == NO_COLUMN || table_holds_dates(table, time))
        return true;
    if (!is_day || !strchr(table_cell(table, 0, time), ':'))
        return FAIL_INPUT(err,
                          "%s: the arrival could be %s or %s; choose by --log-column arrival=NAME",
                          table->file, table->names[dates], table->names[time]);
    table_join_columns(table, *arrival = dates, time);
    return true;
}

static bool read_request(const struct timed_log *log, size_t row, double arrival_s,
                         struct request_list *list, struct block_hashes *hashes,
                         struct error *err) {
    const struct table *table = &log->table;
    double input_tokens, output_tokens;
    if (isnan(arrival_s))
        return FAIL_IN_CELL(table, row, log->columns[ARRIVAL], err,
                            "no time; give one or remove the row");
    if (!table_quantity(table, row, log->columns[INPUT], UNIT_COUNT, &input_tokens, err) ||
        !table_quantity(table, row, log->columns[OUTPUT], UNIT_COUNT, &output_tokens, err))
        return false;
    if (list->count == MAX_REQUESTS)
        return FAIL_INPUT(err, "%s: more than %s requests; take a shorter period", table->file,
                          format_count(MAX_REQUESTS).text);
    /* Any longer is as surely too long to serve. */
    struct request request = {.arrival_s = arrival_s,
                              .input_tokens = (uint32_t)fmin(input_tokens, MAX_REQUEST_TOKENS),
                              .output_tokens = (uint32_t)fmin(output_tokens, MAX_REQUEST_TOKENS)};
    if (input_tokens == 0 || output_tokens == 0) {
        list->empty++;
        return true;
    }
    LIST_ADD(*list, request);
    return block_hashes_read(hashes, row, request.input_tokens, err);
}

static bool read_requests(struct timed_log *log, struct request_list *list,
                          struct block_hashes *hashes, struct error *err) {
    if (log->columns[ARRIVAL] == NO_COLUMN && table_column(&log->table, "input_lens") != NO_COLUMN)
        return FAIL_INPUT(
            err,
            "%s has lengths but no start_times, which newer versions of `vllm bench serve "
            "--save-detailed` write; or give --rate, --input-len and --output-len",
            log->table.file);
    if (!find_arrival(log, err) || !timed_log_require(log, INPUT, err) ||
        !timed_log_require(log, OUTPUT, err))
        return false;
    const double *times_s = timed_log_times(
        log, ARRIVAL, log->columns[IN_SECONDS] != NO_COLUMN ? "s" : NULL, guess_unit, err);
    for (size_t row = 0; times_s && row < log->table.row_count; row++)
        if (!interruption_check_at(row, err) ||
            !read_request(log, row, times_s[row], list, hashes, err))
            return false;
    list->legend = timed_log_legend(log);
    return times_s && block_hashes_share(hashes, list, err);
}

/* A spreadsheet saves dates as it shows them, which is often without their seconds. */
static bool are_whole_minutes(const struct request_list *list) {
    for (size_t i = 0; i < list->count; i++)
        if (fmod(list->at[i].arrival_s, SECONDS_PER_MINUTE) != 0)
            return false;
    return (double)list->count > requests_span_s(list) / SECONDS_PER_MINUTE + 1;
}

/* Ties go by length, so that the order of the rows never matters. */
static int by_arrival(const void *left, const void *right) {
    const struct request *a = left, *b = right;
    if (a->arrival_s != b->arrival_s)
        return a->arrival_s < b->arrival_s ? -1 : 1;
    if (a->input_tokens != b->input_tokens)
        return a->input_tokens < b->input_tokens ? -1 : 1;
    if (a->output_tokens != b->output_tokens)
        return a->output_tokens < b->output_tokens ? -1 : 1;
    return (a->prefix > b->prefix) - (a->prefix < b->prefix);
}

bool requests_read(struct request_list *list, const char *path, const struct log_hints *hints,
                   struct hash_hints hash_hints, struct warnings *warnings, struct error *err) {
    struct timed_log log;
    if (!timed_log_open(&log, path, &request_format, hints, err))
        return false;
    struct block_hashes hashes = {&log.table,
                                  hash_hints.ignored ? NO_COLUMN : log.columns[BLOCK_HASHES],
                                  hash_hints.block_tokens};
    bool ok = read_requests(&log, list, &hashes, err);
    block_hashes_free(&hashes);
    table_free(&log.table);
    if (!ok)
        return false;
    if (!list->count)
        return FAIL_INPUT(err, "%s: there is no request with both input and output tokens", path);
    qsort(list->at, list->count, sizeof *list->at, by_arrival);
    for (size_t i = list->count; i-- > 0;)
        list->at[i].arrival_s -= list->at[0].arrival_s;
    if (list->empty)
        warnings_add(warnings,
                     "%s: %s requests have no input or no output, and are left out as failed", path,
                     format_count(list->empty).text);
    if (same_text(log.units[ARRIVAL], "dates") && are_whole_minutes(list))
        warnings_add(warnings,
                     "%s: the dates have no seconds, so each minute's requests arrive at once and "
                     "wait too long; save the column as 2024-03-05 14:07:09.25",
                     path);
    return true;
}
