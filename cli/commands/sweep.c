#include "cli/text/print.h"

#include <stdio.h>

/* The headline figures of each command; a sweep shows those that its runs have. */
#define FIGURES                                                                                    \
    "chips time_s busbw_Bps accepted latency_s flops_per_s mfu fits total_s total_cost ttft_s "    \
    "tpot_s output_tokens_per_s cost_per_million_tokens goodput utilization wait_s "               \
    "max_link_utilization run_id"

static void print_points(const struct view *view) {
    struct text keys = {0};
    const char *axis;
    json_t *value;
    json_object_foreach(json_object_get(view->results[0]->values, "point"), axis, value)
        text_printf(&keys, "point.%s ", axis);
    text_add(&keys, FIGURES);
    print_results(view, keys.data);
    text_free(&keys);
    putchar('\n');
}

void print_sweep(const struct view *view) {
    if (view->count)
        print_points(view);
    const struct result counts = {.values = (json_t *)view->summary};
    struct text line = {0};
    text_printf(&line, "Ran %.0f of %.0f points", result_number(&counts, "done"),
                result_number(&counts, "points"));
    if (!scenario_switch(view->scenario, "no-db"))
        text_printf(&line, " into %s", scenario_text(view->scenario, "db"));
    if (result_number(&counts, "before") > 0)
        text_printf(&line, "; %.0f were there already", result_number(&counts, "before"));
    if (result_number(&counts, "failed") > 0)
        text_printf(&line, "; %.0f failed", result_number(&counts, "failed"));
    print_paragraph("%s.", line.data);
    text_free(&line);
}
