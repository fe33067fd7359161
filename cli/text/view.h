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

#define COMMAND(name) void print_##name(const struct view *view);
#include "run/commands/list.h"
#undef COMMAND

#endif
