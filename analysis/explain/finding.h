/* finding.h - one thing that held a run up. It is an object:
 *
 *   kind   "cable", "chip" or "switch" for a fault; "straggler", "compute", "links" or "waiting"
 *   name   such as "chip0-chip1"
 *   text   the rest of a sentence that starts with the name
 *   busy   the share of the time in which it worked
 *   fault  the --fault behind it, if any
 *   link   the row of its busiest link, if it has one */
#ifndef PODSIM_ANALYSIS_EXPLAIN_FINDING_H
#define PODSIM_ANALYSIS_EXPLAIN_FINDING_H

#include "base/text.h"

#include <jansson.h>

/* Each appends a finding without text to the array, which owns it. `link` may be NULL. */
json_t *finding_add(json_t *findings, const char *kind, const char *name, double busy);
json_t *finding_add_link(json_t *findings, const char *kind, const char *name, json_t *link);

/* Add a sentence to a finding's text. */
void finding_say(json_t *finding, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
