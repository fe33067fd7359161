#include "cli/text/print.h"

void print_runs(const struct view *view) {
    if (view->count)
        print_results(view, "run_id created_at command op model system scenario.slices chips "
                            "size_bytes time_s label");
    else
        print_paragraph("%s holds no runs yet.", scenario_text(view->scenario, "db"));
}
