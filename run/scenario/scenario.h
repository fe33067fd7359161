/* scenario.h - a command and its checked options: all that it takes to repeat a run.
 *
 * Options are named as their flags are, without the dashes. Values are checked as they are set,
 * so reading cannot fail. An option that was not given reads as its default, or else as NULL, 0
 * or false; so does one that this command does not take. Reading a name that is in no row of the
 * options table is a bug, and is asserted. */
#ifndef PODSIM_RUN_SCENARIO_SCENARIO_H
#define PODSIM_RUN_SCENARIO_SCENARIO_H

#include "base/document/document.h"
#include "run/scenario/command.h"

#include <jansson.h>

struct scenario;

struct scenario *scenario_new(const struct command *command);
struct scenario *scenario_copy(const struct scenario *scenario);
void scenario_free(struct scenario *scenario); /* NULL is fine */

/* A scenario of `command` with those options of `from` that it takes, but for the local ones. */
struct scenario *scenario_derive(const struct scenario *from, const struct command *command,
                                 struct error *err);

const struct command *scenario_command(const struct scenario *scenario);

static inline enum command_id scenario_command_id(const struct scenario *scenario) {
    return (enum command_id)(scenario_command(scenario) - command_table);
}

/* The options that it takes, with those of a command that it wraps: start with NULL. */
const struct option *scenario_next_option(const struct scenario *scenario,
                                          const struct option *after);

/* The row for `name` in this scenario's command; else an error with the nearest name. */
const struct option *scenario_option(const struct scenario *scenario, const char *name,
                                     struct error *err);

/* Setting replaces the option's values (of --set, that key's alone). Adding keeps them, if the
 * option holds many. Messages begin "--name:". */
bool scenario_set(struct scenario *scenario, const char *name, const char *text, struct error *err);
bool scenario_add(struct scenario *scenario, const char *name, const char *text, struct error *err);
bool scenario_set_number(struct scenario *scenario, const char *name, double value,
                         struct error *err);
void scenario_unset(struct scenario *scenario, const char *name);

/* Set every option that was given in `changes`. */
bool scenario_override(struct scenario *scenario, const struct scenario *changes,
                       struct error *err);

/* Fails if a required option is missing. */
bool scenario_check(const struct scenario *scenario, struct error *err);

/* Fails if an option names a pipe, on which a second reading would wait for ever. */
bool scenario_check_rereadable(const struct scenario *scenario, struct error *err);

bool scenario_has(const struct scenario *scenario, const char *name); /* given, not defaulted */
const char *scenario_text(const struct scenario *scenario, const char *name);
bool scenario_is(const struct scenario *scenario, const char *name, const char *text);
bool scenario_switch(const struct scenario *scenario, const char *name);
double scenario_number(const struct scenario *scenario, const char *name); /* in the base unit */
uint64_t scenario_whole(const struct scenario *scenario, const char *name);
size_t scenario_choice(const struct scenario *scenario, const char *name); /* index in "a|b|c" */

/* All values of an option that holds many. They last until it is next changed. A default comes as
 * one text, even if it is a list. */
const char *const *scenario_texts(const struct scenario *scenario, const char *name, size_t *count);
double scenario_number_at(const struct scenario *scenario, const char *name, size_t index);

/* The options that were given, in the order of the table: NULL past the last. */
const struct option *scenario_given(const struct scenario *scenario, size_t index);

/* The runs that an OPTION_SERIES stands for; 1 if there is none. */
size_t scenario_series_count(const struct scenario *scenario);
struct scenario *scenario_series_at(const struct scenario *scenario, size_t index);

/* Readers give NULL on failure, and don't call scenario_check. */
struct scenario *scenario_load(const char *path, struct error *err);
struct scenario *scenario_from_json(const json_t *object, struct error *err);
struct scenario *scenario_from_item(const struct item *map, struct error *err);

/* Likewise, whatever command the map names. */
struct scenario *scenario_of_command(const struct command *command, const struct item *map,
                                     struct error *err);

/* Stands for the file in messages about a scenario that has none. */
#define UNNAMED_SCENARIO "scenario"

/* Take that name and its line off a message about one that came as JSON values, with no lines. */
void drop_unnamed_place(struct error *err);

/* The FILE of `run` and `sweep`: a path, or the scenario itself in braces. NULL on failure. */
const struct item *scenario_document(struct arena *arena, const char *file, struct error *err);

/* The command that such a map names; NULL on failure. */
const struct command *scenario_item_command(const struct item *map, struct error *err);

/* Set the option `name` to a scalar, a list or a map of a document. */
bool scenario_set_item(struct scenario *scenario, const char *name, const struct item *value,
                       struct error *err);

/* A valid scenario file, with absolute paths and without local options. */
json_t *scenario_to_json(const struct scenario *scenario);

/* Likewise, but every option exactly as it was given. */
json_t *scenario_to_json_as_given(const struct scenario *scenario);

/* Add the shell command that repeats it: "podsim train --model ...". */
void scenario_command_line(const struct scenario *scenario, struct text *line);

#endif
