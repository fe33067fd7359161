#include "run/cost/calendar.h"

#include "base/dates.h"
#include "base/seconds.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    YEAR_DIGITS = 4,
    LONGEST_LEAP_GAP_YEARS = 8,
    LONGEST_PARTIAL_DATE = 32, /* bytes, so that it fits a short_text with what it lacks */
};

static bool read_date(const char *text, int64_t *time_s) {
    int64_t month_first_ns, day_first_ns;
    bool month_first = parse_date(text, DATE_MONTH_FIRST, &month_first_ns);
    bool day_first = parse_date(text, DATE_DAY_FIRST, &day_first_ns);
    bool ambiguous = month_first && day_first && month_first_ns != day_first_ns;
    if (ambiguous || (!month_first && !day_first))
        return false;
    *time_s = (month_first ? month_first_ns : day_first_ns) / NANOSECONDS_PER_S;
    return true;
}

bool calendar_start_s(const struct scenario *scenario, int64_t *start_s, struct error *err) {
    const char *start = scenario_text(scenario, "start");
    *start_s = 0;
    return !start || read_date(start, start_s) ||
           FAIL_INPUT(err, "--start: cannot tell which day '%s' is; write it like 2027-03-01",
                      start);
}

static bool has_letter(const char *text) {
    while (*text && !isalpha((unsigned char)*text))
        text++;
    return *text != '\0';
}

static bool has_year(const char *text) {
    for (; *text; text++)
        if (strspn(text, DIGITS) == YEAR_DIGITS)
            return true;
    return false;
}

/* "2027-03" or "March 2027". */
static bool read_month(const char *text, int64_t *time_s) {
    if (strspn(text, DIGITS) == YEAR_DIGITS)
        return read_date(short_printf("%s-01", text).text, time_s);
    /* Nothing may stand between: "1 April 31 2027" would read as 20:27 on a day in 2031. */
    bool ends_in_year = strlen(text + strcspn(text, DIGITS)) == YEAR_DIGITS;
    return isalpha((unsigned char)*text) && ends_in_year &&
           read_date(short_printf("1 %s", text).text, time_s);
}

bool calendar_read_after(const char *text, int64_t after_s, int64_t *time_s) {
    if (read_date(text, time_s))
        return true;
    if (strlen(text) > LONGEST_PARTIAL_DATE)
        return false;
    if (has_year(text))
        return read_month(text, time_s);
    if (!has_letter(text)) /* 1.5 is more likely a time without its unit than the first of May */
        return false;
    long utc_year = strtol(format_date(after_s).text, NULL, 10); /* a zone may be a year behind */
    for (long year = utc_year - 1; year <= utc_year + LONGEST_LEAP_GAP_YEARS; year++) {
        struct short_text dated = short_printf("%s %ld", text, year);
        if ((read_date(dated.text, time_s) || read_month(dated.text, time_s)) && *time_s > after_s)
            return true;
    }
    return false;
}

struct short_text calendar_text(int64_t time_s) {
    struct short_text date = format_date(time_s);
    if (time_s % (int64_t)SECONDS_PER_DAY == 0)
        date.text[strcspn(date.text, "T")] = '\0';
    return date;
}
