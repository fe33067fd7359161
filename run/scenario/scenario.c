#include "run/scenario/scenario.h"

#include "base/files/input.h"
#include "base/suggest.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct setting {
    const struct option *option;
    const char **values;
    size_t count, capacity;
};

struct scenario {
    const struct command *command, *wrapped;
    struct setting *settings; /* in the order of the table; none is without values */
    size_t count, capacity;
    struct arena arena;
};

struct scenario *scenario_new(const struct command *command) {
    struct scenario *scenario = allocate(1, sizeof *scenario);
    scenario->command = command;
    return scenario;
}

void scenario_free(struct scenario *scenario) {
    if (!scenario)
        return;
    for (size_t i = 0; i < scenario->count; i++)
        free(scenario->settings[i].values);
    free(scenario->settings);
    arena_free(&scenario->arena);
    free(scenario);
}

const struct command *scenario_command(const struct scenario *scenario) {
    return scenario->command;
}

static struct setting *find_setting(const struct scenario *scenario, const char *name) {
    for (size_t i = 0; i < scenario->count; i++)
        if (strcmp(scenario->settings[i].option->name, name) == 0)
            return &scenario->settings[i];
    return NULL;
}

static struct setting *setting_for(struct scenario *scenario, const struct option *option) {
    struct setting *setting = find_setting(scenario, option->name);
    if (setting)
        return setting;
    scenario->settings =
        reserve(scenario->settings, &scenario->capacity, scenario->count + 1, sizeof *setting);
    setting = &scenario->settings[scenario->count++];
    for (; setting > scenario->settings && setting[-1].option > option; setting--)
        *setting = setting[-1];
    *setting = (struct setting){.option = option};
    return setting;
}

static void append_value(struct scenario *scenario, struct setting *setting, const char *text) {
    size_t at = setting->count;
    if (setting->option->type == OPTION_SETTING)
        for (size_t i = 0; i < setting->count; i++)
            if (strncmp(setting->values[i], text, strcspn(text, "=") + 1) == 0)
                at = i;
    setting->values = reserve(setting->values, &setting->capacity, at + 1, sizeof text);
    setting->values[at] = arena_format(&scenario->arena, "%s", text);
    setting->count += at == setting->count;
}

/* With only value `index` of `series`, unless that is NULL. */
static struct scenario *copy_narrowed(const struct scenario *scenario, const struct setting *series,
                                      size_t index) {
    struct scenario *copy = scenario_new(scenario->command);
    copy->wrapped = scenario->wrapped;
    for (size_t s = 0; s < scenario->count; s++) {
        const struct setting *from = &scenario->settings[s];
        struct setting *to = setting_for(copy, from->option);
        if (from == series)
            append_value(copy, to, from->values[index]);
        for (size_t i = 0; from != series && i < from->count; i++)
            append_value(copy, to, from->values[i]);
    }
    return copy;
}

struct scenario *scenario_copy(const struct scenario *scenario) {
    return copy_narrowed(scenario, NULL, 0);
}

const struct option *scenario_next_option(const struct scenario *scenario,
                                          const struct option *after) {
    return command_next_option(scenario->command, scenario->wrapped, after);
}

static const struct option *taken_option(const struct scenario *scenario, const char *name) {
    return command_option(scenario->command, scenario->wrapped, name);
}

