/* format.c - a result's values as people read them, in the units of field_table.c. */
#include "run/result/fields.h"
#include "run/result/result.h"

#include <string.h>

static struct short_text format_number(const struct result *result, const char *key,
                                       const json_t *value) {
    const struct field *field = field_find(key);
    if (!field && strchr(key, '.'))
        field = field_find(strrchr(key, '.') + 1);
    double number = json_number_value(value);
    if (field && field->type == FIELD_MONEY)
        return format_money(number, result_text(result, "currency"));
    if (field && field->type == FIELD_QUANTITY)
        return format_quantity(number, field->unit);
    return format_quantity(number, json_is_integer(value) ? UNIT_COUNT : UNIT_NUMBER);
}

static void format_value(const struct result *result, const char *key, const json_t *value,
                         struct text *text) {
    const char *separator = "", *member_key;
    json_t *member;
    size_t index;
    if (!value || json_is_null(value)) {
        text_add(text, "-");
    } else if (json_is_string(value)) {
        text_add(text, json_string_value(value));
    } else if (json_is_boolean(value)) {
        text_add(text, json_is_true(value) ? "yes" : "no");
    } else if (json_is_number(value)) {
        text_add(text, format_number(result, key, value).text);
    } else if (json_is_array(value)) {
        json_array_foreach(value, index, member) {
            text_add(text, index ? ", " : "");
            format_value(result, key, member, text);
        }
    } else {
        json_object_foreach((json_t *)value, member_key, member) {
            text_printf(text, "%s%s ", separator, member_key);
            format_value(result, member_key, member, text);
            separator = ", ";
        }
    }
}

void result_format(const struct result *result, const char *key, struct text *text) {
    format_value(result, key, result_json(result, key), text);
}
