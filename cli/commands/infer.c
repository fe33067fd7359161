/* infer.c - the text of `infer`: the deployment, what it served, and the waits. */
#include "base/json.h"
#include "cli/text/print.h"

#include <math.h>
#include <stdio.h>

static const double ERROR_GRAIN = 0.001; /* a step's error is rounded up to this */

static bool is_of_queries(const struct result *result) {
    return result_has(result, "queries_per_s");
}

static struct short_text figure(const struct result *result, const char *key, enum unit unit) {
    return format_quantity(result_number(result, key), unit);
}

static void print_deployment(const struct result *result) {
    double replicas = result_number(result, "layout.replicas");
    print_line("layout", "%s replica%s of %s", figure(result, "layout.replicas", UNIT_COUNT).text,
               replicas == 1 ? "" : "s", result_text(result, "layout_options"));
    if (*result_text(result, "placement"))
        print_fields(result, "placement");
    print_line("batching", "%s", member_text(result->notes, "batching"));
    print_line("load", "%s", member_text(result->notes, "load"));
}

static void print_verdict(const struct result *result) {
    print_line("capacity", "%s requests/s%s", figure(result, "capacity_per_s", UNIT_NUMBER).text,
               result_flag(result, "overloaded") ? ": overloaded, so the queue keeps growing" : "");
    print_fields(result, "meets_targets max_rate_per_s");
}

static void print_waits(const struct result *result) {
    static const struct {
        const char *key, *label;
        bool of_tokens;
    } waits[] = {
        {"ttft", "time to first token", true},
        {"tpot", "time per output token", true},
        {"latency", "whole request", false},
        {"queue", "in the queue", false},
    };
    static const char *const endings[] = {"s", "p50_s", "p99_s"};
    struct text_grid grid = {0};
    grid_column(&grid, "wait", ALIGN_LEFT);
    grid_column(&grid, "mean", ALIGN_RIGHT);
    grid_column(&grid, "median", ALIGN_RIGHT);
    grid_column(&grid, "p99", ALIGN_RIGHT);
    for (size_t row = 0; row < COUNT_OF(waits); row++) {
        if (waits[row].of_tokens && is_of_queries(result))
            continue;
        grid_cell(&grid, "%s", waits[row].label);
        for (size_t i = 0; i < COUNT_OF(endings); i++)
            grid_field(&grid, result, short_printf("%s_%s", waits[row].key, endings[i]).text);
    }
    putchar('\n');
    grid_print(&grid);
    putchar('\n');
}

static void print_use(const struct result *result) {
    print_line("chips in use", "%s of the time; computing %s",
               figure(result, "utilization", UNIT_FRACTION).text,
               figure(result, "busy", UNIT_FRACTION).text);
    print_fields(result, "mean_batch peak_running weights_bytes");
    if (!is_of_queries(result))
        print_line("cache a chip", "%s; %s in use, %s at the peak",
                   figure(result, "cache_capacity_bytes", UNIT_BYTES).text,
                   figure(result, "cache_use", UNIT_FRACTION).text,
                   figure(result, "cache_use_peak", UNIT_FRACTION).text);
    print_line(
        "typical step", "%s for %s %s; the estimate for it is within %s",
        figure(result, "step_s", UNIT_SECONDS).text, figure(result, "step_tokens", UNIT_COUNT).text,
        is_of_queries(result) ? "samples" : "tokens",
        format_percent(ceil(result_number(result, "step_error") / ERROR_GRAIN) * ERROR_GRAIN).text);
}

void print_infer(const struct view *view) {
    const struct result *result = view->results[0];
    print_heading("Serving %s in %s on %s", result_text(result, "model"),
                  result_text(result, "dtype"), system_title(result).text);
    print_deployment(result);
    print_fields(result, "log_columns");
    print_line("served", "%s requests in %s", figure(result, "requests", UNIT_COUNT).text,
               figure(result, "time_s", UNIT_SECONDS).text);
    if (result_number(result, "requests_too_long") > 0 ||
        result_number(result, "requests_empty") > 0)
        print_fields(result, "requests_too_long requests_empty");
    print_fields(result, is_of_queries(result) ? "queries_per_s samples_per_s"
                                               : "requests_per_s output_tokens_per_s");
    print_verdict(result);
    print_waits(result);
    print_use(result);
    print_bill(result);
    print_footer(view);
}
