/* sweep.h - a sweep's table, which may have too many rows for their results to be kept. */
#ifndef PODSIM_CLI_COMMANDS_SWEEP_H
#define PODSIM_CLI_COMMANDS_SWEEP_H

#include "run/wording/sweep_answer.h"

/* A zeroed struct is empty. */
struct sweep_table {
    json_t *columns;   /* the first value of each key; null until there is one */
    struct text cells; /* row by row, each ended by a NUL */
    struct sweep_answer *answer;
};

void sweep_table_add(struct sweep_table *table, const struct result *result);
void sweep_table_print(struct sweep_table *table); /* and free it */

#endif
