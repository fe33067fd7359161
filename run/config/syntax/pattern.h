/* pattern.h - Megatron's patterns of layers, such as "([0]*3+[1]*58)" and "Et*3|(tt|)*29,mL". */
#ifndef PODSIM_RUN_CONFIG_SYNTAX_PATTERN_H
#define PODSIM_RUN_CONFIG_SYNTAX_PATTERN_H

#include "base/text.h"

/* Its symbols with all repeats written out, or NULL if it is malformed or far too long. */
const char *pattern_expand(struct arena *arena, const char *pattern);

size_t pattern_count(const char *symbols, char symbol);

#endif
