/* what_if.c - the scenarios that a request may ask for, and the form that asks for them.
 *
 * A request never names a file. A run that reads files is changed through "base": its paths come
 * from the database, where only its owner's command line can have put them. */

#include "web/server/api.h"

#include "base/files/input.h"
#include "hardware/system.h"
#include "run/scenario/scenario.h"

#include <string.h>

static bool stores_runs(const struct command *command) {
    return command_has_group(command, "store") && !command->takes_any_option;
}

static bool is_settable(const struct option *option) {
    return !(option->flags & OPTION_LOCAL) && option->type != OPTION_INPUT &&
           option->type != OPTION_OUTPUT;
}

static json_t *choices_of(const struct option *option) {
    struct arena arena = {0};
    size_t count = 0;
    const char **names = NULL;
    if (option->type == OPTION_CHOICE)
        names = arena_split(&arena, option->value, "|", &count);
    else if (same_text(option->name, "system"))
        names = system_preset_names(&arena, &count);
    json_t *choices = json_array();
    for (size_t i = 0; names && i < count; i++)
        json_array_append_new(choices, json_string(names[i]));
    arena_free(&arena);
    return choices;
}

static const char *input_type(const struct option *option) {
    if (option->type == OPTION_SWITCH)
        return "switch";
    if (option->flags & OPTION_REPEATABLE)
        return "list";
    return option->type == OPTION_CHOICE && !option_takes_lists(option) ? "choice" : "value";
}

static json_t *form_option(const struct command *command, const struct option *option) {
    return json_pack("{ss ss ss ss so sb}", "name", option->name, "type", input_type(option),
                     "help", option->help, "placeholder", option->fallback ? option->fallback : "",
                     "choices", choices_of(option), "required", command_requires(command, option));
}

json_t *what_if_form(void) {
    json_t *form = json_object();
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        if (!stores_runs(command) || !command->is_single_run)
            continue;
        json_t *options = json_array();
        for (const struct option *option = NULL;
             (option = command_next_option(command, NULL, option));)
            if (is_settable(option))
                json_array_append_new(options, form_option(command, option));
        json_object_set_new(form, command->name, options);
    }
    return form;
}

/* Stricter than option_names_file(): readers trim blanks, and look inside a model's folder. */
static bool could_be_file(const struct option *option, const char *text) {
    if (option->type != OPTION_PRESET)
        return option_names_file(option, text);
    static const char name_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:";
    struct arena arena = {0};
    bool could_be = text[strspn(text, name_characters)] || *text == '.' || strstr(text, ".y") ||
                    strstr(text, ".json") || option_names_file(option, text) ||
                    input_exists(arena_format(&arena, "%s/config.json", text));
    arena_free(&arena);
    return could_be;
}

static bool was_stored(const struct scenario *base, const struct option *option, const char *text) {
    size_t count = 0;
    const char *const *texts = base ? scenario_texts(base, option->name, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (same_text(texts[i], text))
            return true;
    return false;
}

static bool check_allowed(const struct scenario *scenario, const struct scenario *base,
                          struct error *err) {
    if (!stores_runs(scenario_command(scenario)))
        return FAIL_INPUT(err, "%s makes no run, so the server does not start it",
                          scenario_command(scenario)->name);
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(scenario, i)); i++) {
        size_t count;
        const char *const *texts = scenario_texts(scenario, option->name, &count);
        for (size_t v = 0; v < count; v++)
            if (could_be_file(option, texts[v]) && !was_stored(base, option, texts[v]))
                return FAIL_INPUT(err,
                                  "%s: a request cannot name a file; run it once from the command "
                                  "line, then change that run",
                                  option->name);
        if (option->flags & OPTION_LOCAL)
            return FAIL_INPUT(err, "%s: a request cannot say where results go", option->name);
    }
    return scenario_check(scenario, err);
}

static json_t *merged(const struct scenario *base, const json_t *request) {
    json_t *object = base ? scenario_to_json(base) : json_object();
    json_object_del(object, "label"); /* it named the other run */
    json_object_update(object, (json_t *)request);
    json_object_del(object, "base");
    return object;
}

struct scenario *what_if_scenario(struct store *store, const json_t *request, struct error *err) {
    const json_t *base_id = json_object_get(request, "base");
    if (!json_is_object(request) || (base_id && json_integer_value(base_id) < 1)) {
        error_set(err, ERROR_INPUT,
                  "the body must be a scenario, or changes to a run, such as "
                  "{\"base\": 1, \"size\": \"2GiB\"}");
        return NULL;
    }
    struct result *run = base_id ? store_load(store, json_integer_value(base_id), err) : NULL;
    if (base_id && !run)
        return NULL;
    const struct scenario *base = run ? run->scenario : NULL;
    json_t *object = merged(base, request);
    struct scenario *scenario = scenario_from_json(object, err);
    if (scenario && !check_allowed(scenario, base, err)) {
        scenario_free(scenario);
        scenario = NULL;
    }
    json_decref(object);
    result_free(run);
    return scenario;
}
