/* execute.h - do what any scenario asks. Every front end comes in here. */
#ifndef PODSIM_API_EXECUTE_H
#define PODSIM_API_EXECUTE_H

#include "run/session/session.h"

/* The scenario to execute for the one given, such as that of `run`'s file. Call it before any
 * output is opened. NULL on failure. */
struct scenario *scenario_prepare(const struct scenario *given, struct error *err);

/* Collective. Do all that the scenario's command does. Results go to the session's sink. */
bool scenario_execute(struct session *session, const struct scenario *scenario, struct error *err);

/* The commands that list and copy, and simulate nothing. */
bool execute_systems(struct session *session, const struct scenario *scenario, struct error *err);
bool execute_models(struct session *session, const struct scenario *scenario, struct error *err);
bool execute_runs(struct session *session, const struct scenario *scenario, struct error *err);
bool execute_merge(struct session *session, const struct scenario *scenario, struct error *err);

#endif
