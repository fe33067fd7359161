#include "cli/commands/sweep.h"

#include "cli/text/print.h"

#include <stdio.h>
#include <string.h>

/* The headline figures of each command; a sweep shows those that its runs have. */
#define FIGURES                                                                                    \
    "chips time_s busbw_Bps accepted latency_s flops_per_s mfu fits total_s total_cost ttft_s "    \
    "tpot_s output_tokens_per_s cost_per_million_tokens goodput utilization wait_s "               \
    "max_link_utilization run_id"

static json_t *columns_for(const struct result *first) {
    json_t *columns = json_object(), *value;
    struct arena arena = {0};
    const char *axis;
    size_t count;
    json_object_foreach(json_object_get(first->values, "point"), axis, value)
        json_object_set_new(columns, arena_format(&arena, "point.%s", axis), json_null());
    for (const char **key = arena_split(&arena, FIGURES, " ", &count); *key; key++)
        json_object_set_new(columns, *key, json_null());
    arena_free(&arena);
    return columns;
}

void sweep_table_add(struct sweep_table *table, const struct result *result) {
    if (!table->columns) {
        table->columns = columns_for(result);
        table->answer = sweep_answer_new();
    }
    sweep_answer_add(table->answer, result);
    const char *key;
    json_t *first;
    json_object_foreach(table->columns, key, first) {
        if (json_is_null(first) && result_has(result, key))
            json_object_set(table->columns, key, (json_t *)result_json(result, key));
        result_format(result, key, &table->cells);
        text_add_bytes(&table->cells, "", 1);
    }
}

void sweep_table_print(struct sweep_table *table) {
    if (!table->columns)
        return;
    struct text answer = {0};
    sweep_answer_finish(table->answer, &answer);
    if (answer.length) {
        print_paragraph("%s", answer.data);
        putchar('\n');
    }
    text_free(&answer);
    struct text_grid grid = {0};
    const char *key;
    json_t *first;
    json_object_foreach(table->columns, key, first) {
        if (!json_is_null(first))
            grid_column(&grid, label_in(&(struct result){0}, key),
                        json_is_number(first) ? ALIGN_RIGHT : ALIGN_LEFT);
    }
    for (const char *cell = table->cells.data; cell < table->cells.data + table->cells.length;)
        json_object_foreach(table->columns, key, first) {
            if (!json_is_null(first))
                grid_cell(&grid, "%s", cell);
            cell += strlen(cell) + 1;
        }
    grid_print(&grid);
    putchar('\n');
    json_decref(table->columns);
    text_free(&table->cells);
}

void print_sweep(const struct view *view) {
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
