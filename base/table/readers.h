/* readers.h - what the files of table.h share. `known` is ended by NULL. */
#ifndef PODSIM_BASE_TABLE_READERS_H
#define PODSIM_BASE_TABLE_READERS_H

#include "base/table/table.h"

/* Each leaves the table without columns if the text has none that is known. */
bool table_read_csv(struct table *table, const char *text, const char *const *known,
                    implied_header *header_of, struct error *err);
bool table_read_json(struct table *table, char *text, const char *const *known, struct error *err);

/* The one of `known` that `name` spells, or NULL. */
const char *table_known_as(const char *const *known, const char *name);

/* A new last row, with every cell empty. NULL if the table would be too large. */
const char **table_add_row(struct table *table, uint32_t line, struct error *err);

void table_find_decimal_marks(struct table *table); /* of a CSV file, once all rows are in */

#endif
