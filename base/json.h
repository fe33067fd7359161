/* json.h - making and reading JSON values, where jansson would fail or take many words. */
#ifndef PODSIM_BASE_JSON_H
#define PODSIM_BASE_JSON_H

#include "base/integers.h"

#include <jansson.h>

/* JSON values that are never NULL: text that is no UTF-8 keeps only its ASCII, NaN becomes null,
 * and a count past 63 bits becomes a real. */
json_t *text_to_json(const char *text);
json_t *number_to_json(double value);
json_t *whole_to_json(uint128 value);

/* One line, to 15 figures, as it is printed and stored. Released with free(). */
char *dump_json(const json_t *value);

/* A member that is absent or of another type reads as 0 or "". */
static inline double member_number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static inline json_int_t member_whole(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline const char *member_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Put the objects of `list` in falling order of one member. Equal ones keep their order. For short
 * lists. */
void sort_by_member(json_t *list, const char *key);

#endif
