/* collective.c - `podsim collective` as text: one run in full, or a row for each size. */
#include "cli/text/print.h"

static void print_title(const struct result *result, const char *sizes) {
    double chips = result_number(result, "chips");
    double members = result_number(result, "group_size");
    struct short_text groups = {""};
    if (same_text(result_text(result, "op"), "send-recv"))
        groups =
            short_printf(", from chip%.0f to chip%.0f", scenario_number(result->scenario, "from"),
                         scenario_number(result->scenario, "to"));
    else if (members < chips)
        groups =
            short_printf(", in %s groups of %s", format_count((uint64_t)(chips / members)).text,
                         format_count((uint64_t)members).text);
    print_heading("%s%s on %s%s", result_text(result, "op"), sizes, system_title(result).text,
                  groups.text);
}

static void print_one(const struct result *result) {
    struct short_text size = format_bytes((uint64_t)result_number(result, "size_bytes"));
    print_title(result, short_printf(" of %s", size.text).text);
    print_fields(result, "time_s algorithm paced_as protocol algbw_Bps busbw_Bps");
    print_line("bandwidth bound", "%s; the run reaches %s of that speed",
               format_seconds(result_number(result, "bound_s")).text,
               format_percent(result_number(result, "bound_fraction")).text);
    print_fields(result, "link_bytes energy_j cost");
    if (result_flag(result, "verified"))
        print_line("verified", "every chip ends with every contribution exactly once");
    print_busiest_links(result);
}

void print_collective(const struct view *view) {
    if (view->count == 1) {
        print_one(view->results[0]);
    } else {
        print_title(view->results[0], "");
        print_results(view, "size_bytes time_s algbw_Bps busbw_Bps bound_fraction algorithm "
                            "paced_as protocol verified");
    }
    print_footer(view);
}
