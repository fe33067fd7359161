/* study.h - the pieces of text that `compare` and `plan` share. */
#ifndef PODSIM_CLI_TEXT_STUDY_H
#define PODSIM_CLI_TEXT_STUDY_H

#include "cli/text/view.h"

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
