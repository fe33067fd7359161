/* replay.c - prints what a trace holds, and how its replay compares with its record. */
#include "base/json.h"
#include "cli/text/print.h"

#include <ctype.h>
#include <stdio.h>

static void print_against_record(const struct result *result, const char *label, const char *key,
                                 const char *recorded_key) {
    double simulated_s = result_number(result, key),
           recorded_s = result_number(result, recorded_key);
    if (simulated_s > 0 && recorded_s > 0)
        print_line(label, "%s simulated, %s recorded (%+.1f%%)", format_seconds(simulated_s).text,
                   format_seconds(recorded_s).text, 100 * (simulated_s / recorded_s - 1));
    else
        print_fields(result, result_has(result, key) ? key : recorded_key);
}

static void print_collectives(const json_t *collectives) {
    if (!json_object_size(collectives))
        return;
    struct text_grid grid = {0};
    grid_columns(&grid, "on the first rank|>count|>input");
    const char *name;
    const json_t *total;
    json_object_foreach((json_t *)collectives, name, total) {
        double count = member_number(total, "count");
        double bytes = member_number(total, "bytes");
        grid_cell(&grid, "%s", name);
        grid_cell(&grid, "%s", format_quantity(count, UNIT_COUNT).text);
        grid_cell(&grid, "%s", format_quantity(bytes, UNIT_BYTES).text);
    }
    putchar('\n');
    grid_print(&grid);
}

/* An object of names and numbers. */
static void print_table(const json_t *rows, const char *what, const char *heading, enum unit unit) {
    if (!json_object_size(rows))
        return;
    struct text_grid grid = {0};
    grid_column(&grid, what, ALIGN_LEFT);
    grid_column(&grid, heading, ALIGN_RIGHT);
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)rows, name, value) {
        grid_cell(&grid, "%s", name);
        grid_cell(&grid, "%s", format_quantity(json_number_value(value), unit).text);
    }
    putchar('\n');
    grid_print(&grid);
}

static void print_trace_assumptions(const json_t *assumptions) {
    for (size_t i = 0; i < json_array_size(assumptions); i++) {
        const char *text = json_string_value(json_array_get(assumptions, i));
        if (i == 0)
            putchar('\n');
        print_paragraph("%c%s.", toupper((unsigned char)*text), text + 1);
    }
}

void print_replay(const struct view *view) {
    const struct result *result = view->results[0];
    bool simulated = result_has(result, "time_s");
    print_against_record(result, "time", "time_s", "recorded_s");
    print_against_record(result, "step", "step_s", "recorded_step_s");
    print_fields(result, "compute_s exposed_comm_s idle_s link_bytes energy_j cost format ranks "
                         "recorded_chip steps operations flops timed_compute_s unsized_transfers "
                         "unpriced_operations");
    print_table(result_json(result, "job_times_s"), "job", "time", UNIT_SECONDS);
    print_collectives(result_json(result, "collectives"));
    print_table(result_json(result, "unpriced"), "not priced", "count", UNIT_COUNT);
    print_busiest_links(result);
    print_trace_assumptions(result_json(result, "assumptions"));
    if (simulated)
        print_footer(view);
}
