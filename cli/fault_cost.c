/* fault_cost.c - a run with faults beside the same run without them. */
#include "cli/print.h"

#include "analysis/result/fields.h"

#include <math.h>
#include <stdio.h>

/* A run is judged by the figures of the first row whose `sign` is among its keys. */
static const struct {
    const char *sign, *figures;
} judgements[] = {
    {"total_s", "time_s total_s total_cost"},
    {"accepted", "latency_s accepted"},
    {"latency_s", "latency_s ttft_p99_s tpot_p99_s output_tokens_per_s cost_per_million_tokens"},
    {NULL, "time_s cost"},
};

static const char *figures_of(const struct result *result) {
    size_t row = 0;
    while (judgements[row].sign && !result_has(result, judgements[row].sign))
        row++;
    return judgements[row].figures;
}

static struct short_text change(double before, double after) {
    if (after == before)
        return short_printf("none");
    return short_printf("%c%s", after > before ? '+' : '-',
                        format_percent(fabs(after / before - 1)).text);
}

void print_fault_cost(const struct result *result) {
    const struct result healthy = {.values = json_object_get(result->notes, "healthy")};
    if (!healthy.values)
        return;
    size_t faults;
    const char *const *names = scenario_texts(result->scenario, "fault", &faults);
    if (faults == 1)
        print_heading("What %s costs", names[0]);
    else
        print_heading("What the %zu faults cost", faults);
    struct grid grid = {0};
    grid_column(&grid, "", ALIGN_LEFT);
    grid_column(&grid, "healthy", ALIGN_RIGHT);
    grid_column(&grid, "faulty", ALIGN_RIGHT);
    grid_column(&grid, "change", ALIGN_RIGHT);
    size_t count;
    const char **keys = arena_split(&grid.arena, figures_of(result), " ", &count);
    for (size_t i = 0; i < count; i++) {
        const char *key = keys[i];
        if (result_number(&healthy, key) == 0)
            continue;
        grid_cell(&grid, "%s", field_find(key)->label);
        grid_field(&grid, &healthy, key);
        grid_field(&grid, result, key);
        grid_cell(&grid, "%s",
                  change(result_number(&healthy, key), result_number(result, key)).text);
    }
    grid_print(&grid);
    putchar('\n');
}
