/* calendar.h - the dates that users give for the start and the end of a job.
 *
 * Moments are seconds since 1970. A date is in UTC unless it says otherwise, and a day or a month
 * stands for its beginning. A date that reads two ways, such as 03/04/2027, is refused. */
#ifndef PODSIM_RUN_COST_CALENDAR_H
#define PODSIM_RUN_COST_CALENDAR_H

#include "run/scenario/scenario.h"

/* --start; 0 if it is not given. */
bool calendar_start_s(const struct scenario *scenario, int64_t *start_s, struct error *err);

/* A date, or a month such as 2027-03 or March 2027. One with a month's name and no year, such as
 * March or 15 March, is the first such after `after_s`. False if `text` is none of these. */
bool calendar_read_after(const char *text, int64_t after_s, int64_t *time_s);

/* "2027-03-01", with the time of day unless that is midnight. */
struct short_text calendar_text(int64_t time_s);

#endif
