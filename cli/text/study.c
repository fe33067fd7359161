/* study.c - what `compare` and `plan` share. */

#include "analysis/planning/study.h"
#include "base/json.h"
#include "cli/text/print.h"

#include <stdio.h>

static const struct study_column of_job[] = {
    {"total_s", "time"}, {"total_cost", "cost"}, {"total_energy_j", "energy"}, {"mfu", "MFU"}, {0}};
static const struct study_column of_step[] = {{"tokens_per_s", "tokens/s"},
                                              {"cost_per_million_tokens", "a million tokens"},
                                              {"tokens_per_j", "tokens/J"},
                                              {"mfu", "MFU"},
                                              {0}};
static const struct study_column of_serving[] = {
    {"output_tokens_per_s", "tokens/s"}, {"cost_per_million_tokens", "a million tokens"},
    {"tokens_per_j", "tokens/J"},        {"ttft_p99_s", "p99 TTFT"},
    {"tpot_p99_s", "p99 TPOT"},          {0}};
static const struct study_column of_capacity[] = {{"capacity_per_s", "requests/s, full"},
                                                  {"cost_per_million_when_full", "a million, full"},
                                                  {"latency_s", "a lone request"},
                                                  {0}};
static const struct study_column of_queries[] = {{"queries_per_s", "queries/s"},
                                                 {"cost_per_million_queries", "a million queries"},
                                                 {"power_w", "power"},
                                                 {"latency_p99_s", "p99 latency"},
                                                 {0}};
static const struct study_column of_run[] = {{"time_s", "time"},
                                             {"cost", "cost"},
                                             {"energy_j", "energy"},
                                             {"busbw_Bps", "bus bandwidth"},
                                             {0}};

/* The columns of time, cost and energy that suit this run, in that order. */
static const struct study_column *study_measures(const struct result *result) {
    if (result_has(result, "total_s"))
        return of_job;
    if (result_has(result, "tokens_per_s"))
        return of_step;
    if (result_has(result, "output_per_s_when_full"))
        return of_capacity;
    if (result_has(result, "queries_per_s"))
        return of_queries;
    return result_has(result, "output_tokens_per_s") ? of_serving : of_run;
}

/* The headings, if `result` is NULL. */
static void add_cells(struct text_grid *grid, const struct view *view, const struct result *result,
                      const struct study_column *columns) {
    for (const struct study_column *column = columns; column->key; column++) {
        if (!first_value(view, column->key))
            continue;
        if (result)
            grid_fields(grid, result, column->key);
        else
            grid_column(grid, column->heading, ALIGN_RIGHT);
    }
}

void print_study_table(const struct view *view, const struct study_column *more) {
    const struct study_column *measures = study_measures(view->results[0]);
    const char *how = first_value(view, "layout_options") ? "layout_options" : "algorithm";
    struct text_grid grid = {0};
    grid_columns(&grid, "system|>chips");
    add_cells(&grid, view, NULL, measures);
    add_cells(&grid, view, NULL, more);
    bool has_errors = first_value(view, "expected_error");
    if (has_errors)
        grid_column(&grid, "p90 error", ALIGN_RIGHT);
    grid_column(&grid, same_text(how, "algorithm") ? how : "layout", ALIGN_LEFT);
    for (size_t i = 0; i < view->count; i++) {
        const struct result *result = view->results[i];
        grid_cell(&grid, "%s%s",
                  study_machine_name(&grid.arena, result_text(result, "system"),
                                     (uint32_t)result_number(result, "slices")),
                  result_flag(result, "announced") ? " (announced)" : "");
        grid_fields(&grid, result, "chips");
        add_cells(&grid, view, result, measures);
        add_cells(&grid, view, result, more);
        if (result_has(result, "expected_error"))
            grid_cell(&grid, "%.0f%%", 100 * result_number(result, "expected_error.p90"));
        else if (has_errors)
            grid_cell(&grid, "-");
        grid_fields(&grid, result, how);
    }
    grid_print(&grid);
}

void print_study_search(const json_t *summary) {
    putchar('\n');
    struct short_text simulated = format_count(member_whole(summary, "simulated"));
    json_int_t unsettled = member_whole(summary, "unsettled");
    if (unsettled == 0)
        print_paragraph("Candidates simulated: %s. No other can do better.", simulated.text);
    else
        print_paragraph("Candidates simulated: %s. Only estimated: %s; --effort full simulates or "
                        "rules out each of those.",
                        simulated.text, format_count(unsettled).text);
}

void print_study_assumptions(const json_t *summary) {
    const char *system;
    json_t *phrases, *by_system = json_object_get(summary, "assumptions");
    bool marked = false;
    json_object_foreach(by_system, system, phrases) {
        putchar('\n');
        print_heading("Assumptions for %s", system);
        marked |= print_assumptions(phrases);
    }
    if (marked)
        print_assumed_legend();
}