const struct option *scenario_option(const struct scenario *scenario, const char *name,
                                     struct error *err) {
    const struct command *command = scenario->command;
    const struct option *option = taken_option(scenario, name);
    if (!option && command->takes_any_option)
        option = option_named(name);
    if (option)
        return option;

    if (command->wraps && !scenario->wrapped && option_named(name)) {
        const struct option *wraps = taken_option(scenario, command->wraps);
        error_set(err, ERROR_INPUT, "%s takes --%s only after the command to run: %s",
                  command->name, name, wraps->value);
        return NULL;
    }
    struct suggestion suggestion = {.typed = name};
    for (option = option_table; option->name; option++)
        if (command->takes_any_option || option == taken_option(scenario, option->name))
            suggestion_offer(&suggestion, option->name);
    if (option_named(name))
        error_set(err, ERROR_INPUT, "%s does not take --%s", command->name, name);
    else
        error_set(err, ERROR_INPUT, "unknown option '--%.100s' for %s", name, command->name);
    if (same_text(name, "chips") && taken_option(scenario, "system"))
        error_append(err, "; the size goes with the system, as in --system h100:512");
    else if (suggestion_is_near(&suggestion))
        error_append(err, "; did you mean '--%s'?", suggestion.nearest);
    else if (suggestion.nearest && !option_named(name))
        error_append(
            err, "; `podsim %s --help` lists its options, of which '--%s' is nearest in spelling",
            command->name, suggestion.nearest);
    else
        error_append(err, "; `podsim %s --help` lists its options", command->name);
    return NULL;
}

static bool wrap(struct scenario *scenario, const char *name, struct error *err) {
    scenario->wrapped = command_find(name, err);
    if (scenario->wrapped && !scenario->wrapped->is_single_run)
        return FAIL_INPUT(err, "%s takes a command that simulates one run, which %s does not",
                          scenario->command->name, name);
    return scenario->wrapped;
}

static bool put(struct scenario *scenario, const char *name, const char *text, bool keep,
                struct error *err) {
    const struct option *option = scenario_option(scenario, name, err);
    if (!option)
        return false;
    bool unchecked = option != taken_option(scenario, name);
    size_t count = 1;
    const char **values =
        unchecked ? &text : option_parse(&scenario->arena, option, text, &count, err);
    if (!values)
        return FAIL_WITHIN(err, "%s%s", option->flags & OPTION_ARGUMENT ? "" : "--", name);
    if (same_text(name, scenario->command->wraps) && !wrap(scenario, values[0], err))
        return false;

    struct setting *setting = setting_for(scenario, option);
    if (option->type != OPTION_SETTING && !(keep && option_holds_many(option)))
        setting->count = 0;
    if (setting->count + count > MAX_OPTION_VALUES)
        return FAIL_INPUT(err, "--%s: more than %d values", name, MAX_OPTION_VALUES);
    for (size_t i = 0; i < count; i++)
        append_value(scenario, setting, values[i]);
    return true;
}

bool scenario_set(struct scenario *scenario, const char *name, const char *text,
                  struct error *err) {
    return put(scenario, name, text, false, err);
}

bool scenario_add(struct scenario *scenario, const char *name, const char *text,
                  struct error *err) {
    return put(scenario, name, text, true, err);
}

bool scenario_set_number(struct scenario *scenario, const char *name, double value,
                         struct error *err) {
    const struct option *option = scenario_option(scenario, name, err);
    return option && scenario_set(scenario, name, format_exact(value, option->unit).text, err);
}

void scenario_unset(struct scenario *scenario, const char *name) {
    struct setting *setting = find_setting(scenario, name);
    if (!setting)
        return;
    free(setting->values);
    struct setting *end = scenario->settings + --scenario->count;
    memmove(setting, setting + 1, (size_t)(end - setting) * sizeof *setting);
}

static bool put_all(struct scenario *scenario, const struct setting *from, struct error *err) {
    for (size_t i = 0; i < from->count; i++)
        if (!put(scenario, from->option->name, from->values[i], i > 0, err))
            return false;
    return true;
}

bool scenario_override(struct scenario *scenario, const struct scenario *changes,
                       struct error *err) {
    for (size_t i = 0; i < changes->count; i++)
        if (!put_all(scenario, &changes->settings[i], err))
            return false;
    return true;
}

struct scenario *scenario_derive(const struct scenario *from, const struct command *command,
                                 struct error *err) {
    struct scenario *scenario = scenario_new(command);
    for (size_t i = 0; i < from->count; i++) {
        const struct setting *setting = &from->settings[i];
        if (setting->option->flags & OPTION_LOCAL || !taken_option(scenario, setting->option->name))
            continue;
        if (!put_all(scenario, setting, err)) {
            scenario_free(scenario);
            return NULL;
        }
    }
    return scenario;
}

