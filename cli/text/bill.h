/* bill.h - money, energy and what they rest on, as text. */
#ifndef PODSIM_CLI_TEXT_BILL_H
#define PODSIM_CLI_TEXT_BILL_H

#include "run/result/result.h"

/* After a blank line: the bill of a run, or that of its whole job with the finish dates, and the
 * assumptions. */
void print_bill(const struct result *result);

/* The lines of one system's "assumptions". Returns whether any figure is marked as assumed, which
 * print_assumed_legend() then explains. */
bool print_assumptions(const json_t *phrases);
void print_assumed_legend(void);

/* The day of the result's "finish_date" or "finish_date_p95", or else counted from today. */
struct short_text finish_day(const struct result *result, bool p95);

#endif
