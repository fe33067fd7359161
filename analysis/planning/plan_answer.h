/* plan_answer.h - what `plan` makes of a finished search. */
#ifndef PODSIM_ANALYSIS_PLANNING_PLAN_ANSWER_H
#define PODSIM_ANALYSIS_PLANNING_PLAN_ANSWER_H

#include "analysis/planning/deadline.h"
#include "analysis/planning/search.h"

/* Collective. Store and show the best plans, with the trade-off among all that was simulated. If
 * none is feasible, fail with the limit that binds and the nearest candidate. */
bool plan_answer(struct search *search, const struct deadline *deadline, struct session *session,
                 struct error *err);

#endif
