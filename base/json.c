#include "base/json.h"

#include "base/c_locale.h"
#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

json_t *text_to_json(const char *text) {
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    char *ascii = copy_text(text);
    for (char *at = ascii; *at; at++)
        *at = *at & 0x80 ? '?' : *at;
    string = json_string(ascii);
    free(ascii);
    return string;
}

json_t *number_to_json(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *whole_to_json(uint128 value) {
    return value <= INT64_MAX ? json_integer((json_int_t)value) : json_real((double)value);
}

char *dump_json(const json_t *value) {
    IN_C_LOCALE;
    char *line = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG));
    return line ? line : copy_text("null");
}

void sort_by_member(json_t *list, const char *key) {
    for (size_t sorted = 1; sorted < json_array_size(list); sorted++) {
        json_t *item = json_incref(json_array_get(list, sorted));
        size_t place = sorted;
        while (place > 0 &&
               member_number(json_array_get(list, place - 1), key) < member_number(item, key))
            place--;
        json_array_remove(list, sorted);
        json_array_insert_new(list, place, item);
    }
}
