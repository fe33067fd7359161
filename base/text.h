/* text.h - a growable string, and the string helpers that C lacks. */
#ifndef PODSIM_BASE_TEXT_H
#define PODSIM_BASE_TEXT_H

#include "base/memory.h"

#include <stdarg.h>

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xc2\xa0"

/* A zeroed struct is empty. Once anything is added, `data` is followed by a NUL. */
struct text {
    char *data;
    size_t length, capacity;
};

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const void *bytes, size_t count);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(struct text *text, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Add `word` so that a POSIX shell reads it as one word, quoting only if it must. */
void text_add_shell_word(struct text *text, const char *word);
const char *text_string(const struct text *text); /* "" when empty */
void text_truncate(struct text *text, size_t length);
void text_free(struct text *text);

/* Add the variable arguments of the function that this stands in, which follow `format`. */
#define TEXT_ADD_ARGUMENTS(text, format)                                                           \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        text_vprintf(text, format, arguments);                                                     \
        va_end(arguments);                                                                         \
    } while (0)

/* A short string by value, good until the end of the statement: puts(format_bytes(n).text). */
struct short_text {
    char text[64];
};

struct short_text short_printf(const char *format, ...) PRINTF_LIKE(1, 2);

bool same_text(const char *a, const char *b); /* either may be NULL */
bool is_digits(const char *string);           /* one or more, and nothing else */
bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);

/* Equal in their letters and digits, whatever the case: "Input Len" and "input_len". */
bool same_name(const char *a, const char *b);

/* Whether `word` is one of `words`, which are parted by spaces and may be NULL. */
bool has_word(const char *words, const char *word);

/* A copy of `length` bytes without the blanks (no-break spaces too) at either end. */
char *arena_trim(struct arena *arena, const char *string, size_t length);

/* The trimmed, non-empty pieces between any of `separators`, followed by a NULL. */
const char **arena_split(struct arena *arena, const char *string, const char *separators,
                         size_t *count);

/* Turn what copying from a terminal leaves in a line into spaces: colour codes such as "ESC[4m",
 * with or without their ESC, and no-break spaces. */
void blank_terminal_codes(char *line);

bool is_utf8(const char *string);
size_t utf8_length(const char *string); /* in characters */

#endif
