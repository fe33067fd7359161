/* command.h - the schema of each command (command_table.c): its name and the options that it takes.
 *
 * What a command does is apart from this: run/commands/commands.h for those that are one run, and
 * api/execute.h for all. */
#ifndef PODSIM_RUN_SCENARIO_COMMAND_H
#define PODSIM_RUN_SCENARIO_COMMAND_H

#include "run/scenario/options.h"

/* In the order of --help. */
enum command_id {
    COMMAND_SYSTEMS,
    COMMAND_COLLECTIVE,
    COMMAND_MATMUL,
    COMMAND_MODELS,
    COMMAND_TRAFFIC,
    COMMAND_TRAIN,
    COMMAND_COMPARE,
    COMMAND_PLAN,
    COMMAND_FLEET,
    COMMAND_INFER,
    COMMAND_REPLAY,
    COMMAND_RUN,
    COMMAND_SWEEP,
    COMMAND_VALIDATE,
    COMMAND_CALIBRATE,
    COMMAND_RUNS,
    COMMAND_EXPLAIN,
    COMMAND_REPORT,
    COMMAND_SERVE,
    COMMAND_MERGE,
    COMMAND_COUNT
};

struct command {
    const char *name;
    const char *summary; /* the question that it answers */
    const char *example; /* "podsim ...": one or more lines */

    /* The groups of options that it takes beside those under its own name. "simulation" is the
     * options of every simulating command; "results" is --json and --csv; "store" is --db,
     * --no-db and --label, and makes session_report() store. */
    const char *groups;
    const char *borrows;   /* commands whose own options it takes too, none of them required */
    const char *excludes;  /* options of those groups and commands that it does not take */
    const char *wraps;     /* its option whose value names one more command to borrow from */
    bool takes_any_option; /* they are checked once the command of its file is known */
    bool owns_signals;     /* no progress is shown, and no signal is caught for it */
    bool is_single_run;    /* scenario_evaluate() takes it, so it can be part of a study */
};

extern const struct command command_table[COMMAND_COUNT];

/* NULL past the last. */
const struct command *command_at(size_t index);

/* NULL, with the nearest name in `err`, if there is none. */
const struct command *command_find(const char *name, struct error *err);

bool command_has_group(const struct command *command, const char *group);

/* The options of the command and of `wrapped`, which may be NULL. Each name has one row: the
 * command's own before a group's, and those before a borrowed one. Start with `after` NULL. Both
 * give NULL where there is none. */
const struct option *command_next_option(const struct command *command,
                                         const struct command *wrapped, const struct option *after);
const struct option *command_option(const struct command *command, const struct command *wrapped,
                                    const char *name);

bool command_requires(const struct command *command, const struct option *option);

#endif
