/* command.h - the commands, and the evaluation of any scenario to a result.
 *
 * To add the command `x`: define `x_command` in a file of analysis/, define `print_x` in
 * cli/commands/x.c, add a row to list.h, and add rows for its options and its keys.
 *
 * Every rank runs a command's function with the same scenario. Only rank 0 prints and stores. */
#ifndef PODSIM_RUN_COMMANDS_COMMAND_H
#define PODSIM_RUN_COMMANDS_COMMAND_H

#include "run/result/result.h"
#include "run/session/session.h"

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

    /* Optional. The scenario to execute in place of the one given, made before any output is
     * opened. NULL on failure. */
    struct scenario *(*prepare)(const struct scenario *given, struct error *err);

    /* A command that is one run has evaluate(), which fills in `result` and neither prints nor
     * stores. Studies call it through scenario_evaluate(). */
    bool (*evaluate)(struct session *session, const struct scenario *scenario,
                     struct result *result, struct error *err);

    /* A study or a listing has execute(), which hands results to session_report() or
     * session_show(). Without it, scenario_report_runs() is called. */
    bool (*execute)(struct session *session, const struct scenario *scenario, struct error *err);
};

#define COMMAND(name) extern const struct command name##_command;
#include "run/commands/list.h"
#undef COMMAND

/* In the order of list.h: NULL past the last. */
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

/* Collective over the session's ranks. Evaluate one run and complete the keys of every run,
 * without printing or storing. NULL on every rank if it fails on any. */
struct result *scenario_evaluate(struct session *session, const struct scenario *scenario,
                                 struct error *err);

/* Collective. Evaluate and report each run of the scenario's series. */
bool scenario_report_runs(struct session *session, const struct scenario *scenario,
                          struct error *err);

/* Collective. Do all that the scenario's command does. */
bool scenario_execute(struct session *session, const struct scenario *scenario, struct error *err);

#endif
