/* csv.h - results as CSV.
 *
 * The columns are the keys of all results, nested ones by their dotted path. Lists of objects are
 * left to JSON. Text that a spreadsheet would take for a formula gets a leading apostrophe. */
#ifndef PODSIM_CLI_CSV_H
#define PODSIM_CLI_CSV_H

#include "base/json.h"
#include "base/text.h"

struct csv_line {
    const char *text;
    size_t cells; /* later rows may have more */
};

/* A zeroed struct is empty. */
struct csv_table {
    json_t *columns;
    struct arena arena; /* which grows without copying */
    LIST_OF(struct csv_line) rows;
};

void csv_table_add(struct csv_table *table, json_t *values);
void csv_table_print(struct csv_table *table); /* and free it */

#endif
