/* csv.h - results as CSV.
 *
 * The columns are the keys of all results, nested ones by their dotted path. Lists of objects are
 * left to JSON. Text that a spreadsheet would take for a formula gets a leading apostrophe. */
#ifndef PODSIM_CLI_CSV_H
#define PODSIM_CLI_CSV_H

#include "cli/text/view.h"

void print_csv(const struct view *view);

#endif
