/* view.h - each command's readable text: one function, in cli/commands/.
 *
 * It is called once, on rank 0, when the command has ended with any result or summary, and not
 * for --json or --csv. It writes to standard output. The results have lost their details. */
#ifndef PODSIM_CLI_TEXT_VIEW_H
#define PODSIM_CLI_TEXT_VIEW_H

#include "run/result/result.h"

struct view {
    const struct scenario *scenario; /* as the user gave it */
    const struct result *const *results;
    size_t count;
    const json_t *summary; /* from session_summarise(), or NULL */
};

void print_systems(const struct view *view);
void print_collective(const struct view *view);
void print_matmul(const struct view *view);
void print_models(const struct view *view);
void print_traffic(const struct view *view);
void print_train(const struct view *view);
void print_compare(const struct view *view);
void print_plan(const struct view *view);
void print_fleet(const struct view *view);
void print_infer(const struct view *view);
void print_replay(const struct view *view);
void print_sweep(const struct view *view);
void print_validate(const struct view *view);
void print_calibrate(const struct view *view);
void print_runs(const struct view *view);
void print_explain(const struct view *view);
void print_report(const struct view *view);
void print_merge(const struct view *view);

#endif
