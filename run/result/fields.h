/* fields.h - the one table of result keys (field_table.c): the label and unit of each figure. */
#ifndef PODSIM_RUN_RESULT_FIELDS_H
#define PODSIM_RUN_RESULT_FIELDS_H

#include "base/units.h"

enum field_type {
    FIELD_QUANTITY, /* in `unit` */
    FIELD_MONEY,    /* in the result's "currency" */
    FIELD_TEXT,
    FIELD_FLAG,
    FIELD_NESTED, /* an object or an array */
};

struct field {
    const char *key;
    const char *label;
    enum field_type type;
    enum unit unit;
};

/* Ended by a NULL key. */
extern const struct field field_table[];

const struct field *field_find(const char *key); /* NULL if it has no row */

#endif
