/* print.h - the pieces from which every command's text is made, so that all look alike.
 * Control characters in users' text are replaced, so they cannot reach the terminal. */
#ifndef PODSIM_CLI_TEXT_PRINT_H
#define PODSIM_CLI_TEXT_PRINT_H

#include "cli/text/grid.h"
#include "cli/text/view.h"

/* A line of its own: bold on a terminal, unless NO_COLOR is set. */
void print_heading(const char *format, ...) PRINTF_LIKE(1, 2);

/* For headings: "tpu-v5p:8x8x8 (512 chips)", or "2 slices of tpu-v5p:8x8x8 (1,024 chips)". */
struct system_title {
    char text[512];
};

struct system_title system_title(const struct result *result);

/* Text wrapped to the page, and a newline. */
void print_paragraph(const char *format, ...) PRINTF_LIKE(1, 2);

/* "  label      value", with the values in line. */
void print_line(const char *label, const char *format, ...) PRINTF_LIKE(2, 3);

/* What people call `key` in this result: a recommender's samples stand under the keys of tokens. */
const char *label_in(const struct result *result, const char *key);

/* A labelled line for each of `keys`, parted by spaces, that the result has. */
void print_fields(const struct result *result, const char *keys);

/* Of the first result that has `key`; NULL if none has. */
const json_t *first_value(const struct view *view, const char *key);

/* A table of all results, with a column for each of `keys` that any of them has. */
void print_results(const struct view *view, const char *keys);

/* The table of "busiest_links", if there are any, after a blank line. */
void print_busiest_links(const struct result *result);

/* The last line, after a blank one: how it was simulated, and where it is stored. */
void print_footer(const struct view *view);

#endif
