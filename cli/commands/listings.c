/* listings.c - the text of the commands that simulate nothing: systems, models, runs, merge and
 * report. */
#include "base/json.h"
#include "cli/text/print.h"

#include <stdio.h>

static struct short_text format_figure(const json_t *number, enum unit unit) {
    return number ? format_quantity(json_number_value(number), unit) : short_printf("-");
}

static void print_presets(const struct view *view) {
    struct text_grid grid = {0};
    grid_columns(&grid, "name|>bf16|>memory|what it is");
    for (size_t i = 0; i < view->count; i++) {
        const struct result *result = view->results[i];
        grid_fields(&grid, result, "name");
        grid_cell(
            &grid, "%s",
            format_figure(result_json(result, "chip_flops_per_s.bf16"), UNIT_FLOPS_PER_S).text);
        grid_fields(&grid, result, "hbm_bytes description");
    }
    grid_print(&grid);
    putchar('\n');
    print_paragraph("Add a size, as in tpu-v5p:8x8x8, tpu-v4:4x4x8:twisted, v5e-256 or h100:512. "
                    "`podsim systems NAME` shows one, and --yaml prints it as a file to edit.");
}

static void print_dimensions(const json_t *dimensions) {
    struct text_grid grid = {0};
    grid_columns(&grid, "axis|>size|wiring|>payload, one way|>latency");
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
    print_answer(result);
    print_fields(result, "chips links diameter bisection_Bps switches network_cables transceivers "
                         "network_price network_power_w hbm_bytes hbm_Bps");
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

void print_models(const struct view *view) {
    if (!scenario_has(view->scenario, "model")) {
        print_results(view, "model parameters active_parameters context description");
        print_paragraph("\n--model also takes a Hugging Face config.json or a YAML file.");
        return;
    }
    const struct result *result = view->results[0];
    const char *description = result_text(result, "description");
    print_heading("%s%s%s", result_text(result, "model"), *description ? ": " : "", description);
    print_answer(result);
    print_fields(result, "parameters active_parameters vision_parameters layers hidden heads "
                         "kv_heads head_dim kv_rank "
                         "sliding_window window_layers ffn experts experts_per_token expert_ffn "
                         "shared_ffn expert_layers vocab context sample_tokens kv_token_bytes "
                         "state_bytes tables lookups");
}

void print_runs(const struct view *view) {
    if (view->count)
        print_results(view, "run_id created_at command op model system scenario.slices chips "
                            "size_bytes time_s label");
    else
        print_paragraph("%s holds no runs yet.", scenario_text(view->scenario, "db"));
}

void print_merge(const struct view *view) {
    print_heading("Merged into %s", scenario_text(view->scenario, "db"));
    print_results(view, "source runs_added runs_present");
}

void print_report(const struct view *view) {
    json_int_t runs = member_whole(view->summary, "runs");
    struct short_text contents =
        short_printf(" with %s run%s", format_count((uint64_t)runs).text, runs == 1 ? "" : "s");
    print_paragraph("Wrote %s%s (%s).", scenario_text(view->scenario, "output"),
                    runs > 0 ? contents.text : "",
                    format_bytes((uint64_t)member_whole(view->summary, "bytes")).text);
}
