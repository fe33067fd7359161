/* baseline.h - runs beside their baselines (run/commands/baseline.h). Without one, nothing is
 * printed. */
#ifndef PODSIM_CLI_TEXT_BASELINE_H
#define PODSIM_CLI_TEXT_BASELINE_H

#include "cli/text/view.h"

void print_fault_cost(const struct view *view);         /* and a blank line */
void print_gain_of_slices(const struct result *result); /* after a blank line */

#endif
