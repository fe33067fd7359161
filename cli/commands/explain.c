/* explain.c - the text of one run's explanation, or of two runs side by side. */
#include "base/json.h"
#include "cli/text/print.h"
#include "cli/text/terminal.h"

#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_FIGURE = 24 /* a longer text goes below the table */
};

static void print_section(const char *title) {
    putchar('\n');
    print_heading("%s", title);
}

static void print_findings(const json_t *findings) {
    if (json_array_size(findings) > 0)
        print_section("What held it up");
    struct arena arena = {0};
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        int indent = printf("  %zu. ", i + 1);
        put_wrapped(arena_format(&arena, "%s %s", member_text(finding, "name"),
                                 member_text(finding, "text")),
                    (size_t)indent, stdout);
    }
    arena_free(&arena);
}

/* `rows` have a name, a time and perhaps an axis. */
static void print_times(const char *title, const char *heading, const json_t *rows,
                        double whole_s) {
    if (json_array_size(rows) < 2 || whole_s == 0)
        return;
    print_section(title);
    struct text_grid grid = {0};
    grid_column(&grid, heading, ALIGN_LEFT);
    grid_columns(&grid, ">time|>share");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *axis = member_text(row, "axis");
        grid_cell(&grid, "%s%s%s", member_text(row, "name"), *axis ? " over " : "", axis);
        grid_cell(&grid, "%s", format_seconds(member_number(row, "time_s")).text);
        grid_cell(&grid, "%s", format_percent(member_number(row, "time_s") / whole_s).text);
    }
    grid_print(&grid);
}

static void print_trials(const json_t *trials, const struct field *figure) {
    if (json_array_size(trials) == 0)
        return;
    bool chooses_again = false;
    for (size_t i = 0; i < json_array_size(trials); i++)
        chooses_again |= json_object_get(json_array_get(trials, i), "chosen_again") != NULL;
    print_section("What would help");
    struct text_grid grid = {0};
    grid_column(&grid, "change", ALIGN_LEFT);
    grid_column(&grid, figure->label, ALIGN_RIGHT);
    grid_column(&grid, same_text(figure->key, "goodput") ? "gain" : "gain in speed", ALIGN_RIGHT);
    if (chooses_again)
        grid_columns(&grid, ">choosing again adds|with");
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i);
        grid_cell(&grid, "%s", member_text(trial, "change"));
        grid_cell(&grid, "%s",
                  format_quantity(member_number(trial, figure->key), figure->unit).text);
        grid_cell(&grid, "%s", format_change(member_number(trial, "speedup")).text);
        const json_t *again = json_object_get(trial, "chosen_again");
        if (chooses_again) {
            grid_cell(&grid, "%s", format_change(again ? member_number(again, "speedup") : 1).text);
            grid_cell(&grid, "%s", member_text(again, "layout_options"));
        }
    }
    grid_print(&grid);
}

static void print_one_run(const struct result *result) {
    const struct field *figure = field_find(result_text(result, "figure"));
    if (same_text(result_text(result, "command"), "infer"))
        print_paragraph("Links, chips and operations are those of one typical step.");
    print_findings(result_json(result, "findings"));
    print_times("Where the average chip's time went", "part", result_json(result, "time_parts"),
                result_number(result, "time_s"));
    print_times("Longest operations, which may overlap", "operation",
                result_json(result, "longest_operations"), member_number(result->notes, "span_s"));
    print_trials(result_json(result, "what_if"), figure);
}

static void add_setting(struct text *text, const json_t *value) {
    if (json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            text_add(text, i ? ", " : "");
            add_setting(text, json_array_get(value, i));
        }
    } else if (json_is_string(value) || json_is_null(value)) {
        text_add(text, json_is_null(value) ? "-" : json_string_value(value));
    } else {
        char *line = dump_json(value);
        text_add(text, line);
        free(line);
    }
}

static void add_setting_cell(struct text_grid *grid, const json_t *value) {
    struct text text = {0};
    add_setting(&text, value);
    grid_cell(grid, "%s", text_string(&text));
    text_free(&text);
}

