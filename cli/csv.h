/* csv.h - results as CSV.
 *
 * The columns are the keys of all results, nested ones by their dotted path. Lists of objects are
 * left to JSON. Text that a spreadsheet would take for a formula gets a leading apostrophe. */
#ifndef PODSIM_CLI_CSV_H
#define PODSIM_CLI_CSV_H

#include "base/json.h"
#include "base/text.h"

/* A zeroed struct is empty. */
struct csv_table {
    json_t *columns;
    struct text rows;          /* each ended by a NUL */
    LIST_OF(size_t) row_cells; /* a row lacks the columns that later ones brought */
};

void csv_table_add(struct csv_table *table, json_t *values);
void csv_table_print(struct csv_table *table); /* and free it */

#endif
