/* report.h - `podsim report`. */
#ifndef PODSIM_WEB_REPORT_REPORT_H
#define PODSIM_WEB_REPORT_REPORT_H

#include "run/session/session.h"

bool execute_report(struct session *session, const struct scenario *scenario, struct error *err);

#endif
