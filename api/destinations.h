/* destinations.h - the files that a command writes and the database that it stores in. */
#ifndef PODSIM_API_DESTINATIONS_H
#define PODSIM_API_DESTINATIONS_H

#include "run/session/session.h"

/* Whatever cannot or must not be written fails now, not after the simulation. `scenario` is what
 * scenario_prepare() made of `given`. `puts_off` is as in `struct lock_policy`. */
bool destinations_open(struct session *session, const struct scenario *scenario,
                       const struct scenario *given, bool puts_off, struct error *err);

/* Due on the same thread, even if opening failed. Stores the runs that were put off, and leaves
 * `err` alone unless that fails. */
bool destinations_close(struct session *session, struct error *err);

#endif
