#include "cli/text/print.h"

void print_matmul(const struct view *view) {
    const struct result *result = view->results[0];
    print_heading("[%.0f, %.0f] x [%.0f, %.0f] in %s on %s", result_number(result, "m"),
                  result_number(result, "k"), result_number(result, "k"),
                  result_number(result, "n"), result_text(result, "dtype"),
                  result_text(result, "system"));
    print_fields(result, "time_s flops_per_s utilization bound arithmetic_s memory_s launch_s "
                         "scaling_s flops_per_byte energy_j");
    print_footer(view);
}
