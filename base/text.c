#include "base/text.h"

#include "base/c_locale.h"

#include <ctype.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\n\v\f\r"

/* Room for `bytes` more and a NUL. */
static char *room_for(struct text *text, size_t bytes) {
    text->data = reserve(text->data, &text->capacity, text->length + bytes + 1, 1);
    return text->data + text->length;
}

void text_add_bytes(struct text *text, const void *bytes, size_t count) {
    char *end = room_for(text, count);
    if (count)
        memcpy(end, bytes, count);
    end[count] = '\0';
    text->length += count;
}

void text_add(struct text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_vprintf(struct text *text, const char *format, va_list args) {
    IN_C_LOCALE;
    va_list again;
    va_copy(again, args);
    size_t length = (size_t)vsnprintf(NULL, 0, format, args);
    vsnprintf(room_for(text, length), length + 1, format, again);
    va_end(again);
    text->length += length;
}

void text_printf(struct text *text, const char *format, ...) {
    TEXT_ADD_ARGUMENTS(text, format);
}

void text_add_shell_word(struct text *text, const char *word) {
    IN_C_LOCALE;
    bool plain = *word;
    for (const char *at = word; *at; at++)
        plain = plain && (isalnum((unsigned char)*at) || strchr("%+,-./:=@_", *at));
    if (plain) {
        text_add(text, word);
        return;
    }
    text_add(text, "'");
    for (const char *at = word; *at; at++)
        text_printf(text, *at == '\'' ? "'\\%c'" : "%c", *at);
    text_add(text, "'");
}

const char *text_string(const struct text *text) {
    return text->data ? text->data : "";
}

void text_truncate(struct text *text, size_t length) {
    if (length < text->length) {
        text->length = length;
        text->data[length] = '\0';
    }
}

void text_free(struct text *text) {
    free(text->data);
    *text = (struct text){0};
}

struct short_text short_printf(const char *format, ...) {
    IN_C_LOCALE;
    struct short_text result;
    va_list args;
    va_start(args, format);
    vsnprintf(result.text, sizeof result.text, format, args);
    va_end(args);
    return result;
}

bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool is_digits(const char *string) {
    return *string && !string[strspn(string, DIGITS)];
}

bool starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

static const char *next_alphanumeric(const char *at) {
    while (*at && !isalnum((unsigned char)*at))
        at++;
    return at;
}

bool same_name(const char *a, const char *b) {
    IN_C_LOCALE;
    for (;; a++, b++) {
        a = next_alphanumeric(a);
        b = next_alphanumeric(b);
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return false;
        if (!*a)
            return true;
    }
}

bool has_word(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *at = words; at && length && (at = strstr(at, word)); at += length)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

/* The size of the blank at one end of `length` bytes, or 0 if there is none. */
static size_t blank_bytes(const char *start, size_t length, bool at_end) {
    char edge = length ? start[at_end ? length - 1 : 0] : '\0';
    if (edge && strchr(BLANKS, edge))
        return 1;
    if (length >= 2 && memcmp(start + (at_end ? length - 2 : 0), NO_BREAK_SPACE, 2) == 0)
        return 2;
    return 0;
}

char *arena_trim(struct arena *arena, const char *string, size_t length) {
    for (size_t blank; (blank = blank_bytes(string, length, false)); length -= blank)
        string += blank;
    for (size_t blank; (blank = blank_bytes(string, length, true));)
        length -= blank;
    char *copy = arena_allocate(arena, length + 1, 1);
    return length ? memcpy(copy, string, length) : copy;
}

const char **arena_split(struct arena *arena, const char *string, const char *separators,
                         size_t *count) {
    size_t most = 1;
    for (const char *at = string; (at = strpbrk(at, separators)); at++)
        most++;
    const char **pieces = arena_allocate(arena, most + 1, sizeof *pieces);
    *count = 0;
    for (size_t i = 0; i < most; i++) {
        size_t length = strcspn(string, separators);
        const char *piece = arena_trim(arena, string, length);
        if (*piece)
            pieces[(*count)++] = piece;
        string += length + 1;
    }
    return pieces;
}

bool is_utf8(const char *string) {
    json_t *checked = json_string(string);
    bool valid = checked;
    json_decref(checked);
    return valid;
}

size_t utf8_length(const char *string) {
    size_t length = 0;
    for (; *string; string++)
        length += (*string & 0xc0) != 0x80;
    return length;
}

void blank_terminal_codes(char *line) {
    for (char *at = line; *at; at++) {
        size_t length = *at == '\033';
        if (*at == '[') {
            size_t digits = strspn(at + 1, DIGITS ";");
            length = at[digits + 1] == 'm' && digits ? digits + 2 : 0;
        } else if (starts_with(at, NO_BREAK_SPACE)) {
            length = 2;
        }
        memset(at, ' ', length);
    }
}
