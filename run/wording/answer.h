/* answer.h - a result's conclusion in a sentence or two. Text, JSON and pages all show these words.
 *
 * What makes the figures moot comes first: a layout that does not fit, an overloaded server, a
 * missed target. */
#ifndef PODSIM_RUN_WORDING_ANSWER_H
#define PODSIM_RUN_WORDING_ANSWER_H

#include "run/result/result.h"

/* Word a run: its "answer", unless a study has set one, and the notes "expected_error" and
 * "assumed_legend". Call it once the run has its baselines, and before it is stored. */
void result_give_wording(struct result *result);

/* For commands that are no single run, and for the first object of a study. */
void result_set_answer(struct result *result, const char *format, ...) PRINTF_LIKE(2, 3);

/* "tpu-v5p:8x8x8 (512 chips)", or "2 slices of tpu-v5p:8x8x8 (1,024 chips)". */
struct system_title {
    char text[512];
};

struct system_title system_title(const struct result *result);

/* "does not fit in memory", "is overloaded", "is saturated" or "misses its targets"; NULL for a
 * sound run. */
const char *run_shortfall(const struct result *result);

/* Whether it serves at the highest rate that meets its targets, having been given no load. */
bool run_is_at_highest_rate(const struct result *result);

/* The keys, parted by spaces, by which a run is held against another. The first is the main one. */
const char *judged_figures(const struct result *result);

/* The label of a figure, for a sentence: the time of a training run is its "step time". */
const char *figure_name(const struct result *result, const char *key);

#endif
