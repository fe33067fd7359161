#include "api/request.h"

#include "api/execute.h"

#include <stdlib.h>
#include <string.h>

static json_t *parse_object(const char *text, struct error *err) {
    json_error_t problem;
    json_t *object = json_loads(text ? text : "", JSON_REJECT_DUPLICATES, &problem);
    if (json_is_string(json_object_get(object, "command")))
        return object;
    error_set(err, ERROR_INPUT, "a scenario is a JSON object such as {\"command\": \"systems\"}");
    if (!object)
        error_append(err, "; at character %d: %s", problem.position, problem.text);
    json_decref(object);
    return NULL;
}

/* `run` and `sweep` take the scenario itself in place of its file. */
static json_t *with_file_inline(json_t *object) {
    const json_t *file = json_object_get(object, "file");
    char *text = json_is_object(file) ? json_dumps(file, 0) : NULL;
    json_t *copy = json_copy(object);
    if (text)
        json_object_set_new(copy, "file", json_string(text));
    free(text);
    return copy;
}

static struct scenario *read_given(json_t *object, struct error *err) {
    const struct command *command = command_find(member_text(object, "command"), err);
    if (!command)
        return NULL;
    json_t *flat = with_file_inline(object);
    struct arena arena = {0};
    const struct item *map = document_from_json(&arena, UNNAMED_SCENARIO, flat, err);
    struct scenario *given = map ? scenario_of_command(command, map, err) : NULL;
    arena_free(&arena);
    json_decref(flat);
    return given;
}

static bool check_suits_library(const struct scenario *scenario, struct error *err) {
    if (scenario_command_id(scenario) == COMMAND_SERVE)
        return FAIL_INPUT(err, "serve takes over a process and its signals, so the library does "
                               "not run it; start the program, as in `podsim serve --db FILE`");
    if (scenario_command_id(scenario) == COMMAND_MERGE && !scenario_has(scenario, "db"))
        return FAIL_INPUT(err, "merge needs --db, the database to copy the runs into");
    return true;
}

/* Only the caller's own "db" stores: neither the default does, nor one in a scenario's file. */
static bool store_only_if_asked(const struct host_request *request, struct error *err) {
    if (scenario_has(request->given, "db") ||
        !command_has_group(scenario_command(request->scenario), "store"))
        return true;
    scenario_unset(request->scenario, "db");
    return scenario_set(request->scenario, "no-db", "true", err);
}

/* As a list or a range: by itself, or else in the scenario that `run` was given for a file. */
static bool is_given_as_series(const json_t *object, const char *name) {
    const json_t *value = json_object_get(object, name);
    value = value ? value : json_object_get(json_object_get(object, "file"), name);
    return json_is_array(value) ||
           (json_is_string(value) && strstr(json_string_value(value), ".."));
}

/* The shape of a reply follows from the question, so that a list of one size is still a list. */
static bool wants_list(const struct scenario *scenario, const json_t *object) {
    switch (scenario_command_id(scenario)) {
    case COMMAND_SYSTEMS:
        return !scenario_has(scenario, "system") && !scenario_has(scenario, "topo");
    case COMMAND_MODELS:
        return !scenario_has(scenario, "model");
    case COMMAND_EXPLAIN:
    case COMMAND_REPORT:
        return false;
    default:
        break;
    }
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(scenario, i)); i++)
        if (option->flags & OPTION_SERIES && is_given_as_series(object, option->name))
            return true;
    return !scenario_command(scenario)->is_single_run;
}

bool host_request_read(struct host_request *request, const char *json, struct error *err) {
    *request = (struct host_request){0};
    json_t *object = parse_object(json, err);
    request->given = object ? read_given(object, err) : NULL;
    /* Executing checks the rest. */
    if (request->given && (!scenario_command(request->given)->takes_any_option ||
                           scenario_check(request->given, err)))
        request->scenario = scenario_prepare(request->given, err);
    bool ok = request->scenario && check_suits_library(request->scenario, err) &&
              store_only_if_asked(request, err);
    if (ok)
        request->wants_list = wants_list(request->scenario, object);
    else
        drop_unnamed_place(err);
    json_decref(object);
    return ok;
}

void host_request_free(struct host_request *request) {
    scenario_free(request->given);
    scenario_free(request->scenario);
}
