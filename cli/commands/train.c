#include "base/json.h"
#include "cli/text/print.h"

#define NEGLIGIBLE_SHARE 1e-6 /* of a step: what rounding leaves */

static void print_part_of_step(const struct result *result, const char *label, const char *key) {
    double part_s = result_number(result, key);
    double share = part_s / result_number(result, "time_s");
    if (share < NEGLIGIBLE_SHARE)
        print_line(label, "none");
    else
        print_line(label, "%s (%s)", format_seconds(part_s).text, format_percent(share).text);
}

static struct short_text bytes_at(const struct result *result, const char *key) {
    return format_quantity(result_number(result, key), UNIT_BYTES);
}

static void print_memory(const struct result *result) {
    print_line("memory, fullest chip", "%s of %s%s", bytes_at(result, "memory_bytes").text,
               bytes_at(result, "memory.capacity_bytes").text,
               result_flag(result, "fits") ? "" : ": does not fit");
    print_line("  weights", "%s", bytes_at(result, "memory.weights_bytes").text);
    print_line("  gradients", "%s", bytes_at(result, "memory.gradients_bytes").text);
    print_line("  optimiser state", "%s", bytes_at(result, "memory.optimizer_bytes").text);
    print_line("  activations", "%s", bytes_at(result, "memory.activations_bytes").text);
    print_fields(result, "offloaded_bytes");
}

static void print_communication(const struct result *result) {
    const json_t *rows = result_json(result, "traffic");
    if (json_array_size(rows) == 0)
        return;
    struct text_grid grid = {0};
    grid_column(&grid, "axis", ALIGN_LEFT);
    grid_column(&grid, "operation", ALIGN_LEFT);
    grid_column(&grid, "count", ALIGN_RIGHT);
    grid_column(&grid, "sent by a chip", ALIGN_RIGHT);
    grid_column(&grid, "time, hidden or not", ALIGN_RIGHT);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        grid_cell(&grid, "%s", member_text(row, "axis"));
        grid_cell(&grid, "%s", member_text(row, "op"));
        grid_cell(&grid, "%s", format_quantity(member_number(row, "count"), UNIT_NUMBER).text);
        grid_cell(&grid, "%s", format_quantity(member_number(row, "sent_bytes"), UNIT_BYTES).text);
        grid_cell(&grid, "%s", format_seconds(member_number(row, "time_s")).text);
    }
    print_paragraph("%s", "");
    grid_print(&grid);
}

static void print_whole_run(const struct result *result) {
    if (!result_flag(result, "fits"))
        print_heading("It does not fit in memory, so it cannot run as the figures below suppose");
    else if (result_has(result, "total_cost"))
        print_heading(
            "%s %s take %s and cost %s",
            format_quantity(scenario_number(result->scenario, "tokens"), UNIT_NUMBER).text,
            result_has(result, "samples_per_s") ? "samples" : "tokens",
            format_seconds(result_number(result, "total_s")).text,
            format_money(result_number(result, "total_cost"), result_text(result, "currency"))
                .text);
}

void print_train(const struct view *view) {
    const struct result *result = view->results[0];
    print_heading("%s on %s: %s a step, at %s MFU", result_text(result, "model"),
                  system_title(result).text, format_seconds(result_number(result, "time_s")).text,
                  format_percent(result_number(result, "mfu")).text);
    print_whole_run(result);
    print_fields(result, "steps tokens_per_s batch seq_len dtype stack layout_options");
    if (*result_text(result, "placement"))
        print_fields(result, "placement");
    print_part_of_step(result, "compute", "compute_s");
    print_part_of_step(result, "exposed communication", "exposed_comm_s");
    print_part_of_step(result, "bubble", "bubble_s");
    print_memory(result);
    print_communication(result);
    print_gain_of_slices(result);
    print_bill(result);
    print_footer(view);
}
