/* baseline.c - runs beside their baselines. */

#include "cli/text/print.h"
#include "run/result/result.h"

#include <stdio.h>
#include <string.h>

static struct result baseline_of(const struct result *result, const char *note) {
    return (struct result){.values = json_object_get(result->notes, note)};
}

static struct text_grid begin_table(const char *before, const char *after) {
    struct text_grid grid = {0};
    grid_column(&grid, "", ALIGN_LEFT);
    grid_column(&grid, before, ALIGN_RIGHT);
    grid_column(&grid, after, ALIGN_RIGHT);
    grid_column(&grid, "change", ALIGN_RIGHT);
    return grid;
}

static void add_row(struct text_grid *grid, const char *label, const char *key,
                    const struct result *before, const struct result *after) {
    if (result_number(before, key) == 0)
        return;
    grid_cell(grid, "%s", label);
    grid_fields(grid, before, key);
    grid_fields(grid, after, key);
    grid_cell(grid, "%s",
              format_change(result_number(after, key) / result_number(before, key)).text);
}

/* In training, the time is a step's, and a recommender's samples stand under the keys of tokens. */
static const char *label_of(const char *key, const struct result *result) {
    if (same_text(key, "time_s") && result_has(result, "mfu"))
        return "time a step";
    return label_in(result, key);
}

static void add_figures(struct text_grid *grid, const char *keys, const struct result *before,
                        const struct result *after) {
    size_t count;
    for (const char **key = arena_split(&grid->arena, keys, " ", &count); *key; key++)
        add_row(grid, label_of(*key, after), *key, before, after);
}

/* Of a series, each run gives its first figure. */
static void add_series_row(struct text_grid *grid, const struct result *result) {
    const struct result healthy = baseline_of(result, "healthy");
    const char *figures = judged_figures(result);
    struct short_text key = short_printf("%.*s", (int)strcspn(figures, " "), figures);
    struct text label = {0};
    text_printf(&label, "%s at ", field_find(key.text)->label);
    result_format(result, result_has(result, "offered") ? "offered" : "size_bytes", &label);
    add_row(grid, label.data, key.text, &healthy, result);
    text_free(&label);
}

void print_fault_cost(const struct view *view) {
    const struct result *first = view->results[0], healthy = baseline_of(first, "healthy");
    if (!healthy.values)
        return;
    size_t count;
    const char *const *faults = scenario_texts(first->scenario, "fault", &count);
    putchar('\n');
    if (count == 1)
        print_heading("What %s costs", faults[0]);
    else
        print_heading("What the %zu faults cost", count);
    struct text_grid grid = begin_table("healthy", "faulty");
    if (view->count == 1)
        add_figures(&grid, judged_figures(first), &healthy, first);
    else
        for (size_t i = 0; i < view->count; i++)
            add_series_row(&grid, view->results[i]);
    grid_print(&grid);
    if (first->metrics.tally.had_choice)
        print_paragraph("Both have the layout that is best when healthy, so choosing again after "
                        "the repair adds nothing.");
    putchar('\n');
}

void print_gain_of_slices(const struct result *result) {
    const struct result alone = baseline_of(result, "one_slice");
    if (!alone.values)
        return;
    struct short_text slices = format_count(scenario_whole(result->scenario, "slices"));
    putchar('\n');
    print_heading("What %s slices add", slices.text);
    struct text_grid grid = begin_table("one slice", short_printf("%s slices", slices.text).text);
    add_figures(&grid, "batch tokens_per_s mfu total_s total_cost cost_per_million_tokens", &alone,
                result);
    grid_print(&grid);
    if (!same_text(result_text(&alone, "layout_options"), result_text(result, "layout_options")))
        print_paragraph("One slice has %s.", result_text(&alone, "layout_options"));
    if (!result_flag(&alone, "fits"))
        print_paragraph("On one slice the job does not fit in memory.");
}
