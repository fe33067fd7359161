/* print.h - the pieces from which every command's text is made, so that all look alike.
 * Control characters in users' text are replaced, so they cannot reach the terminal. */
#ifndef PODSIM_CLI_TEXT_PRINT_H
#define PODSIM_CLI_TEXT_PRINT_H

#include "cli/text/view.h"
#include "run/result/result.h"
#include "run/wording/answer.h"

enum alignment {
    ALIGN_LEFT,
    ALIGN_RIGHT
};

/* A table with aligned columns: name them, add cells row by row, then print. Zeroed, it is empty.
 */
struct text_grid {
    const char **cells; /* the headings first */
    enum alignment *alignments;
    size_t columns, count, capacity;
    struct arena arena;
};

void grid_column(struct text_grid *grid, const char *heading, enum alignment alignment);

/* Headings parted by '|'. One that starts with '>' is set to the right: "system|>chips". */
void grid_columns(struct text_grid *grid, const char *headings);

void grid_cell(struct text_grid *grid, const char *format, ...) PRINTF_LIKE(2, 3);

/* A cell for each of `keys`, parted by spaces. */
void grid_fields(struct text_grid *grid, const struct result *result, const char *keys);

void grid_print(struct text_grid *grid); /* and free it */

/* A line of its own: bold on a terminal, unless NO_COLOR is set. */
void print_heading(const char *format, ...) PRINTF_LIKE(1, 2);

/* The result's "answer", with which its text leads. */
void print_answer(const struct result *result);

/* After a blank line, if the result has "stack_flags". */
void print_stack_flags(const struct result *result);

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

/* The last lines, after a blank one: the expected error, how it was simulated, and where it is
 * stored. */
void print_footer(const struct view *view);

/* Runs beside their baselines (run/commands/evaluate.c). Without one, nothing is printed. */
void print_fault_cost(const struct view *view);         /* and a blank line */
void print_gain_of_slices(const struct result *result); /* after a blank line */

/* After a blank line: the bill of a run, or that of its whole job with the finish dates, and the
 * assumptions. */
void print_bill(const struct result *result);

/* The lines of one system's "assumptions". Returns whether any figure is marked as assumed, which
 * print_assumed_legend() then explains. */
bool print_assumptions(const json_t *phrases);
void print_assumed_legend(void);

/* The day of the result's "finish_date" or "finish_date_p95", or else counted from today. */
struct short_text finish_day(const struct result *result, bool p95);

/* Of `compare` and `plan`. */
struct study_column {
    const char *key, *heading;
};

/* A row for each run: its machine, its measures, those of `more` that it has, and its layout.
 * `more` ends with a NULL key. */
void print_study_table(const struct view *view, const struct study_column *more);

/* From study_summary(): how far the search went, and the assumptions. */
void print_study_search(const json_t *summary);
void print_study_assumptions(const json_t *summary);

#endif
