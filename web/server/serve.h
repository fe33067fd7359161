/* serve.h - `podsim serve`. */
#ifndef PODSIM_WEB_SERVER_SERVE_H
#define PODSIM_WEB_SERVER_SERVE_H

#include "run/session/session.h"

bool execute_serve(struct session *session, const struct scenario *scenario, struct error *err);

#endif
