/* terminal.h - writing text safely, and the messages on standard error. */
#ifndef PODSIM_CLI_TEXT_TERMINAL_H
#define PODSIM_CLI_TEXT_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

enum {
    PAGE_COLUMNS = 100,
    INDENT_COLUMNS = 2
};

bool is_capable_terminal(FILE *stream);

/* Does nothing but on such a terminal, nor if NO_COLOR is set. */
void put_bold(bool on, FILE *stream);

void put_blanks(size_t columns); /* on standard output */

/* Control characters other than newlines become '?'. */
void put_safely(const char *text, FILE *stream);

/* Wrap at spaces. The cursor is in column `indent`, where later lines start too. Ends the line. */
void put_wrapped(const char *text, size_t indent, FILE *stream);

/* "podsim: error: ..." */
void put_message(const char *severity, const char *message);

#endif
