/* link_users.h - which collectives loaded the links of the findings. The database keeps no such
 * rows, so a run with several collectives is simulated again with those links watched. */
#ifndef PODSIM_ANALYSIS_EXPLAIN_LINK_USERS_H
#define PODSIM_ANALYSIS_EXPLAIN_LINK_USERS_H

#include "run/session/session.h"

/* Collective. `repeat` is a fresh result with its details. Each finding whose link carried anything
 * gets a sentence, and "loaded_by": the name, axis and share of bytes of each operation. */
bool add_link_users(struct session *session, const struct result *repeat, json_t *findings,
                    struct error *err);

#endif
