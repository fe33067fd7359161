/* validate.c - errors by group and the worst rows, or every row. */
#include "cli/text/print.h"

#include <string.h>

#define ROW_HEADINGS ">error|>held out|>predicted|>measured|key|row|source|command"

static void add_figures(struct text_grid *grid, const char *indent, const char *name,
                        json_t *figures) {
    const struct result part = {.values = figures};
    double bias = result_number(&part, "bias");
    grid_cell(grid, "%s%s", indent, name);
    grid_fields(grid, &part, "rows median_error p90_error max_error");
    grid_cell(grid, "%s%s", bias > 0 ? "+" : "", format_percent(bias).text);
    grid_fields(grid, &part, "held_out_median_error held_out_p90_error");
}

/* A part that is the whole group would only repeat it. */
static void add_group(struct text_grid *grid, const struct result *group) {
    static const char *const families[][2] = {{"tpu", "TPUs"}, {"gpu", "GPUs"}, {"ideal", "ideal"}};
    add_figures(grid, "", result_text(group, "group"), group->values);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const struct result family = {.values = json_object_get(group->values, families[i][0])};
        if (family.values && result_number(&family, "rows") < result_number(group, "rows"))
            add_figures(grid, "  ", families[i][1], family.values);
    }
    const json_t *keys = result_json(group, "keys");
    for (size_t i = 0; json_array_size(keys) > 1 && i < json_array_size(keys); i++) {
        const struct result key = {.values = json_array_get(keys, i)};
        add_figures(grid, "  ", result_text(&key, "name"), key.values);
    }
}

static void print_groups(const struct view *view) {
    struct text_grid grid = {0};
    grid_columns(
        &grid,
        "group|>rows|>median|>90th percentile|>worst|>bias|>held-out median|>90th percentile");
    for (size_t i = 0; i < view->count; i++)
        add_group(&grid, view->results[i]);
    print_heading("Error against measurements: |predicted - measured| / measured");
    grid_print(&grid);
    print_paragraph(
        "\nA held-out error is with constants that were fitted without the row's source. "
        "It is the one to expect of other runs.");
}

static void add_row(struct text_grid *grid, const struct result *row) {
    enum unit unit = field_find(result_text(row, "key"))->unit;
    double predicted = result_number(row, "predicted"), measured = result_number(row, "measured");
    const char *file = result_text(row, "file"), *slash = strrchr(file, '/');
    grid_cell(grid, "%c%s", predicted < measured ? '-' : '+',
              format_percent(result_number(row, "error")).text);
    grid_fields(grid, row, "held_out_error");
    grid_cell(grid, "%s", format_quantity(predicted, unit).text);
    grid_cell(grid, "%s", format_quantity(measured, unit).text);
    grid_fields(grid, row, "key");
    grid_cell(grid, "%s:%.0f", slash ? slash + 1 : file, result_number(row, "line"));
    grid_fields(grid, row, "source command_line");
}

void print_validate(const struct view *view) {
    struct text_grid grid = {0};
    if (view->count > 0)
        print_answer(view->results[0]);
    if (scenario_switch(view->scenario, "rows")) {
        grid_columns(&grid, ROW_HEADINGS);
        for (size_t i = 0; i < view->count; i++)
            add_row(&grid, view->results[i]);
    } else {
        print_groups(view);
    }
    if (json_array_size(view->summary)) {
        print_heading("\nThe worst rows");
        grid_columns(&grid, ROW_HEADINGS);
    }
    for (size_t i = 0; i < json_array_size(view->summary); i++)
        add_row(&grid, &(struct result){.values = json_array_get(view->summary, i)});
    grid_print(&grid);
}
