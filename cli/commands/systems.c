/* systems.c - the list of presets, or one system with its dimensions. */
#include "base/json.h"
#include "cli/text/print.h"

#include <stdio.h>

static struct short_text format_figure(const json_t *number, enum unit unit) {
    return number ? format_quantity(json_number_value(number), unit) : short_printf("-");
}

static void print_presets(const struct view *view) {
    struct text_grid grid = {0};
    grid_column(&grid, "name", ALIGN_LEFT);
    grid_column(&grid, "bf16", ALIGN_RIGHT);
    grid_column(&grid, "memory", ALIGN_RIGHT);
    grid_column(&grid, "what it is", ALIGN_LEFT);
    for (size_t i = 0; i < view->count; i++) {
        const struct result *result = view->results[i];
        grid_field(&grid, result, "name");
        grid_cell(
            &grid, "%s",
            format_figure(result_json(result, "chip_flops_per_s.bf16"), UNIT_FLOPS_PER_S).text);
        grid_field(&grid, result, "hbm_bytes");
        grid_field(&grid, result, "description");
    }
    grid_print(&grid);
    putchar('\n');
    print_paragraph("Add a size, as in tpu-v5p:8x8x8, tpu-v4:4x4x8:twisted, v5e-256 or h100:512. "
                    "`podsim systems NAME` shows one, and --yaml prints it as a file to edit.");
}

static void print_dimensions(const json_t *dimensions) {
    struct text_grid grid = {0};
    grid_column(&grid, "axis", ALIGN_LEFT);
    grid_column(&grid, "size", ALIGN_RIGHT);
    grid_column(&grid, "wiring", ALIGN_LEFT);
    grid_column(&grid, "payload, one way", ALIGN_RIGHT);
    grid_column(&grid, "latency", ALIGN_RIGHT);
    size_t index;
    const json_t *axis;
    json_array_foreach(dimensions, index, axis) {
        grid_cell(&grid, "%s", member_text(axis, "name"));
        grid_cell(&grid, "%s", format_figure(json_object_get(axis, "size"), UNIT_COUNT).text);
        grid_cell(&grid, "%s%s", json_is_true(json_object_get(axis, "twisted")) ? "twisted " : "",
                  member_text(axis, "kind"));
        grid_cell(&grid, "%s",
                  format_figure(json_object_get(axis, "payload_Bps"), UNIT_BYTES_PER_S).text);
        grid_cell(&grid, "%s",
                  format_figure(json_object_get(axis, "latency_s"), UNIT_SECONDS).text);
    }
    putchar('\n');
    grid_print(&grid);
}

static void print_system(const struct result *result) {
    const char *description = result_text(result, "description"), *dtype;
    print_heading("%s%s%s", result_text(result, "system"), *description ? ": " : "", description);
    print_fields(result, "chips links diameter bisection_Bps hbm_bytes hbm_Bps");
    json_t *peak;
    json_object_foreach((json_t *)result_json(result, "chip_flops_per_s"), dtype, peak)
        print_line(short_printf("%s peak a chip", dtype).text, "%s",
                   format_figure(peak, UNIT_FLOPS_PER_S).text);
    if (result_number(result, "chip_hour") > 0)
        print_fields(result, "chip_hour");
    if (json_array_size(result_json(result, "dimensions")))
        print_dimensions(result_json(result, "dimensions"));
}

void print_systems(const struct view *view) {
    if (scenario_has(view->scenario, "system") || scenario_has(view->scenario, "topo"))
        print_system(view->results[0]);
    else
        print_presets(view);
}
