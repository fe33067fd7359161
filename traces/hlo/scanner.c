#include "traces/hlo/scanner.h"

#include "base/units.h"
#include "traces/reading/reader.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_BYTES = 1 << 16
};

bool scanner_open(struct scanner *scanner, const struct trace *trace, const char *path,
                  struct error *err) {
    *scanner = (struct scanner){.line = 1, .trace = trace, .path = path, .err = err};
    scanner->buffer = reallocate(NULL, BUFFER_BYTES, 1);
    scanner->input = input_open(path, INPUT_TEXT, MAX_TRACE_FILE_BYTES, err);
    return scanner->input != NULL;
}

void scanner_close(struct scanner *scanner) {
    input_close(scanner->input);
    free(scanner->buffer);
    text_free(&scanner->word);
}

bool scan_fail(struct scanner *scanner, const char *format, ...) {
    if (scanner->failed)
        return false;
    struct text message = {0};
    TEXT_ADD_ARGUMENTS(&message, format);
    error_set(scanner->err, ERROR_INPUT, "%s:%u: %s", scanner->path, scanner->line, message.data);
    text_free(&message);
    scanner->failed = true;
    scanner->at = scanner->end;
    return false;
}

static void refill(struct scanner *scanner) {
    if (scanner->failed)
        return;
    size_t left = scanner->end - scanner->at, got = 0;
    memmove(scanner->buffer, scanner->buffer + scanner->at, left);
    scanner->failed = !input_read(scanner->input, scanner->buffer + left, BUFFER_BYTES - left, &got,
                                  scanner->err) ||
                      !report_reading(scanner->trace, scanner->input, scanner->err);
    scanner->at = 0;
    scanner->end = scanner->failed ? 0 : left + got;
    scanner->statement_bytes += got;
    if (scanner->statement_bytes > MAX_STATEMENT_BYTES)
        scan_fail(scanner, "one instruction passes the limit of %s; dump without large constants",
                  format_bytes(MAX_STATEMENT_BYTES).text);
}

static int look(struct scanner *scanner, size_t ahead) {
    if (scanner->at + ahead >= scanner->end)
        refill(scanner);
    return scanner->at + ahead < scanner->end ? (unsigned char)scanner->buffer[scanner->at + ahead]
                                              : END_OF_FILE;
}

static int take(struct scanner *scanner, struct text *kept) {
    int character = look(scanner, 0);
    if (character == END_OF_FILE)
        return character;
    if (kept)
        text_add_bytes(kept, scanner->buffer + scanner->at, 1);
    scanner->line += character == '\n';
    scanner->at++;
    return character;
}

int scan_here(struct scanner *scanner) {
    return look(scanner, 0);
}

void scan_begin_statement(struct scanner *scanner) {
    scanner->statement_bytes = 0;
}

void scan_skip_line(struct scanner *scanner) {
    for (int character = 0; character != '\n' && character != END_OF_FILE;)
        character = take(scanner, NULL);
}

static bool skip_comment(struct scanner *scanner) {
    if (look(scanner, 0) != '/')
        return false;
    if (look(scanner, 1) == '/') {
        scan_skip_line(scanner);
        return true;
    }
    if (look(scanner, 1) != '*')
        return false;
    scanner->at += strlen("/*");
    for (int last = 0, character = 0; character != END_OF_FILE; last = character)
        if ((character = take(scanner, NULL)) == '/' && last == '*')
            break;
    return true;
}

int scan_peek(struct scanner *scanner) {
    do {
        while (isspace(look(scanner, 0)))
            take(scanner, NULL);
    } while (skip_comment(scanner));
    return look(scanner, 0);
}

bool scan_expected(struct scanner *scanner, const char *wanted) {
    int found = scan_peek(scanner);
    if (found == END_OF_FILE)
        return scan_fail(scanner, "the file is truncated: it ends where %s should follow", wanted);
    return scan_fail(scanner, "expected %s, but found '%c'", wanted, isprint(found) ? found : '?');
}

bool scan_accept(struct scanner *scanner, char character) {
    return scan_peek(scanner) == character && take(scanner, NULL);
}

bool scan_require(struct scanner *scanner, char character) {
    return scan_accept(scanner, character) ||
           scan_expected(scanner, short_printf("'%c'", character).text);
}

static bool is_in_word(int character) {
    return isalnum(character) || character == '_' || character == '.' || character == '-';
}

bool scan_word(struct scanner *scanner, const char *wanted) {
    if (scan_peek(scanner) == '%')
        take(scanner, NULL);
    if (!is_in_word(look(scanner, 0)))
        return scan_expected(scanner, wanted);
    text_truncate(&scanner->word, 0);
    while (is_in_word(look(scanner, 0)) && scanner->word.length <= MAX_WORD_BYTES) {
        size_t start = scanner->at;
        while (scanner->at < scanner->end &&
               is_in_word((unsigned char)scanner->buffer[scanner->at]))
            scanner->at++;
        text_add_bytes(&scanner->word, scanner->buffer + start, scanner->at - start);
    }
    return scanner->word.length <= MAX_WORD_BYTES ||
           scan_fail(scanner, "a name passes the limit of %d bytes", MAX_WORD_BYTES);
}

/* After its opening quote. */
static void finish_string(struct scanner *scanner, struct text *kept) {
    for (int character = 0; character != '"' && character != END_OF_FILE;)
        if ((character = take(scanner, kept)) == '\\')
            take(scanner, kept);
}

static bool opens(int character) {
    return character == '{' || character == '[' || character == '(';
}

static bool closes(int character) {
    return character == '}' || character == ']' || character == ')';
}

bool scan_bracketed(struct scanner *scanner, struct text *kept) {
    if (!opens(scan_peek(scanner)))
        return scan_expected(scanner, "a bracket");
    uint32_t first_line = scanner->line;
    size_t depth = 0;
    do {
        int character = take(scanner, kept);
        if (character == END_OF_FILE)
            return scan_fail(scanner, "the file is truncated: a bracket on line %u is never closed",
                             first_line);
        if (character == '"')
            finish_string(scanner, kept);
        depth = depth + opens(character) - closes(character);
    } while (depth);
    return true;
}

/* A mesh and a literal have a second part after a blank: mesh['a'=2] {'a'}, or s32[] 5. */
static bool skip_inner_blank(struct scanner *scanner) {
    int after = look(scanner, 1);
    return look(scanner, 0) == ' ' && (after == '{' || after == '-' || isdigit(after)) &&
           take(scanner, NULL);
}

bool scan_value(struct scanner *scanner, struct text *kept) {
    int character = scan_peek(scanner);
    if (character == END_OF_FILE || character == ',' || closes(character))
        return scan_expected(scanner, "a value");
    while (character != END_OF_FILE && character != ',' && !isspace(character) &&
           !closes(character)) {
        if (opens(character)) {
            if (scan_bracketed(scanner, kept))
                skip_inner_blank(scanner);
        } else if (take(scanner, kept) == '"') {
            finish_string(scanner, kept);
        }
        character = look(scanner, 0);
    }
    return !scanner->failed;
}
