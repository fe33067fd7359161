/* traffic.c - `podsim traffic` as text: a row for each load, and where the network saturates. */
#include "cli/text/print.h"

#include <stdio.h>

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
    struct short_text link = format_quantity(result_number(run, "link_Bps"), UNIT_BYTES_PER_S);
    if (result_flag(run, "saturated"))
        print_paragraph("The network saturates at about %s of one link (%s) a chip. Past that, "
                        "latency grows for as long as the traffic lasts.",
                        format_percent(result_number(run, "accepted")).text, link.text);
    else
        print_paragraph("The network keeps up with %s of one link (%s) a chip.",
                        format_percent(result_number(run, "offered")).text, link.text);
    print_busiest_links(run);
    print_footer(view);
}
