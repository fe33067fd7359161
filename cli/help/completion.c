/* completion.c - the script that completes commands, flags, choices and presets in bash. */
#include "base/files/preset.h"
#include "cli/help/help.h"

#include <stdio.h>

static const struct {
    const char *option, *folder;
} preset_folders[] = {
    {"system", "topology/systems/"},      {"systems", "topology/systems/"},
    {"recorded-on", "topology/systems/"}, {"model", "traces/models/presets/"},
    {"stack", "traces/training/stacks/"},
};

static void put_presets(const char *folder) {
    struct arena arena = {0};
    size_t count;
    for (const char **name = preset_names(&arena, folder, &count); *name; name++)
        printf("%s ", *name);
    arena_free(&arena);
}

static void put_values(const struct option *option) {
    for (const char *at = option->value; option->type == OPTION_CHOICE && *at; at++)
        putchar(*at == '|' ? ' ' : *at);
    for (size_t i = 0; i < COUNT_OF(preset_folders); i++)
        if (same_text(option->name, preset_folders[i].option))
            put_presets(preset_folders[i].folder);
}

static void put_command(const struct command *command) {
    const struct option *option = NULL;
    while ((option = command_next_option(command, NULL, option)))
        if (option->type != OPTION_SWITCH) {
            printf("    %s/--%s) words='", command->name, option->name);
            put_values(option);
            puts("' ;;");
        }
    printf("    %s/*)\n        if [[ $current == -* ]]; then words='--help", command->name);
    while ((option = command_next_option(command, NULL, option)))
        if (!(option->flags & OPTION_ARGUMENT))
            printf(" --%s", option->name);
    fputs("'; else words='", stdout);
    while ((option = command_next_option(command, NULL, option)))
        if (option->flags & OPTION_ARGUMENT)
            put_values(option);
    puts("'; fi ;;");
}

void print_bash_completion(void) {
    fputs("# shellcheck shell=bash\n"
          "_podsim() {\n"
          "    local current=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} words=\n"
          "    ((COMP_CWORD > 1)) || command=\n"
          "    case $command/${COMP_WORDS[COMP_CWORD - 1]} in\n"
          "    /*) words='--help --version",
          stdout);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        printf(" %s", command->name);
    puts("' ;;");
    for (size_t i = 0; (command = command_at(i)); i++)
        put_command(command);
    puts("    esac\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\n"
         "complete -o default -F _podsim podsim");
}
