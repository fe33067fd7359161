/* words.h - the words of a script, once its quotes and variables are resolved. */
#ifndef PODSIM_RUN_CONFIG_SYNTAX_WORDS_H
#define PODSIM_RUN_CONFIG_SYNTAX_WORDS_H

#include "base/text.h"

#include <stdint.h>

struct shell_word {
    const char *text;
    uint32_t line;
    uint32_t command; /* counted from 1; 0 for the assignments that stand before or between them */
    bool from_branch; /* it rests on an `if` or a `case`, that cannot be decided */
    uint32_t copies;  /* of its command, by the `for` that it is in */
};

struct shell_words {
    struct shell_word *at;
    size_t count, capacity;
};

#endif
