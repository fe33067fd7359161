/* help.h - --help, the man page and completion, all from the tables of commands and options. */
#ifndef PODSIM_CLI_HELP_HELP_H
#define PODSIM_CLI_HELP_HELP_H

#include "run/scenario/scenario.h"

#define PODSIM_TAGLINE "simulate AI supercomputers: TPU pods and GPU clusters, link by link"

void print_overview(void);
void print_command_help(const struct command *command);
void print_man_page(void);
void print_bash_completion(void);

/* What they share. Each adds to `text`. */
void describe_usage(const struct command *command, struct text *text);
void describe_flag(const struct option *option, struct text *text); /* "--size SIZE" */
void describe_meaning(const struct command *command, const struct option *option,
                      struct text *text);

/* Whether the option is one of those that many commands share, and which help lists apart. */
bool is_common_option(const struct option *option);

#endif
