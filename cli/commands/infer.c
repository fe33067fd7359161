/* infer.c - the text of `infer`: the deployment, what it served, and the waits. */
#include "base/json.h"
#include "cli/text/print.h"

#include <math.h>
#include <stdio.h>

static const double ERROR_GRAIN = 0.001; /* a step's error is rounded up to this */

static bool is_of_queries(const struct result *result) {
    return result_has(result, "queries_per_s");
}

static void print_deployment(const struct result *result) {
    double replicas = result_number(result, "layout.replicas");
    if (result_has(result, "prefill_layout"))
        print_line("layout", "%s prefill and %s decode replicas: %s",
                   result_figure(result, "prefill_layout.replicas").text,
                   result_figure(result, "layout.replicas").text,
                   result_text(result, "layout_options"));
    else
        print_line("layout", "%s replica%s of %s", result_figure(result, "layout.replicas").text,
                   replicas == 1 ? "" : "s", result_text(result, "layout_options"));
    if (*result_text(result, "placement"))
        print_fields(result, "placement");
    if (result_has(result, "stack"))
        print_fields(result, "stack");
    print_line("batching", "%s", member_text(result->notes, "batching"));
    if (result_has(result, "draft_tokens"))
        print_line("speculation", "%s tokens drafted and %s gained in a step",
                   result_figure(result, "draft_tokens").text,
                   result_figure(result, "accepted_tokens").text);
    print_line("load", "%s", member_text(result->notes, "load"));
}

static void print_verdict(const struct result *result) {
    print_line("capacity", "%s requests/s%s", result_figure(result, "capacity_per_s").text,
               result_flag(result, "overloaded") ? ": overloaded, so the queue keeps growing" : "");
    if (result_has(result, "binding_pool")) {
        print_line("bound by",
                   "%s; alone, prefill carries %s requests/s, decode %s and transfer %s",
                   result_text(result, "binding_pool"),
                   result_figure(result, "prefill_capacity_per_s").text,
                   result_figure(result, "decode_capacity_per_s").text,
                   result_figure(result, "transfer_capacity_per_s").text);
        print_line("KV cache transfer", "%s a request, in %s",
                   result_figure(result, "cache_transfer_bytes").text,
                   result_figure(result, "cache_transfer_s").text);
    }
    print_fields(result, "meets_targets max_rate_per_s");
}

static void add_latencies(struct text_grid *grid, const struct result *result, const char *label,
                          const char *keys) {
    grid_cell(grid, "%s", label);
    grid_fields(grid, result, keys);
}

static void print_waits(const struct result *result) {
    struct text_grid grid = {0};
    grid_columns(&grid, "wait|>mean|>median|>p99");
    if (!is_of_queries(result)) {
        add_latencies(&grid, result, "time to first token", "ttft_s ttft_p50_s ttft_p99_s");
        add_latencies(&grid, result, "time per output token", "tpot_s tpot_p50_s tpot_p99_s");
    }
    add_latencies(&grid, result, "whole request", "latency_s latency_p50_s latency_p99_s");
    add_latencies(&grid, result, "in the queue", "queue_s queue_p50_s queue_p99_s");
    putchar('\n');
    grid_print(&grid);
    putchar('\n');
}

static void print_use(const struct result *result) {
    print_line("chips in use", "%s of the time; computing %s",
               result_figure(result, "utilization").text, result_figure(result, "busy").text);
    print_fields(result, "mean_batch peak_running weights_bytes");
    if (!is_of_queries(result))
        print_line("KV cache a chip", "%s; %s in use, %s at the peak",
                   result_figure(result, "cache_capacity_bytes").text,
                   result_figure(result, "cache_use").text,
                   result_figure(result, "cache_use_peak").text);
    if (result_number(result, "prefix_hit") > 0)
        print_fields(result, "prefix_hit");
    if (result_number(result, "preemptions") > 0)
        print_fields(result, "preemptions");
    print_line(
        "typical step", "%s for %s %s; the estimate for it is within %s",
        result_figure(result, "step_s").text, result_figure(result, "step_tokens").text,
        is_of_queries(result) ? "samples" : "tokens",
        format_percent(ceil(result_number(result, "step_error") / ERROR_GRAIN) * ERROR_GRAIN).text);
}

void print_infer(const struct view *view) {
    const struct result *result = view->results[0];
    print_fields(result, "dtype");
    print_deployment(result);
    print_fields(result, "log_columns");
    print_line("served", "%s requests in %s", result_figure(result, "requests").text,
               result_figure(result, "time_s").text);
    if (result_number(result, "requests_too_long") > 0 ||
        result_number(result, "requests_empty") > 0)
        print_fields(result, "requests_too_long requests_empty");
    print_fields(result, is_of_queries(result) ? "queries_per_s samples_per_s"
                                               : "requests_per_s output_tokens_per_s");
    print_verdict(result);
    print_waits(result);
    print_use(result);
    print_stack_flags(result);
    print_bill(result);
    print_footer(view);
}
