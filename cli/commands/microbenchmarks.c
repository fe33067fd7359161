/* microbenchmarks.c - the text of `collective`, `traffic` and `matmul`. */
#include "cli/text/print.h"

#include <stdio.h>

static void print_title(const struct result *result, const char *sizes) {
    double chips = result_number(result, "chips");
    double members = result_number(result, "group_size");
    struct short_text groups = {""};
    if (same_text(result_text(result, "op"), "send-recv"))
        groups =
            short_printf(", from chip%.0f to chip%.0f", scenario_number(result->scenario, "from"),
                         scenario_number(result->scenario, "to"));
    else if (members < chips)
        groups =
            short_printf(", in %s groups of %s", format_count((uint64_t)(chips / members)).text,
                         format_count((uint64_t)members).text);
    print_heading("%s%s on %s%s", result_text(result, "op"), sizes, system_title(result).text,
                  groups.text);
}

static void print_one(const struct result *result) {
    struct short_text size = format_bytes((uint64_t)result_number(result, "size_bytes"));
    print_title(result, short_printf(" of %s", size.text).text);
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
        print_title(view->results[0], "");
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
    print_heading("%s traffic on %s, %s routing", result_text(run, "pattern"),
                  system_title(run).text, result_text(run, "routing"));
    print_results(view, "offered accepted latency_s latency_p99_s max_link_utilization saturated");
    putchar('\n');
    struct short_text link = result_figure(run, "link_Bps");
    if (result_flag(run, "saturated"))
        print_paragraph("The network saturates at about %s of one link (%s) a chip. Past that, "
                        "latency grows for as long as the traffic lasts.",
                        result_figure(run, "accepted").text, link.text);
    else
        print_paragraph("The network keeps up with %s of one link (%s) a chip.",
                        result_figure(run, "offered").text, link.text);
    print_busiest_links(run);
    print_footer(view);
}

void print_matmul(const struct view *view) {
    const struct result *result = view->results[0];
    print_heading("[%.0f, %.0f] x [%.0f, %.0f] in %s on %s", result_number(result, "m"),
                  result_number(result, "k"), result_number(result, "k"),
                  result_number(result, "n"), result_text(result, "dtype"),
                  result_text(result, "system"));
    print_fields(result, "time_s flops_per_s utilization bound arithmetic_s memory_s launch_s "
                         "scaling_s flops_per_byte energy_j");
    print_footer(view);
}
