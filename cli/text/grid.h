/* grid.h - a table with aligned columns. Name the columns, add cells row by row, then print. */
#ifndef PODSIM_CLI_TEXT_GRID_H
#define PODSIM_CLI_TEXT_GRID_H

#include "run/result/result.h"

enum alignment {
    ALIGN_LEFT,
    ALIGN_RIGHT
};

/* A zeroed struct is empty. */
struct text_grid {
    const char **cells; /* the headings first */
    enum alignment *alignments;
    size_t columns, count, capacity;
    struct arena arena;
};

void grid_column(struct text_grid *grid, const char *heading, enum alignment alignment);
void grid_cell(struct text_grid *grid, const char *format, ...) PRINTF_LIKE(2, 3);
void grid_field(struct text_grid *grid, const struct result *result, const char *key); /* a cell */
void grid_print(struct text_grid *grid); /* and free it */

#endif
