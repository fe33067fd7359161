/* calibrate.c - each test row by row, then the fit, and last the verdict, where it stays in view.
 */
#include "analysis/calibrate/verdict.h"
#include "base/json.h"
#include "cli/text/print.h"

#include <stdio.h>

#define BYTES_PER_GIGABIT 125e6

static void add_prediction(struct text_grid *grid, const struct result *timing, const char *key) {
    double deviation = result_number(timing, key) / result_number(timing, "measured_s") - 1;
    grid_fields(grid, timing, key);
    grid_cell(grid, "%+.1f%%", 100 * deviation);
}

static void print_test(const struct result *test) {
    double groups = result_number(test, "groups");
    print_heading("%s on %s%.0f GPUs (%s)", result_text(test, "op"),
                  groups > 1 ? short_printf("%.0f groups of ", groups).text : "",
                  result_number(test, "chips") / groups, result_text(test, "file"));
    struct text_grid grid = {0};
    grid_columns(&grid, ">size|>measured|>expected|>error|>fitted|>error");
    const json_t *timings = result_json(test, "timings");
    for (size_t i = 0; i < json_array_size(timings); i++) {
        const struct result timing = {.values = json_array_get(timings, i)};
        grid_fields(&grid, &timing, "size_bytes measured_s");
        add_prediction(&grid, &timing, "before_s");
        add_prediction(&grid, &timing, "after_s");
    }
    grid_print(&grid);
    putchar('\n');
}

static void print_constants(const json_t *constants) {
    struct text_grid grid = {0};
    grid_columns(&grid, "key|>before|>after");
    for (size_t i = 0; i < json_array_size(constants); i++)
        grid_fields(&grid, &(struct result){.values = json_array_get(constants, i)},
                    "key before after");
    putchar('\n');
    grid_print(&grid);
}

static void print_fit(const struct result *result, const char *output) {
    print_heading("The fit to %s, by the median over %.0f rows", result_text(result, "system"),
                  result_number(result, "rows"));
    print_fields(result, "error_before error_after");
    if (json_array_size(result_json(result, "constants")))
        print_constants(result_json(result, "constants"));
    putchar('\n');
    if (output)
        print_paragraph("Wrote %s; use it as --system %s, or at another size as %s:64.", output,
                        output, output);
    else
        print_paragraph("Add --output FILE to write the fitted system.");
}

/* NULL if the test has no such sizes. */
static const json_t *range_of(const json_t *test, enum size_range range) {
    return json_object_get(json_object_get(test, "ranges"), range_rules[range].key);
}

static bool has_verdict(const json_t *judged, enum verdict verdict) {
    return same_text(member_text(judged, "verdict"), verdict_names[verdict]);
}

static void add_summary(struct text_grid *grid, json_t *values) {
    const struct result test = {.values = values};
    grid_fields(grid, &test, "op chips busbw_Bps expected_busbw_Bps");
    for (enum size_range range = RANGE_SMALL; range < RANGE_COUNT; range++) {
        const json_t *judged = range_of(values, range);
        if (judged)
            grid_cell(grid, "%.2f %s", member_number(judged, "slowdown"),
                      member_text(judged, "verdict"));
        else
            grid_cell(grid, "-");
    }
}

static void print_summaries(const json_t *tests) {
    struct text_grid grid = {0};
    grid_columns(&grid, "test|>GPUs|>busbw|>expected");
    for (enum size_range range = RANGE_SMALL; range < RANGE_COUNT; range++)
        grid_column(&grid, range_rules[range].sizes, ALIGN_LEFT);
    for (size_t i = 0; i < json_array_size(tests); i++)
        add_summary(&grid, json_array_get(tests, i));
    print_heading("Bus bandwidth at the largest size, and measured over expected time");
    grid_print(&grid);
    putchar('\n');
}

/* Each holds if it does of any test. */
struct findings {
    bool spans_nodes, lacks_large_sizes;
    bool slow_in_a_node, slow_across_nodes;
    bool slow_in_software; /* at some sizes, with no sign that the links are to blame */
};

static bool is_slow_anywhere(const json_t *test) {
    for (enum size_range range = RANGE_SMALL; range < RANGE_COUNT; range++)
        if (has_verdict(range_of(test, range), VERDICT_SLOW))
            return true;
    return false;
}

/* Only sizes that the links bound can put the blame on them. */
static bool has_slow_links(const json_t *test) {
    double shortfall = member_number(test, "expected_busbw_Bps") / member_number(test, "busbw_Bps");
    bool tests_links = range_of(test, RANGE_MEDIUM) || range_of(test, RANGE_LARGE);
    return has_verdict(test, VERDICT_SLOW) && tests_links &&
           shortfall > range_rules[RANGE_LARGE].spread;
}

static struct findings findings_in(const json_t *tests) {
    struct findings found = {0};
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);
        bool slow_links = has_slow_links(test), spans_nodes = member_whole(test, "nodes") > 1;
        found.spans_nodes |= spans_nodes;
        found.lacks_large_sizes |= !range_of(test, RANGE_LARGE);
        found.slow_in_a_node |= slow_links && !spans_nodes;
        found.slow_across_nodes |= slow_links && spans_nodes;
        found.slow_in_software |= !slow_links && is_slow_anywhere(test);
    }
    return found;
}

static void print_advice(const struct result *result, struct findings found) {
    if (found.slow_in_a_node)
        print_paragraph("Within a node, look for a link that is down or degraded, and for NVLS or "
                        "peer-to-peer copies turned off. If the node is wired otherwise, give "
                        "--system a file from `podsim systems --topo`.");
    if (found.slow_across_nodes)
        print_paragraph(
            "Across nodes, look for a degraded cable, a NIC that NCCL leaves unused, or "
            "GPUDirect RDMA turned off. A log of one node tells which side is slow.");
    if (has_verdict(result->values, VERDICT_FAST))
        print_paragraph("The cluster may have faster links or NICs, or switches that reduce "
                        "(SHARP).");
    if (found.slow_in_software)
        print_paragraph(
            "Where only the smaller sizes are slow, look at software and not at links: "
            "NCCL's version and settings, the host, or one process driving several GPUs.");
    if (found.spans_nodes)
        print_paragraph(
            "A node is taken to have %.0f GPUs and %.0f NICs of %g Gb/s; --set nic.count "
            "and nic.bandwidth change that.",
            result_number(result, "node_chips"), result_number(result, "node_nics"),
            result_number(result, "nic_Bps") / BYTES_PER_GIGABIT);
    if (found.lacks_large_sizes)
        print_paragraph("Not every test has sizes %s, where a slow link shows best. For a surer "
                        "verdict, run nccl-tests with -e 8G.",
                        range_rules[RANGE_LARGE].sizes);
}

void print_calibrate(const struct view *view) {
    const struct result *result = view->results[0];
    const json_t *tests = result_json(result, "tests");
    print_answer(result);
    print_advice(result, findings_in(tests));
    putchar('\n');
    print_summaries(tests);
    for (size_t i = 0; i < json_array_size(tests); i++)
        print_test(&(struct result){.values = json_array_get(tests, i)});
    print_fit(result, scenario_text(view->scenario, "output"));
}
