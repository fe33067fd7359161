/* shell.h - the words that a launch script would pass, found without running any of it.
 *
 * Quotes, continuations, comments, variables, arrays, plain branches, here-documents,
 * ${NAME:-default}, ${NAME:+other} and $((sums)) are followed. The environment is never read: what
 * the script does not set stays as it is written. */
#ifndef PODSIM_RUN_CONFIG_SYNTAX_SHELL_H
#define PODSIM_RUN_CONFIG_SYNTAX_SHELL_H

#include "run/config/syntax/words.h"

/* A line that starts with a dash goes on with the command before. `words->at` is the caller's to
 * free, even after a failure. */
bool shell_split(struct arena *arena, const char *file, const char *script,
                 struct shell_words *words, struct error *err);

#endif
