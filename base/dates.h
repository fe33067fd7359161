/* dates.h - dates and times of day, as logs and spreadsheets spell them.
 *
 *   2024-03-05T14:07:09.25Z   2024/03/05 14:07   05.03.2024 14:07:09,25   3/5/24 2:07 PM
 *   5 Mar 2024 14:07 +01:00   Tue, March 5, 2024   Tue Mar  5 14:07:09 2024 */
#ifndef PODSIM_BASE_DATES_H
#define PODSIM_BASE_DATES_H

#include "base/text.h"

#include <stdint.h>

#define NANOSECONDS_PER_S INT64_C(1000000000)

/* How to read 3/5/2024. With dots the day always comes first. */
enum date_order {
    DATE_MONTH_FIRST,
    DATE_DAY_FIRST
};

/* Nanoseconds since 1970, taking UTC where no zone is given. False if `text` is no date from
 * 1900 to 2199 in that order. */
bool parse_date(const char *text, enum date_order order, int64_t *time_ns);

/* "2024-03-05T14:07:09Z" */
struct short_text format_date(int64_t time_s);

#endif
