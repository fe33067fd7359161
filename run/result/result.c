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
