/* study.h - the steps that `compare` and `plan` share, from their options to the stored runs. */
#ifndef PODSIM_ANALYSIS_PLANNING_STUDY_H
#define PODSIM_ANALYSIS_PLANNING_STUDY_H

#include "analysis/planning/search.h"
#include "run/wording/verdicts.h"

/* The parts of a study's progress bar. */
enum study_part {
    STUDY_REPORTING = 4, /* after the search */
    STUDY_PARTS
};

/* The limits and the effort that the options ask for; the caller sets the rest, and any deadline.
 */
struct goal study_goal(const struct scenario *study);

/* The distinct values of a list of counts, such as --chips, in rising order. None unless it is
 * given. */
const uint32_t *study_counts(struct arena *arena, const struct scenario *study, const char *option,
                             size_t *count);

/* Collective. Search the offers. Fails if not one could be simulated. */
bool study_search(struct plan_search *search, struct session *session, struct error *err);

/* Warn of each system on which nothing can run, with the reason. */
void study_warn_of_absent(const struct plan_search *search, const struct session *session);

/* "tpu-v5e:16x16 x 4" for four slices. */
const char *study_machine_name(struct arena *arena, const char *system, uint32_t slices);

/* The scenario that repeats the attempt, whose command is added to `command_line`; or NULL. */
struct scenario *attempt_scenario(const struct attempt *attempt, struct text *command_line,
                                  struct error *err);

/* Collective. Store and show these, with the keys that the study has added. Their results are
 * gone afterwards. */
bool study_report(struct plan_search *search, struct session *session,
                  struct attempt *const *attempts, size_t count, struct error *err);

/* For the readable text: "assumptions" by system, "simulated" and "unsettled". */
json_t *study_summary(const struct plan_search *search);

bool execute_compare(struct session *session, const struct scenario *scenario, struct error *err);
bool execute_plan(struct session *session, const struct scenario *scenario, struct error *err);

#endif
