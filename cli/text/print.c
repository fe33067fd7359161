#include "cli/text/print.h"

#include "cli/text/terminal.h"
#include "run/result/result.h"
#include "run/wording/trust.h"

#include <string.h>

enum {
    LABEL_COLUMNS = 26
};

void print_heading(const char *format, ...) {
    struct text line = {0};
    TEXT_ADD_ARGUMENTS(&line, format);
    put_bold(true, stdout);
    put_safely(line.data, stdout);
    put_bold(false, stdout);
    putchar('\n');
    text_free(&line);
}

void print_paragraph(const char *format, ...) {
    struct text paragraph = {0};
    TEXT_ADD_ARGUMENTS(&paragraph, format);
    put_wrapped(paragraph.data, 0, stdout);
    text_free(&paragraph);
}

void print_line(const char *label, const char *format, ...) {
    struct text value = {0};
    TEXT_ADD_ARGUMENTS(&value, format);
    size_t length = utf8_length(label);
    put_blanks(INDENT_COLUMNS);
    put_safely(label, stdout);
    put_blanks(length < LABEL_COLUMNS ? LABEL_COLUMNS - length : 1);
    put_safely(value.data, stdout);
    putchar('\n');
    text_free(&value);
}

static const char *label_of(const char *key) {
    const struct field *field = field_find(key);
    if (field)
        return field->label;
    return strchr(key, '.') ? strchr(key, '.') + 1 : key;
}

const char *label_in(const struct result *result, const char *key) {
    static const struct {
        const char *key, *label;
    } by_sample[] = {{"tokens_per_s", "samples/s"},
                     {"cost_per_million_tokens", "cost of a million samples"},
                     {"tokens_per_j", "samples a joule"}};
    for (size_t i = 0; i < COUNT_OF(by_sample); i++)
        if (same_text(key, by_sample[i].key) && result_has(result, "samples_per_s"))
            return by_sample[i].label;
    return label_of(key);
}

void print_fields(const struct result *result, const char *keys) {
    struct arena arena = {0};
    size_t count;
    for (const char **key = arena_split(&arena, keys, " ", &count); *key; key++) {
        if (!result_has(result, *key))
            continue;
        struct text value = {0};
        result_format(result, *key, &value);
        print_line(label_in(result, *key), "%s", text_string(&value));
        text_free(&value);
    }
    arena_free(&arena);
}

const json_t *first_value(const struct view *view, const char *key) {
    for (size_t i = 0; i < view->count; i++)
        if (result_has(view->results[i], key))
            return result_json(view->results[i], key);
    return NULL;
}

void print_results(const struct view *view, const char *keys) {
    struct text_grid grid = {0};
    size_t count;
    const char **columns = arena_split(&grid.arena, keys, " ", &count);
    for (size_t i = 0; i < count; i++) {
        const json_t *value = first_value(view, columns[i]);
        if (value) {
            columns[grid.columns] = columns[i];
            grid_column(&grid, label_of(columns[i]),
                        json_is_number(value) ? ALIGN_RIGHT : ALIGN_LEFT);
        }
    }
    for (size_t row = 0; row < view->count; row++)
        for (size_t i = 0; i < grid.columns; i++)
            grid_fields(&grid, view->results[row], columns[i]);
    grid_print(&grid);
}

void print_busiest_links(const struct result *result) {
    const json_t *links = result_json(result, "busiest_links");
    if (!json_array_size(links))
        return;
    struct text_grid grid = {0};
    grid_columns(&grid, "busiest links|kind|>carried|>busy");
    for (size_t i = 0; i < json_array_size(links); i++) {
        const struct result link = {.values = json_array_get(links, i)};
        grid_cell(&grid, "%s -> %s", result_text(&link, "src"), result_text(&link, "dst"));
        grid_fields(&grid, &link, "kind");
        grid_cell(&grid, "%s", format_quantity(result_number(&link, "bytes"), UNIT_BYTES).text);
        grid_fields(&grid, &link, "utilization");
    }
    putchar('\n');
    grid_print(&grid);
}

static void describe_engine(const struct view *view, struct text *line) {
    double hops = 0, wall_s = 0, ranks = 1;
    size_t folded = 0;
    for (size_t i = 0; i < view->count; i++) {
        hops += result_number(view->results[i], "engine.hops");
        wall_s += result_number(view->results[i], "engine.wall_s");
        ranks = result_number(view->results[i], "engine.ranks");
        folded += result_flag(view->results[i], "engine.folded");
    }
    text_add(line, "Simulated");
    if (hops > 0)
        text_printf(line, " %s hop%s", format_quantity(hops, UNIT_COUNT).text, hops > 1 ? "s" : "");
    text_printf(line, " in %s", format_seconds(wall_s).text);
    if (ranks > 1)
        text_printf(line, " on %.0f ranks", ranks);
    text_add(line, folded == view->count ? ", folded by symmetry." : ".");
}

static void describe_storage(const struct view *view, struct text *line) {
    double first = 0, last = 0;
    for (size_t i = 0; i < view->count; i++) {
        double id = result_number(view->results[i], "run_id");
        first = id > 0 && (first == 0 || id < first) ? id : first;
        last = id > last ? id : last;
    }
    const char *path = scenario_text(view->scenario, "db");
    if (last > first)
        text_printf(line, " Stored as runs %.0f to %.0f in %s.", first, last, path);
    else if (last > 0)
        text_printf(line, " Stored as run %.0f in %s.", last, path);
}

static void describe_fidelity(const struct view *view, struct text *line) {
    bool has_flows = false;
    for (size_t i = 0; i < view->count; i++)
        has_flows |= same_text(result_text(view->results[i], "network"), "flow");
    if (has_flows)
        text_add(line, FLOWS_CAVEAT " ");
}

void print_footer(const struct view *view) {
    if (!first_value(view, "engine"))
        return;
    struct text line = {0};
    word_expected_error(view->results, view->count, &line);
    if (line.length)
        print_paragraph("\n%s", line.data);
    text_truncate(&line, 0);
    describe_fidelity(view, &line);
    describe_engine(view, &line);
    describe_storage(view, &line);
    print_paragraph("\n%s", line.data);
    text_free(&line);
}
