/* arguments.c - words are first sorted into flags and arguments, and the arguments set first:
 * one of them may name a command whose options the flags use. */
#include "cli/arguments.h"

#include <ctype.h>
#include <string.h>

struct word {
    const char *name;  /* of a flag; NULL for an argument */
    const char *value; /* NULL if a flag lacks it */
};

struct command_words {
    struct word *words;
    size_t count;
    struct arena arena;
};

static bool is_switch(const struct command *command, const char *name) {
    const struct option *option = command_option(command, NULL, name);
    if (!option)
        option = option_named(name);
    return option && option->type == OPTION_SWITCH;
}

static bool is_flag(const char *word) {
    return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

/* Reads one flag from `words`, and returns how many it took. */
static size_t split_flag(const struct command *command, char *const *words, size_t count,
                         struct command_words *line) {
    const char *flag = words[0] + (words[0][1] == '-' ? 2 : 1), *equals = strchr(flag, '=');
    struct word *word = &line->words[line->count++];
    word->name = arena_trim(&line->arena, flag, strcspn(flag, "="));
    if (equals) {
        word->value = equals + 1;
    } else if (is_switch(command, word->name)) {
        word->value = "true";
    } else if (starts_with(word->name, "no-") && is_switch(command, word->name + strlen("no-"))) {
        *word = (struct word){word->name + strlen("no-"), "false"};
    } else if (count > 1 && !starts_with(words[1], "--")) {
        word->value = words[1];
        return 2;
    }
    return 1;
}

static void split_line(const struct command *command, char *const *words, size_t count,
                       struct command_words *line) {
    line->words = arena_allocate(&line->arena, count, sizeof *line->words);
    bool flags_ended = false;
    for (size_t i = 0; i < count;) {
        if (flags_ended || !is_flag(words[i])) {
            line->words[line->count++].value = words[i++];
        } else if (same_text(words[i], "--")) {
            flags_ended = true;
            i++;
        } else {
            i += split_flag(command, words + i, count - i, line);
        }
    }
}

static bool set_argument(struct scenario *scenario, const char *value, struct error *err) {
    for (const struct option *option = NULL; (option = scenario_next_option(scenario, option));)
        if (option->flags & OPTION_ARGUMENT &&
            (option->flags & OPTION_REPEATABLE || !scenario_has(scenario, option->name)))
            return scenario_add(scenario, option->name, value, err);
    return FAIL_INPUT(err,
                      "unexpected argument '%.100s'; quote a value that holds a space, or see "
                      "`podsim %s --help`",
                      value, scenario_command(scenario)->name);
}

static bool set_flag(struct scenario *scenario, struct word flag, struct warnings *warnings,
                     struct error *err) {
    const struct command *command = scenario_command(scenario);
    /* Scripts give one --db to every command. */
    if (same_text(flag.name, "db") && !command_option(command, NULL, "db")) {
        warnings_add(warnings, "--db is not used: %s stores nothing", command->name);
        return true;
    }
    const struct option *option = scenario_option(scenario, flag.name, err);
    if (!option)
        return false;
    if (!flag.value)
        return FAIL_INPUT(err, "--%s needs a value (%s): %s", flag.name, option->value,
                          option->help);
    if (!option_holds_many(option) && scenario_has(scenario, flag.name) &&
        !scenario_is(scenario, flag.name, flag.value))
        warnings_add(warnings, "--%s is given twice; the last, '%s', is used", flag.name,
                     flag.value);
    return scenario_add(scenario, flag.name, flag.value, err);
}

struct scenario *parse_arguments(const struct command *command, char *const *words, size_t count,
                                 struct warnings *warnings, struct error *err) {
    struct command_words line = {0};
    split_line(command, words, count, &line);
    struct scenario *scenario = scenario_new(command);
    bool ok = true;
    for (size_t i = 0; ok && i < line.count; i++)
        ok = line.words[i].name || set_argument(scenario, line.words[i].value, err);
    for (size_t i = 0; ok && i < line.count; i++)
        ok = !line.words[i].name || set_flag(scenario, line.words[i], warnings, err);
    arena_free(&line.arena);
    if (ok)
        return scenario;
    scenario_free(scenario);
    return NULL;
}