static void start_side_by_side(struct text_grid *grid, const struct result *result,
                               const char *heading, enum alignment alignment) {
    grid_column(grid, heading, ALIGN_LEFT);
    grid_column(grid, arena_format(&grid->arena, "run %.0f", result_number(result, "run_id")),
                alignment);
    grid_column(grid, arena_format(&grid->arena, "run %.0f", result_number(result, "other_run_id")),
                alignment);
}

static void print_options(const struct result *result, const json_t *rows) {
    struct text_grid grid = {0};
    start_side_by_side(&grid, result, "option", ALIGN_LEFT);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        grid_cell(&grid, "%s", member_text(row, "key"));
        add_setting_cell(&grid, json_object_get(row, "a"));
        add_setting_cell(&grid, json_object_get(row, "b"));
    }
    grid_print(&grid);
}

/* "memory.weights_bytes", which has no row in the fields table, gives "memory: weights". */
static const char *label_of(struct arena *arena, const char *key) {
    const struct field *field = field_find(key);
    if (field)
        return field->label;
    size_t dot = strcspn(key, ".");
    char *label = key[dot] ? arena_format(arena, "%.*s: %s", (int)dot, key, key + dot + 1)
                           : arena_format(arena, "%s", key);
    if (ends_with(label, "_bytes"))
        *strrchr(label, '_') = '\0';
    for (char *gap; (gap = strchr(label, '_'));)
        *gap = ' ';
    return label;
}

static bool has_long_text(const json_t *row) {
    return strlen(member_text(row, "a")) > WIDEST_FIGURE ||
           strlen(member_text(row, "b")) > WIDEST_FIGURE;
}

static void print_figures(const struct result *result, const json_t *rows) {
    const json_t *figures = json_object_get(result->notes, "figures");
    struct text_grid grid = {0};
    start_side_by_side(&grid, result, "figure", ALIGN_RIGHT);
    grid_column(&grid, "change", ALIGN_RIGHT);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (has_long_text(row))
            continue;
        const char *key = member_text(row, "key");
        grid_cell(&grid, "%s", label_of(&grid.arena, key));
        for (size_t side = 0; side < json_array_size(figures); side++)
            grid_fields(&grid, &(struct result){.values = json_array_get(figures, side)}, key);
        bool has_ratio = json_is_number(json_object_get(row, "ratio"));
        grid_cell(&grid, "%s", has_ratio ? format_change(member_number(row, "ratio")).text : "");
    }
    grid_print(&grid);
}

/* Not wrapped, so that options can be copied. */
static void print_long_text(double run_id, const char *text) {
    if (!*text)
        return;
    printf("  run %.0f: ", run_id);
    put_safely(text, stdout);
    putchar('\n');
}

static void print_long_texts(const struct result *result, const json_t *rows) {
    struct arena arena = {0};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!has_long_text(row))
            continue;
        print_paragraph("\n%s", label_of(&arena, member_text(row, "key")));
        print_long_text(result_number(result, "run_id"), member_text(row, "a"));
        print_long_text(result_number(result, "other_run_id"), member_text(row, "b"));
    }
    arena_free(&arena);
}

static void print_two_runs(const struct result *result) {
    const json_t *options = result_json(result, "scenario_differences");
    const json_t *figures = result_json(result, "result_differences");
    print_section(json_array_size(options) > 0 ? "Scenarios" : "The scenarios are the same.");
    if (json_array_size(options) > 0)
        print_options(result, options);
    print_section(json_array_size(figures) > 0 ? "Results" : "The results are the same.");
    if (json_array_size(figures) > 0)
        print_figures(result, figures);
    print_long_texts(result, figures);
}

void print_explain(const struct view *view) {
    const struct result *result = view->results[0];
    print_answer(result);
    if (result_has(result, "other_run_id"))
        print_two_runs(result);
    else
        print_one_run(result);
}
