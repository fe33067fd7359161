#include "cli/help/help.h"

#include "cli/text/print.h"
#include "cli/text/terminal.h"

#include <ctype.h>
#include <string.h>

enum {
    HELP_COLUMN = 30,
    LONGEST_INLINE_CHOICES = 16
};

void print_overview(void) {
    puts("podsim - " PODSIM_TAGLINE "\n\nUsage: podsim COMMAND [OPTIONS]\n");
    print_heading("Commands:");
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        printf("  %-12s%s\n", command->name, command->summary);
    print_heading("\nExample:");
    puts("  podsim collective all-reduce --system tpu-v5p:8x8x8 --size 1GiB\n\n"
         "`podsim COMMAND --help` gives a command's options, and `podsim --version` the version.\n"
         "Start podsim with mpirun or srun to spread the work over MPI ranks.");
}

static bool has_long_choices(const struct option *option) {
    return option->type == OPTION_CHOICE && strlen(option->value) > LONGEST_INLINE_CHOICES;
}

void describe_flag(const struct option *option, struct text *text) {
    bool is_argument = option->flags & OPTION_ARGUMENT;
    if (!is_argument)
        text_printf(text, "--%s%s", option->name, option->type == OPTION_SWITCH ? "" : " ");
    if (has_long_choices(option))
        for (const char *at = is_argument ? option->name : "name"; *at; at++)
            text_printf(text, "%c", toupper((unsigned char)*at));
    else if (option->type != OPTION_SWITCH)
        text_add(text, option->value);
}

void describe_meaning(const struct command *command, const struct option *option,
                      struct text *text) {
    text_add(text, option->help);
    if (has_long_choices(option)) {
        text_add(text, ". One of ");
        for (const char *at = option->value; *at; at++)
            text_printf(text, *at == '|' ? ", " : "%c", *at);
    }
    if (option->flags & OPTION_REPEATABLE && !(option->flags & OPTION_ARGUMENT))
        text_add(text, " (repeatable)");
    if (option->fallback)
        text_printf(text, " (default: %s)", option->fallback);
    else if (command && command_requires(command, option) && !(option->flags & OPTION_ARGUMENT))
        text_add(text, " (required)");
}

void describe_usage(const struct command *command, struct text *text) {
    text_printf(text, "podsim %s", command->name);
    for (const struct option *option = NULL;
         (option = command_next_option(command, NULL, option));) {
        if (!(option->flags & OPTION_ARGUMENT))
            continue;
        bool required = command_requires(command, option);
        text_add(text, required ? " " : " [");
        describe_flag(option, text);
        text_printf(text, "%s%s", option->flags & OPTION_REPEATABLE ? "..." : "",
                    required ? "" : "]");
    }
    for (const struct option *option = NULL; (option = command_next_option(command, NULL, option));)
        if (!(option->flags & OPTION_ARGUMENT) && command_requires(command, option)) {
            text_add(text, " ");
            describe_flag(option, text);
        }
    text_add(text, " [OPTIONS]");
}

bool is_common_option(const struct option *option) {
    static const char *const groups[] = {"simulation", "store", "results", "all"};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (has_word(option->groups, groups[i]))
            return true;
    return false;
}

static void print_option(const struct command *command, const struct option *option) {
    struct text flag = {0}, meaning = {0};
    text_add(&flag, "  ");
    describe_flag(option, &flag);
    describe_meaning(command, option, &meaning);
    if (flag.length + 2 > HELP_COLUMN)
        printf("%s\n%*s", flag.data, HELP_COLUMN, "");
    else
        printf("%-*s", HELP_COLUMN, flag.data);
    put_wrapped(meaning.data, HELP_COLUMN, stdout);
    text_free(&flag);
    text_free(&meaning);
}

static void print_options(const struct command *command, const char *heading, bool common) {
    for (const struct option *option = NULL;
         (option = command_next_option(command, NULL, option));) {
        if (is_common_option(option) != common)
            continue;
        if (heading)
            print_heading("\n%s:", heading);
        heading = NULL;
        print_option(command, option);
    }
}

void print_command_help(const struct command *command) {
    struct text usage = {0};
    describe_usage(command, &usage);
    printf("%s\n\nUsage: %s\n", command->summary, usage.data);
    text_free(&usage);
    print_options(command, "Options", false);
    print_options(command, "Common options", true);
    if (command->wraps || command->takes_any_option)
        puts("\nIt also takes the options of the command that it runs.");
    print_heading("\nExample:");
    for (const char *line = command->example; *line;) {
        size_t length = strcspn(line, "\n");
        printf("  %.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
}
