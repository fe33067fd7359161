/* shell.h - the words that a launch script would pass, found without running any of it.
 *
 * Quotes, continuations, comments, variables, arrays, ${NAME:-default} and $((sums)) are followed.
 * The environment is never read: what the script does not set stays as it is written. */
#ifndef PODSIM_RUN_CONFIG_SYNTAX_SHELL_H
#define PODSIM_RUN_CONFIG_SYNTAX_SHELL_H

#include "base/text.h"

#include <stdint.h>

struct shell_word {
    const char *text;
    uint32_t line;
    uint32_t command; /* counted from 1; 0 for the assignments that stand before or between them */
    bool from_branch; /* it rests on an `if` or a `case`, which is not evaluated */
};

struct shell_words {
    struct shell_word *at;
    size_t count, capacity;
};

/* A line that starts with a dash goes on with the command before. `words->at` is the caller's to
 * free, even after a failure. */
bool shell_split(struct arena *arena, const char *file, const char *script,
                 struct shell_words *words, struct error *err);

#endif
