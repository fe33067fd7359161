/* completion.c - the script that completes commands, flags, choices and presets in bash. */
#include "cli/help/help.h"
#include "collectives/plan/algorithm_names.h"
#include "hardware/system.h"
#include "workloads/inference/stack.h"
#include "workloads/models/readers/load.h"
#include "workloads/training/stack.h"

#include <stdio.h>

static void put_presets(const struct option *option) {
    struct arena arena = {0};
    size_t count;
    const char *const *names = same_text(option->name, "model") ? model_preset_names(&arena, &count)
                               : same_text(option->name, "stack")
                                   ? stack_preset_names(&arena, &count)
                                   : system_preset_names(&arena, &count);
    for (size_t i = 0; i < count; i++)
        printf("%s ", names[i]);
    if (same_text(option->name, "stack")) {
        names = serving_stack_names(&arena, &count);
        for (size_t i = 0; i < count; i++)
            printf("%s ", names[i]);
    }
    arena_free(&arena);
}

static void put_values(const struct option *option) {
    for (const char *at = option->value; option->type == OPTION_CHOICE && *at; at++)
        putchar(*at == '|' ? ' ' : *at);
    for (size_t i = 0; same_text(option->name, "algorithm") && i < ALGORITHM_COUNT; i++)
        printf("%s ", algorithm_names[i]);
    if (option->type == OPTION_PRESET)
        put_presets(option);
}

/* The options of `command`, which takes those of `wrapped` too if that is not NULL. */
struct option_walk {
    const struct command *command, *wrapped;
    const struct option *option;
};

/* After the last, it starts again. */
static bool next_option(struct option_walk *at) {
    if (!at->command->takes_any_option)
        return (at->option = command_next_option(at->command, at->wrapped, at->option));
    do
        at->option = at->option ? at->option + 1 : option_table;
    while (at->option->name && at->option != option_named(at->option->name));
    return (at->option = at->option->name ? at->option : NULL);
}

static bool is_next_argument(const struct option_walk *at) {
    const char *name = at->option->name;
    return at->option->flags & OPTION_ARGUMENT && command_option(at->command, at->wrapped, name) &&
           !(at->wrapped && same_text(name, at->command->wraps));
}

static void put_command(const struct command *command, const struct command *wrapped) {
    struct option_walk at = {command, wrapped};
    struct short_text name =
        short_printf("%s%s%s", command->name, wrapped ? "-" : "", wrapped ? wrapped->name : "");
    while (next_option(&at))
        if (at.option->type != OPTION_SWITCH) {
            printf("    %s/--%s) words='", name.text, at.option->name);
            put_values(at.option);
            puts("' ;;");
        }
    printf("    %s/*)\n        if [[ $current == -* ]]; then words='--help", name.text);
    while (next_option(&at))
        if (!(at.option->flags & OPTION_ARGUMENT))
            printf(" --%s", at.option->name);
    fputs("'; else words='", stdout);
    while (next_option(&at))
        if (is_next_argument(&at))
            put_values(at.option);
    puts("'; fi ;;");
}

/* Bash makes words of their own of "=" and ":", but not of ",". */
static const char opening[] =
    "# shellcheck shell=bash\n"
    "_podsim() {\n"
    "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local command=${COMP_WORDS[1]} words=\n"
    "    [[ $current != = ]] || current=\n"
    "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    local listed=${current%\"${current##*,}\"}\n"
    "    ((COMP_CWORD > 1)) || command=\n";

static const char closing[] =
    "    esac\n"
    "    mapfile -t COMPREPLY < <(compgen -P \"$listed\" -W \"$words\" -- \"${current##*,}\")\n"
    "}\n"
    "complete -o default -F _podsim podsim\n";

static void put_wrapped_commands(const struct command *command) {
    struct arena arena = {0};
    struct error ignored;
    size_t count;
    const char *choices = command_option(command, NULL, command->wraps)->value;
    for (const char **name = arena_split(&arena, choices, "|", &count); *name; name++)
        put_command(command, command_find(*name, &ignored));
    arena_free(&arena);
}

void print_bash_completion(void) {
    const struct command *command;
    fputs(opening, stdout);
    for (size_t i = 0; (command = command_at(i)); i++)
        if (command->wraps)
            printf("    [[ $command != %s || $COMP_CWORD == 2 ]] || command+=-${COMP_WORDS[2]}\n",
                   command->name);
    fputs("    case $command/$previous in\n    /*) words='--help --version", stdout);
    for (size_t i = 0; (command = command_at(i)); i++)
        printf(" %s", command->name);
    puts("' ;;");
    for (size_t i = 0; (command = command_at(i)); i++) {
        put_command(command, NULL);
        if (command->wraps)
            put_wrapped_commands(command);
    }
    fputs(closing, stdout);
}
