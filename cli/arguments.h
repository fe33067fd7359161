/* arguments.h - from the command line to a scenario. */
#ifndef PODSIM_CLI_ARGUMENTS_H
#define PODSIM_CLI_ARGUMENTS_H

#include "base/warnings.h"
#include "run/scenario/scenario.h"

/* `words` are those after the command's name. NULL on failure. */
struct scenario *parse_arguments(const struct command *command, char *const *words, size_t count,
                                 struct warnings *warnings, struct error *err);

#endif
