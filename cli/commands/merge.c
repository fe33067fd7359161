#include "cli/text/print.h"

void print_merge(const struct view *view) {
    print_heading("Merged into %s", scenario_text(view->scenario, "db"));
    print_results(view, "source runs_added runs_present");
}
