/* plan.c - the text of `plan`: the best plan, the runners-up, and the trade-off. */
#include "base/json.h"
#include "cli/text/print.h"
#include "cli/text/terminal.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_CANDIDATE_ROWS = 12
};

/* What a million of are priced, when there is no whole job. */
static const char *priced_unit(const struct result *result) {
    return result_has(result, "queries_per_s") ? "queries" : "tokens";
}

static void print_deadline(const struct result *best, const json_t *deadline) {
    double span_s = member_number(deadline, "span_s");
    const char *start = member_text(deadline, "start");
    if (*start)
        print_paragraph("The deadline, %s, is %s after the start on %s%s.",
                        member_text(deadline, "end"), format_seconds(span_s).text, start,
                        json_is_true(json_object_get(deadline, "start_is_assumed"))
                            ? ", which is the next midnight in UTC; --start sets another"
                            : "");
    if (span_s > 0 && result_number(best, "total_p95_s") > span_s)
        print_paragraph("The median meets the deadline, but the 95th percentile does not.");
}

static void print_job(const struct result *best) {
    struct short_text cost = result_has(best, "total_cost")
                                 ? short_printf("costs %s", result_figure(best, "total_cost").text)
                                 : short_printf("has no known price");
    print_paragraph("It %s and takes %s with failures counted, which is until %s; at the "
                    "95th percentile %s, until %s.",
                    cost.text, result_figure(best, "total_s").text, finish_day(best, false).text,
                    result_figure(best, "total_p95_s").text, finish_day(best, true).text);
}

static void print_running_cost(const struct result *best) {
    const char *currency = result_text(best, "currency"), *unit = priced_unit(best);
    double an_hour = result_number(best, "chip_hour") * result_number(best, "chips");

    if (!result_has(best, "chip_hour"))
        print_paragraph("It has no known price.");
    else
        print_paragraph(
            "It costs %s an hour, or %s a million %s.", format_money(an_hour, currency).text,
            result_figure(best, short_printf("cost_per_million_%s", unit).text).text, unit);
    if (*member_text(best->notes, "load"))
        print_paragraph("The load is %s.", member_text(best->notes, "load"));
}

static void print_conclusion(const struct view *view) {
    const struct result *best = view->results[0];
    print_heading("For the least %s, take %s with %s", scenario_text(view->scenario, "minimize"),
                  system_title(best).text, result_text(best, "layout_options"));
    if (result_has(best, "total_s"))
        print_job(best);
    else
        print_running_cost(best);
    print_deadline(best, json_object_get(view->summary, "deadline"));
    if (result_has(best, "batch") && !scenario_has(view->scenario, "batch"))
        print_paragraph("With no --batch, the batch grows with the chips; here it is %.0f.",
                        result_number(best, "batch"));
}

static int by_time(const void *left, const void *right) {
    double a = result_number(left, "time_s"), b = result_number(right, "time_s");
    return (a > b) - (a < b);
}

static void add_candidate_columns(struct text_grid *grid, const struct result *best) {
    grid_columns(grid, "system|>chips");
    if (result_has(best, "total_s")) {
        grid_columns(grid, ">time|>cost");
    } else {
        grid_column(grid, result_has(best, "requests") ? "a request" : "time for a million tokens",
                    ALIGN_RIGHT);
        grid_column(grid, arena_format(&grid->arena, "cost of a million %s", priced_unit(best)),
                    ALIGN_RIGHT);
    }
    grid_columns(grid, "misses|layout");
}

static void add_candidate_row(struct text_grid *grid, const struct result *point,
                              const char *currency) {
    grid_fields(grid, point, "system chips time_s");
    grid_cell(grid, "%s", format_money(result_number(point, "cost"), currency).text);
    grid_cell(grid, "%s%s", result_has(point, "breaks") ? "--" : "", result_text(point, "breaks"));
    grid_fields(grid, point, "layout");
}

/* The candidates that have `flag`, fastest first; of too many, an even choice. */
static void print_candidates(const struct view *view, const char *flag) {
    const struct result *best = view->results[0];
    const json_t *candidates = json_object_get(view->summary, "candidates");
    struct result *points = allocate(json_array_size(candidates), sizeof *points);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(candidates); i++)
        if (json_is_true(json_object_get(json_array_get(candidates, i), flag)))
            points[count++].values = json_array_get(candidates, i);
    qsort(points, count, sizeof *points, by_time);

    struct text_grid grid = {0};
    add_candidate_columns(&grid, best);
    size_t rows = count < MOST_CANDIDATE_ROWS ? count : MOST_CANDIDATE_ROWS;
    for (size_t row = 0; row < rows; row++)
        add_candidate_row(&grid, &points[rows > 1 ? row * (count - 1) / (rows - 1) : 0],
                          result_text(best, "currency"));
    grid_print(&grid);
    free(points);
}

void print_plan(const struct view *view) {
    static const struct study_column more[] = {{"peak_power_w", "peak power"}, {0}};
    if (view->count == 0)
        return;
    print_conclusion(view);
    putchar('\n');
    print_study_table(view, more);
    putchar('\n');
    print_heading("To repeat each");
    for (size_t i = 0; i < view->count; i++) {
        fputs("  ", stdout);
        put_safely(result_text(view->results[i], "command_line"), stdout);
        putchar('\n');
    }
    putchar('\n');
    print_heading("The trade-off: nothing tried is both faster and cheaper than one of these");
    print_candidates(view, "on_trade_off");
    if (json_object_size(json_object_get(view->summary, "assumptions")) > 1) {
        putchar('\n');
        print_heading("The best of each system");
        print_candidates(view, "leads_system");
    }
    print_study_search(view->summary);
    print_study_assumptions(view->summary);
    print_footer(view);
}
