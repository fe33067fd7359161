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

/* Without a pipeline, a chip idles only while its host launches kernels. */
static const char *idle_label(const struct result *result) {
    bool idles =
        result_number(result, "bubble_s") >= NEGLIGIBLE_SHARE * result_number(result, "time_s");
    return idles && result_number(result, "layout.pp") == 1 ? "waiting for the host" : "bubble";
}

static void print_memory(const struct result *result) {
    print_line("memory, fullest chip", "%s of %s%s", result_figure(result, "memory_bytes").text,
               result_figure(result, "memory.capacity_bytes").text,
               result_flag(result, "fits") ? "" : ": does not fit");
    print_line("  weights", "%s", result_figure(result, "memory.weights_bytes").text);
    print_line("  gradients", "%s", result_figure(result, "memory.gradients_bytes").text);
    print_line("  optimiser state", "%s", result_figure(result, "memory.optimizer_bytes").text);
    print_line("  activations", "%s", result_figure(result, "memory.activations_bytes").text);
    print_line("  runtime", "%s", result_figure(result, "memory.runtime_bytes").text);
    print_fields(result, "offloaded_bytes");
}

static void print_communication(const struct result *result) {
    const json_t *rows = result_json(result, "traffic");
    if (json_array_size(rows) == 0)
        return;
    struct text_grid grid = {0};
    grid_columns(&grid, "axis|operation|>count|>sent by a chip|>time, hidden or not");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const struct result row = {.values = json_array_get(rows, i)};
        grid_fields(&grid, &row, "axis op");
        grid_cell(&grid, "%s", format_quantity(result_number(&row, "count"), UNIT_NUMBER).text);
        grid_fields(&grid, &row, "sent_bytes time_s");
    }
    print_paragraph("%s", "");
    grid_print(&grid);
}

void print_train(const struct view *view) {
    const struct result *result = view->results[0];
    print_fields(result, "steps tokens_per_s batch seq_len dtype stack layout_options");
    if (*result_text(result, "placement"))
        print_fields(result, "placement");
    print_part_of_step(result, "compute", "compute_s");
    print_part_of_step(result, "exposed communication", "exposed_comm_s");
    print_part_of_step(result, idle_label(result), "bubble_s");
    print_memory(result);
    print_communication(result);
    print_gain_of_slices(result);
    print_stack_flags(result);
    print_bill(result);
    print_footer(view);
}
