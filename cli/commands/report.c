#include "base/json.h"
#include "cli/text/print.h"

void print_report(const struct view *view) {
    json_int_t runs = member_whole(view->summary, "runs");
    struct short_text contents =
        short_printf(" with %s run%s", format_count((uint64_t)runs).text, runs == 1 ? "" : "s");
    print_paragraph("Wrote %s%s (%s).", scenario_text(view->scenario, "output"),
                    runs > 0 ? contents.text : "",
                    format_bytes((uint64_t)member_whole(view->summary, "bytes")).text);
}
