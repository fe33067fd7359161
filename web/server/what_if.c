/* what_if.c - the scenarios that a request may ask for, and the form that asks for them.
 *
 * A request never names a file. A run that reads files is changed through "base": its paths come
 * from the database, where only its owner's command line can have put them. */

#include "web/server/api.h"

#include "base/files/embedded.h"
#include "base/files/input.h"
#include "base/suggest.h"
#include "hardware/system_name.h"
#include "run/scenario/scenario.h"
#include "workloads/inference/stack.h"
#include "workloads/models/readers/load.h"
#include "workloads/training/stack.h"

#include <string.h>

static bool stores_runs(const struct command *command) {
    return command_has_group(command, "store") && !command->takes_any_option;
}

static bool is_settable(const struct option *option) {
    return !(option->flags & OPTION_LOCAL) && option->type != OPTION_INPUT &&
           option->type != OPTION_OUTPUT;
}

static bool names_systems(const struct option *option) {
    return has_word("system systems recorded-on", option->name);
}

/* The names that an option is known to take. `command` is the one that runs. */
static const char *const *known_names(struct arena *arena, enum command_id command,
                                      const struct option *option, size_t *count) {
    *count = 0;
    if (option->type == OPTION_CHOICE)
        return arena_split(arena, option->value, "|", count);
    if (names_systems(option))
        return system_preset_names(arena, count);
    if (same_text(option->name, "model"))
        return model_preset_names(arena, count);
    if (same_text(option->name, "stack") && command == COMMAND_TRAIN)
        return stack_preset_names(arena, count);
    if (same_text(option->name, "stack") && command == COMMAND_INFER)
        return serving_stack_names(arena, count);
    return NULL;
}

static json_t *choices_of(const struct command *command, const struct option *option) {
    struct arena arena = {0};
    size_t count;
    const char *const *names =
        known_names(&arena, (enum command_id)(command - command_table), option, &count);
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

static json_t *form_of(const struct command *command, const struct command *wrapped) {
    json_t *form = json_array();
    for (const struct option *option = NULL;
         (option = command_next_option(command, wrapped, option));)
        if (is_settable(option) && !same_text(option->name, command->wraps))
            json_array_append_new(form,
                                  json_pack("{ss ss ss ss so sb}", "name", option->name, "type",
                                            input_type(option), "help", option->help, "placeholder",
                                            option->fallback ? option->fallback : "", "choices",
                                            choices_of(wrapped ? wrapped : command, option),
                                            "required", command_requires(command, option)));
    return form;
}

/* A command that wraps another has a form for each: "compare train". */
static void add_wrapping_forms(json_t *forms, const struct command *command) {
    struct arena arena = {0};
    size_t count;
    const char **names =
        arena_split(&arena, command_option(command, NULL, command->wraps)->value, "|", &count);
    for (size_t i = 0; i < count; i++)
        json_object_set_new(forms, arena_format(&arena, "%s %s", command->name, names[i]),
                            form_of(command, command_find(names[i], &(struct error){0})));
    arena_free(&arena);
}

json_t *what_if_form(void) {
    json_t *forms = json_object();
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        if (command->wraps)
            add_wrapping_forms(forms, command);
        else if (stores_runs(command))
            json_object_set_new(forms, command->name, form_of(command, NULL));
    }
    return forms;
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

static struct suggestion nearest_name(struct arena *arena, const struct scenario *scenario,
                                      const struct option *option, const char *typed) {
    if (names_systems(option))
        return system_name_suggest(arena, typed);
    struct suggestion suggestion = {.typed = typed};
    size_t count;
    const char *const *names = known_names(arena, scenario_command_id(scenario), option, &count);
    for (size_t i = 0; names && i < count; i++)
        suggestion_offer(&suggestion, names[i]);
    return suggestion;
}

/* "meta-llama/Llama-3-70B", as Hugging Face names a model. */
static bool is_hub_name(const struct option *option, const char *text) {
    const char *slash = strchr(text, '/');
    return same_text(option->name, "model") && slash && !strchr("/.~", *text) &&
           !looks_like_path(slash + 1);
}

/* For what is no preset: "h100 64" is answered with "h100:64", and "meta-llama/Llama-3-70B" with
 * "llama3-70b". Files are spoken of only where one may have been meant. */
static bool refuse_name(const struct scenario *scenario, const struct option *option,
                        const char *text, struct error *err) {
    struct arena arena = {0};
    const char *slash = strrchr(text, '/');
    struct suggestion suggestion = nearest_name(&arena, scenario, option, slash ? slash + 1 : text);
    bool is_file =
        option->type != OPTION_PRESET ||
        (!is_hub_name(option, text) && (looks_like_path(text) || option_names_file(option, text)));
    if (is_file)
        error_set(err, ERROR_INPUT,
                  "%s: a request cannot name a file; run it once from the command line, then "
                  "change that run",
                  option->name);
    else
        error_set(err, ERROR_INPUT, "%s: no preset is called '%.100s'", option->name, text);
    if (option_takes_lists(option) && strchr(text, ' ') && !is_file)
        error_append(err, " (commas go between names)");
    if (suggestion.nearest && (!is_file || suggestion_is_near(&suggestion)))
        error_append(err, "; did you mean '%s'?", suggestion.nearest);
    arena_free(&arena);
    return false;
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
                return refuse_name(scenario, option, texts[v], err);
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
    json_object_del(object, "study");
    return object;
}

/* The scenario of a stored run, or that of the `compare` or `plan` that made it. */
static struct scenario *load_base(struct store *store, int64_t run_id, bool of_study,
                                  struct error *err) {
    struct result *run = store_load(store, run_id, err);
    const json_t *study = run ? json_object_get(run->notes, "study") : NULL;
    struct scenario *base = NULL;
    if (run && !of_study)
        base = scenario_copy(run->scenario);
    else if (study)
        base = scenario_from_json(study, err);
    else if (run)
        error_set(err, ERROR_INPUT,
                  "study: run %lld keeps no compare or plan; change it as \"base\"",
                  (long long)run_id);
    result_free(run);
    return base;
}

struct scenario *what_if_scenario(struct store *store, const json_t *request, struct error *err) {
    const json_t *run_id = json_object_get(request, "base");
    const json_t *study_id = json_object_get(request, "study"), *id = run_id ? run_id : study_id;
    if (!json_is_object(request) || (id && json_integer_value(id) < 1) || (run_id && study_id)) {
        error_set(err, ERROR_INPUT,
                  "the body must be a scenario, or changes to one run or study, such as "
                  "{\"base\": 1, \"size\": \"2GiB\"}");
        return NULL;
    }
    struct scenario *base = id ? load_base(store, json_integer_value(id), study_id, err) : NULL;
    if (id && !base)
        return NULL;
    json_t *object = merged(base, request);
    struct scenario *scenario = scenario_from_json(object, err);
    if (scenario && !check_allowed(scenario, base, err)) {
        scenario_free(scenario);
        scenario = NULL;
    }
    json_decref(object);
    scenario_free(base);
    return scenario;
}
