/* finding.h - one thing that held a run up. It is an object:
 *
 *   kind   "cable", "chip" or "switch" for a fault; "pool", "straggler", "compute", "links",
 *          "bubble" or "waiting"
 *   name   such as "chip0-chip1"
 *   text   the rest of a sentence that starts with the name
 *   busy   the share of the time in which it worked
 *   fault  the --fault behind it, if any
 *   link   the row of its busiest link, if it has one */
#ifndef PODSIM_ANALYSIS_EXPLAIN_FINDING_H
#define PODSIM_ANALYSIS_EXPLAIN_FINDING_H

#include "analysis/explain/evidence.h"
#include "run/session/session.h"

/* Each appends a finding without text to the array, which owns it. `link` may be NULL. */
json_t *finding_add(json_t *findings, const char *kind, const char *name, double busy);
json_t *finding_add_link(json_t *findings, const char *kind, const char *name, json_t *link);

/* Add a sentence to a finding's text. */
void finding_say(json_t *finding, const char *format, ...) PRINTF_LIKE(2, 3);

/* An array of findings, or NULL on failure. Faults come first; then the serving pool that binds, or
 * a chip that computes longer than the rest; then whatever was busiest. */
json_t *find_bottlenecks(const struct evidence *evidence, struct error *err);

/* Collective. `repeat` is a fresh result with its details. Each finding whose link carried anything
 * gets a sentence, and "loaded_by": the name, axis and share of bytes of each operation. */
bool add_link_users(struct session *session, const struct result *repeat, json_t *findings,
                    struct error *err);

/* The key by which such a run is judged: "time_s", but "latency_s" where the length of the run is
 * set by its load, and "goodput" for a fleet. */
const char *judging_key(const struct result *result);

/* Collective. `repeat` is a fresh result with its machine. Returns an array, the best trial first:
 *
 *   change    such as "double link bandwidth"
 *   options   those that make the change, as a command line has them
 *   KEY       the new value of the judging key
 *   speedup   above 1 where the change helps, with the layout as it is
 *   chosen_again  where another layout then does better: its layout_options, KEY and further
 * speedup
 *
 * A change to hardware that the system lacks is listed without being run. The findings of faults
 * get what mending each buys, and are put in that order. A trial that fails is a warning. NULL if
 * interrupted. */
json_t *run_what_ifs(struct session *session, const struct result *repeat, json_t *findings,
                     struct error *err);

#endif
