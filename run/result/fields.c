#include "run/result/fields.h"

const struct field *field_find(const char *key) {
    for (const struct field *field = field_table; field->key; field++)
        if (same_text(field->key, key))
            return field;
    return NULL;
}
