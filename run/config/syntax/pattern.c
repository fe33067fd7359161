#include "run/config/syntax/pattern.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS "+, \\'\""

enum {
    MAX_SYMBOLS = 1 << 14,
    MAX_BRACKETS = 16
};

/* Up to a closing bracket or the end, which it gives; NULL on failure. */
static const char *expand(struct arena *arena, const char *at, int depth, struct text *symbols) {
    while (*(at += strspn(at, SEPARATORS)) && !strchr(")]", *at)) {
        size_t start = symbols->length;
        if (!strchr("([", *at))
            text_add_bytes(symbols, at, 1);
        else if (depth == MAX_BRACKETS || !(at = expand(arena, at + 1, depth + 1, symbols)) || !*at)
            return NULL;
        at += 1 + strspn(at + 1, " ");
        if (*at != '*')
            continue;
        char *end;
        unsigned long times = strtoul(at + 1, &end, 10);
        const char *once = arena_format(arena, "%s", text_string(symbols) + start);
        if (end == at + 1 || times > MAX_SYMBOLS || start + times * strlen(once) > MAX_SYMBOLS)
            return NULL;
        for (text_truncate(symbols, start); times > 0; times--)
            text_add(symbols, once);
        at = end;
    }
    return at;
}

const char *pattern_expand(struct arena *arena, const char *pattern) {
    struct text symbols = {0};
    const char *end = strlen(pattern) <= MAX_SYMBOLS ? expand(arena, pattern, 0, &symbols) : NULL;
    const char *all = end && !*end ? arena_format(arena, "%s", text_string(&symbols)) : NULL;
    text_free(&symbols);
    return all;
}

size_t pattern_count(const char *symbols, char symbol) {
    size_t count = 0;
    for (; *symbols; symbols++)
        count += *symbols == symbol;
    return count;
}
