#include "run/session/outcome.h"

#include <stdlib.h>
#include <string.h>

void outcome_free(struct outcome *outcome) {
    result_free(outcome->result);
    free(outcome->failure);
    warnings_free(&outcome->warnings);
    *outcome = (struct outcome){0};
}

void outcome_pack(const struct outcome *outcome, struct text *bytes) {
    json_t *warnings = json_array();
    for (size_t i = 0; i < outcome->warnings.count; i++)
        json_array_append_new(warnings, text_to_json(outcome->warnings.messages[i]));
    json_t *packed = json_pack("{so si so}", "warnings", warnings, "kind", outcome->failure_kind,
                               "failure", text_to_json(outcome->failure));
    const struct result *result = outcome->result;
    if (result)
        json_object_update_new(
            packed,
            json_pack("{sO sO sI so*}", "values", result->values, "notes", result->notes,
                      "identity", (json_int_t)result->identity, "scenario",
                      result->scenario ? scenario_to_json_as_given(result->scenario) : NULL));
    char *line = json_dumps(packed, JSON_COMPACT);
    text_add(bytes, line ? line : "{}");
    text_add_bytes(bytes, "", 1);
    text_add_bytes(bytes, result ? &result->metrics : &(struct metrics){0}, sizeof(struct metrics));
    free(line);
    json_decref(packed);
}

static void fail(struct outcome *outcome, enum error_kind kind, const char *message) {
    outcome->failure_kind = kind;
    outcome->failure = copy_text(message ? message : "a result was lost between ranks");
}

static void unpack_result(const json_t *packed, struct outcome *outcome) {
    const json_t *written = json_object_get(packed, "scenario");
    struct error err;
    struct scenario *scenario = written ? scenario_from_json(written, &err) : NULL;
    if (written && !scenario) {
        fail(outcome, err.kind, err.message);
        return;
    }
    struct result *result = outcome->result = result_new(NULL);
    result->scenario = scenario;
    result->identity = (uint64_t)json_integer_value(json_object_get(packed, "identity"));
    json_object_update(result->values, json_object_get(packed, "values"));
    json_object_update(result->notes, json_object_get(packed, "notes"));
}

const char *outcome_unpack(const char *bytes, struct outcome *outcome) {
    *outcome = (struct outcome){0};
    json_t *packed = json_loads(bytes, 0, NULL);
    const json_t *warnings = json_object_get(packed, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        warnings_add(&outcome->warnings, "%s", json_string_value(json_array_get(warnings, i)));
    bool is_input = json_integer_value(json_object_get(packed, "kind")) == ERROR_INPUT;
    if (json_object_get(packed, "values"))
        unpack_result(packed, outcome);
    else
        fail(outcome, is_input ? ERROR_INPUT : ERROR_RUN,
             json_string_value(json_object_get(packed, "failure")));
    json_decref(packed);
    bytes += strlen(bytes) + 1;
    if (outcome->result)
        memcpy(&outcome->result->metrics, bytes, sizeof(struct metrics));
    return bytes + sizeof(struct metrics);
}
