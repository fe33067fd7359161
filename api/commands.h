/* commands.h - the commands that list and copy, and simulate nothing. */
#ifndef PODSIM_API_COMMANDS_H
#define PODSIM_API_COMMANDS_H

#include "run/session/session.h"

bool execute_systems(struct session *session, const struct scenario *scenario, struct error *err);
bool execute_models(struct session *session, const struct scenario *scenario, struct error *err);
bool execute_runs(struct session *session, const struct scenario *scenario, struct error *err);
bool execute_merge(struct session *session, const struct scenario *scenario, struct error *err);

#endif
