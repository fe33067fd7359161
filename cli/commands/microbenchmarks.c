/* microbenchmarks.c - the text of `collective`, `traffic` and `matmul`. */
#include "cli/text/print.h"

static void print_one(const struct result *result) {
    print_fields(result, "time_s algorithm protocol algbw_Bps busbw_Bps");
    print_line("bandwidth bound", "%s; the run reaches %s of that speed",
               result_figure(result, "bound_s").text, result_figure(result, "bound_fraction").text);
    print_fields(result, "link_bytes energy_j cost");
    if (result_flag(result, "verified"))
        print_line("verified", "every chip ends with every contribution exactly once");
    print_busiest_links(result);
}

void print_collective(const struct view *view) {
    if (view->count == 1) {
        print_one(view->results[0]);
    } else {
        print_answer(view->results[view->count - 1]);
        print_results(view, "size_bytes time_s algbw_Bps busbw_Bps bound_fraction algorithm "
                            "protocol verified");
    }
    print_footer(view);
}

/* The run at the lowest load that saturates, or else the one at the highest load. */
static const struct result *deciding_run(const struct view *view) {
    const struct result *saturated = NULL, *highest = view->results[0];
    for (size_t i = 0; i < view->count; i++) {
        const struct result *run = view->results[i];
        double load = result_number(run, "offered");
        if (load > result_number(highest, "offered"))
            highest = run;
        if (result_flag(run, "saturated") &&
            (!saturated || load < result_number(saturated, "offered")))
            saturated = run;
    }
    return saturated ? saturated : highest;
}

void print_traffic(const struct view *view) {
    const struct result *run = deciding_run(view);
    if (run != view->results[0])
        print_answer(run);
    print_results(view, "offered accepted latency_s latency_p99_s max_link_utilization saturated");
    print_busiest_links(run);
    print_footer(view);
}

void print_matmul(const struct view *view) {
    const struct result *result = view->results[0];
    print_fields(result, "time_s flops_per_s utilization bound arithmetic_s memory_s launch_s "
                         "scaling_s flops_per_byte energy_j");
    print_footer(view);
}
