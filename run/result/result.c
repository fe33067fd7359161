#include "run/result/result.h"

#include "sim/run.h"
#include "topology/machine.h"

#include <stdlib.h>
#include <string.h>

struct result *result_new(const struct scenario *scenario) {
    struct result *result = allocate(1, sizeof *result);
    result->scenario = scenario ? scenario_copy(scenario) : NULL;
    result->values = json_object();
    result->notes = json_object();
    return result;
}

void result_drop_details(struct result *result) {
    if (result->run)
        run_free(result->run);
    if (result->program)
        program_free(result->program);
    if (result->machine)
        machine_free(result->machine);
    result->run = NULL;
    result->program = NULL;
    result->machine = NULL;
    text_free(&result->packed_rows);
}

void result_free(struct result *result) {
    if (!result)
        return;
    result_drop_details(result);
    scenario_free(result->scenario);
    json_decref(result->values);
    json_decref(result->notes);
    free(result);
}

void result_set_json(struct result *result, const char *key, json_t *value) {
    json_object_set_new(result->values, key, value ? value : json_null());
}

void result_set_number(struct result *result, const char *key, double value) {
    result_set_json(result, key, number_to_json(value));
}

void result_set_whole(struct result *result, const char *key, uint64_t value) {
    result_set_json(result, key, whole_to_json(value));
}

void result_set_text(struct result *result, const char *key, const char *text) {
    result_set_json(result, key, text_to_json(text));
}

void result_set_flag(struct result *result, const char *key, bool value) {
    result_set_json(result, key, json_boolean(value));
}

void result_give_warnings(struct result *result, const struct warnings *warnings) {
    if (result_has(result, "warnings"))
        return;
    json_t *messages = json_array();
    for (size_t i = 0; warnings && i < warnings->count; i++)
        json_array_append_new(messages, text_to_json(warnings->messages[i]));
    result_set_json(result, "warnings", messages);
}

/* A key may hold dots of its own, so the whole of what is left is tried first. */
static const json_t *follow(const json_t *object, const char *path) {
    const json_t *value = json_object_get(object, path);
    const char *dot = strchr(path, '.');
    if (value || !dot)
        return value;
    return follow(json_object_getn(object, path, (size_t)(dot - path)), dot + 1);
}

const json_t *result_json(const struct result *result, const char *key) {
    const json_t *value = follow(result->values, key);
    return json_is_null(value) ? NULL : value;
}

bool result_has(const struct result *result, const char *key) {
    return result_json(result, key);
}

double result_number(const struct result *result, const char *key) {
    return json_number_value(result_json(result, key));
}

const char *result_text(const struct result *result, const char *key) {
    const char *text = json_string_value(result_json(result, key));
    return text ? text : "";
}

bool result_flag(const struct result *result, const char *key) {
    const json_t *value = result_json(result, key);
    return json_is_true(value);
}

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
    if (ends_with(key, "_bytes"))
        return format_quantity(number, UNIT_BYTES);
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

struct short_text result_figure(const struct result *result, const char *key) {
    const json_t *value = result_json(result, key);
    return value ? format_number(result, key, value) : short_printf("-");
}
