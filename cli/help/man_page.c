/* man_page.c - podsim(1), in roff. */
#include "base/version.h"
#include "cli/help/help.h"

#include <stdio.h>

/* Print `text` as a line of roff, and empty it. */
static void put_roff(struct text *text) {
    bool at_line_start = true;
    for (const char *at = text_string(text); *at; at++) {
        if (at_line_start && (*at == '.' || *at == '\''))
            fputs("\\&", stdout);
        if (*at == '-' || *at == '\\')
            fputs(*at == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*at);
        at_line_start = *at == '\n';
    }
    putchar('\n');
    text_free(text);
}

static void put_option(const struct command *command, const struct option *option) {
    struct text text = {0};
    fputs(".TP\n\\fB", stdout);
    describe_flag(option, &text);
    put_roff(&text);
    fputs("\\fR", stdout);
    describe_meaning(command, option, &text);
    put_roff(&text);
}

static void put_command(const struct command *command) {
    struct text text = {0};
    fputs(".SS ", stdout);
    describe_usage(command, &text);
    put_roff(&text);
    text_add(&text, command->summary);
    put_roff(&text);
    for (const struct option *option = NULL; (option = command_next_option(command, NULL, option));)
        if (!is_common_option(option))
            put_option(command, option);
    puts(".PP\n.EX");
    text_add(&text, command->example);
    put_roff(&text);
    puts(".EE");
}

void print_man_page(void) {
    puts(".TH PODSIM 1 \"\" \"podsim " PODSIM_VERSION "\" \"User Commands\"\n"
         ".nh\n.ad l\n" /* a hyphen that breaks a line would pass for part of a name */
         ".SH NAME\npodsim \\- " PODSIM_TAGLINE "\n"
         ".SH SYNOPSIS\n[\\fBmpirun \\-n\\fR \\fIRANKS\\fR] \\fBpodsim\\fR \\fICOMMAND\\fR"
         " [\\fIOPTIONS\\fR]\n"
         ".SH DESCRIPTION\n"
         "Results go to standard output, and warnings, errors and progress to standard error.\n"
         "Quantities carry units: 64KiB, 1.5GB, 100GB/s, 400Gb/s, 1us, 30d, 459TFLOP/s, 50%, 15T.\n"
         "Results are the same at any number of MPI ranks.\n"
         ".SH COMMANDS");
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        put_command(command);
    puts(".SH COMMON OPTIONS\n\\fBpodsim\\fR \\fICOMMAND\\fR \\fB\\-\\-help\\fR"
         " says which of these a command takes.");
    for (const struct option *option = option_table; option->name; option++)
        if (is_common_option(option))
            put_option(NULL, option);
    puts(".SH EXIT STATUS\n"
         ".TP\n0\nDone.\n"
         ".TP\n1\nThe run failed: a deadlock, a partitioned network, I/O, an interruption,\n"
         "some points of a sweep, or a plan whose limits cannot be met.\n"
         ".TP\n2\nBad usage or input.\n"
         ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns bold text off.\n"
         ".TP\n.B PODSIM_MPI\nWith \\fBoff\\fR, each task of a launcher runs on its own.\n"
         "With \\fBalways\\fR, a run uses every rank, even where that is slower.\n"
         ".SH FILES\n.TP\n.I podsim.db\nThe SQLite database of results, in the current folder.\n"
         ".SH SEE ALSO\n.BR mpirun (1),\n.BR sqlite3 (1),\n"
         "and the manual in share/doc/podsim, which also holds the examples named here.");
}
