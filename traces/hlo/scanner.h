/* scanner.h - the characters of an HLO file, in constant memory.
 *
 * After a failure of the file or a limit, the scanner acts as at the end, and keeps that error. */
#ifndef PODSIM_TRACES_HLO_SCANNER_H
#define PODSIM_TRACES_HLO_SCANNER_H

#include "traces/trace.h"

enum {
    END_OF_FILE = -1,
    MAX_STATEMENT_BYTES = 256 << 20,
    MAX_WORD_BYTES = 1 << 16,
};

struct scanner {
    uint32_t line;
    bool failed;
    struct text word; /* from scan_word() */

    /* Private. */
    const struct trace *trace;
    const char *path;
    struct input *input;
    struct error *err;
    char *buffer;
    size_t at, end, statement_bytes;
};

/* Close it whether or not this succeeds. */
bool scanner_open(struct scanner *scanner, const struct trace *trace, const char *path,
                  struct error *err);
void scanner_close(struct scanner *scanner);

/* Fail with "file:line: message", unless it has failed already. Returns false. */
bool scan_fail(struct scanner *scanner, const char *format, ...) PRINTF_LIKE(2, 3);

/* Fail, saying what stands here in place of `wanted`. Returns false. */
bool scan_expected(struct scanner *scanner, const char *wanted);

/* Start counting anew towards MAX_STATEMENT_BYTES. */
void scan_begin_statement(struct scanner *scanner);

/* The very next character, or END_OF_FILE. */
int scan_here(struct scanner *scanner);

/* These pass over blanks and comments first. */
int scan_peek(struct scanner *scanner);
bool scan_accept(struct scanner *scanner, char character);
bool scan_require(struct scanner *scanner, char character);
bool scan_word(struct scanner *scanner, const char *wanted); /* a name or number, without its % */

/* A bracket with all that it holds. `kept` may be NULL. */
bool scan_bracketed(struct scanner *scanner, struct text *kept);

/* An attribute's value: up to a comma or blank outside brackets and strings. `kept` may be NULL. */
bool scan_value(struct scanner *scanner, struct text *kept);

void scan_skip_line(struct scanner *scanner);

#endif
