/* deadline.h - by when a plan must finish its training. */
#ifndef PODSIM_ANALYSIS_PLANNING_DEADLINE_H
#define PODSIM_ANALYSIS_PLANNING_DEADLINE_H

#include "run/session/session.h"

/* A length of time or a date. */
struct deadline {
    double span_s; /* that the job may take; 0 for no deadline */
    bool is_date;

    /* Of a date. */
    int64_t start_s, end_s; /* since 1970 */
    bool start_is_assumed;
};

/* Collective. A date is counted from --start. Without one it is counted from the next midnight in
 * UTC, and `study` gets that as its --start, so that the runs it makes can be repeated. */
bool deadline_settle(struct deadline *deadline, struct scenario *study,
                     const struct session *session, struct error *err);

/* For the readable text: "span_s", and for a date "start", "end" and "start_is_assumed". */
json_t *deadline_json(const struct deadline *deadline);

#endif