bool scenario_check(const struct scenario *scenario, struct error *err) {
    const struct command *command = scenario->command;
    for (const struct option *option = option_table; option->name; option++) {
        if (!command_requires(command, option) || find_setting(scenario, option->name) ||
            option != taken_option(scenario, option->name))
            continue;
        if (find_setting(scenario, "config") && has_word("model system", option->name))
            continue; /* the file may name them */
        bool is_argument = option->flags & OPTION_ARGUMENT;
        return FAIL_INPUT(err, "%s needs %s%s (%s): %s\nFor example: %.*s", command->name,
                          is_argument ? "its " : "--", option->name, option->value, option->help,
                          (int)strcspn(command->example, "\n"), command->example);
    }
    return true;
}

const char *const *scenario_texts(const struct scenario *scenario, const char *name,
                                  size_t *count) {
    const struct setting *setting = find_setting(scenario, name);
    if (setting) {
        *count = setting->count;
        return setting->values;
    }
    const struct option *option = taken_option(scenario, name);
    assert(option || option_named(name));
    *count = option && option->fallback;
    return *count ? &option->fallback : NULL;
}

bool scenario_has(const struct scenario *scenario, const char *name) {
    assert(option_named(name));
    return find_setting(scenario, name);
}

const char *scenario_text(const struct scenario *scenario, const char *name) {
    size_t count;
    const char *const *texts = scenario_texts(scenario, name, &count);
    return count ? texts[0] : NULL;
}

bool scenario_is(const struct scenario *scenario, const char *name, const char *text) {
    return same_text(scenario_text(scenario, name), text);
}

bool scenario_switch(const struct scenario *scenario, const char *name) {
    return scenario_is(scenario, name, "true");
}

double scenario_number_at(const struct scenario *scenario, const char *name, size_t index) {
    size_t count;
    const char *const *texts = scenario_texts(scenario, name, &count);
    const struct option *option = taken_option(scenario, name);
    struct error checked_when_set;
    double value = 0;
    if (option && index < count)
        parse_quantity(texts[index], option->unit, &value, &checked_when_set);
    return value;
}

double scenario_number(const struct scenario *scenario, const char *name) {
    return scenario_number_at(scenario, name, 0);
}

uint64_t scenario_whole(const struct scenario *scenario, const char *name) {
    return (uint64_t)scenario_number(scenario, name);
}

size_t scenario_choice(const struct scenario *scenario, const char *name) {
    const char *text = scenario_text(scenario, name);
    const struct option *option = taken_option(scenario, name);
    if (!text || !option)
        return 0;
    size_t index = 0;
    for (const char *at = option->value;; index++) {
        size_t length = strcspn(at, "|");
        if (length == strlen(text) && strncmp(at, text, length) == 0)
            return index;
        assert(at[length]);
        at += length + 1;
    }
}

const struct option *scenario_given(const struct scenario *scenario, size_t index) {
    return index < scenario->count ? scenario->settings[index].option : NULL;
}

static const struct setting *find_series(const struct scenario *scenario) {
    for (size_t i = 0; i < scenario->count; i++)
        if (scenario->settings[i].option->flags & OPTION_SERIES && scenario->settings[i].count > 1)
            return &scenario->settings[i];
    return NULL;
}

size_t scenario_series_count(const struct scenario *scenario) {
    const struct setting *series = find_series(scenario);
    return series ? series->count : 1;
}

struct scenario *scenario_series_at(const struct scenario *scenario, size_t index) {
    return copy_narrowed(scenario, find_series(scenario), index);
}

bool scenario_check_rereadable(const struct scenario *scenario, struct error *err) {
    struct arena arena = {0};
    const struct option *option;
    bool ok = true;
    for (size_t i = 0; ok && (option = scenario_given(scenario, i)); i++) {
        size_t count;
        const char *const *texts = scenario_texts(scenario, option->name, &count);
        for (size_t t = 0; ok && t < count; t++) {
            const char *path = option_file(&arena, option, texts[t]);
            ok = !path || input_check_rereadable(path, err);
        }
    }
    arena_free(&arena);
    return ok;
}
