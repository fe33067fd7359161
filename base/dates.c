#define _GNU_SOURCE /* for strptime(), strcasestr() and timegm() */
#include "base/dates.h"

#include "base/c_locale.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define NARROW_SPACE "\xe2\x80\xaf" /* spreadsheets put one before AM and PM */
#define WITH_ORDINALS(before, after)                                                               \
    before after, before "st" after, before "nd" after, before "rd" after, before "th" after

enum {
    TM_YEAR_LIMIT = 300, /* years are from 1900 to 2199 */
    COMPACT_DAY_DIGITS = 8
};

/* A blank stands for any number of them. Without a year, it follows the clock, as in date(1). */
static const char *const day_formats[] = {
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%Y-%b-%d",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d/%b/%Y",
    "%d %b %y",
    "%d %b, %Y",
    "%d. %b %Y",
    "%b-%d-%Y",
    "%b. %d, %Y",
    WITH_ORDINALS("%d", " %b %Y"),
    WITH_ORDINALS("%b %d", ", %Y"),
    WITH_ORDINALS("%b %d", " %Y"),
    "%b %d",
};

static const char *const ordered_day_formats[][4] = {
    [DATE_MONTH_FIRST] = {"%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"},
    [DATE_DAY_FIRST] = {"%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y"},
};

static const char *const clock_formats[] = {"%H:%M:%S", "%H:%M", "%H%M%S"};

static bool take(const char **at, const char *format, struct tm *fields) {
    struct tm read = *fields;
    const char *end = strptime(*at, format, &read);
    if (end) {
        *at = end;
        *fields = read;
    }
    return end;
}

static bool take_word(const char **at, const char *word) {
    const char *start = *at + strspn(*at, " ");
    bool found = strncasecmp(start, word, strlen(word)) == 0;
    *at = found ? start + strlen(word) : *at;
    return found;
}

/* strptime() knows no fractions of a second, nor what may follow one. */
static bool take_clock(const char **at, struct tm *fields, int64_t *fraction_ns) {
    *at += strspn(*at, " ,:Tt_");
    take_word(at, "at ");
    for (size_t i = 0; !take(at, clock_formats[i], fields);)
        if (++i == COUNT_OF(clock_formats))
            return false;
    if ((**at == '.' || **at == ',') && strspn(*at + 1, DIGITS))
        for (int64_t place_ns = NANOSECONDS_PER_S / 10; strspn(++*at, DIGITS); place_ns /= 10)
            *fraction_ns += (**at - '0') * place_ns;
    take_word(at, NARROW_SPACE);
    bool afternoon = take_word(at, "pm") || take_word(at, "p.m.");
    if (afternoon || take_word(at, "am") || take_word(at, "a.m.")) {
        if (fields->tm_hour > 12)
            return false;
        fields->tm_hour = fields->tm_hour % 12 + 12 * afternoon;
    }
    if (!take_word(at, "utc") && !take_word(at, "gmt"))
        take_word(at, "z");
    if (take(at, "%z", fields))
        take_word(at, "utc");
    return true;
}

static bool read_as(const char *at, const char *day_format, int64_t *time_ns) {
    struct tm fields = {0};
    int64_t fraction_ns = 0;
    if (!take(&at, day_format, &fields) || strspn(at, DIGITS) ||
        (*at == ':' && !strchr(day_format, 'Y')) ||
        (*at && !take_clock(&at, &fields, &fraction_ns)) ||
        (!strpbrk(day_format, "Yy") && !take(&at, " %Y", &fields)) || *at || fields.tm_year < 0 ||
        fields.tm_year >= TM_YEAR_LIMIT)
        return false;
    struct tm day = {.tm_year = fields.tm_year, .tm_mon = fields.tm_mon, .tm_mday = fields.tm_mday};
    int of_day_s = (fields.tm_hour * 60 + fields.tm_min) * 60 + fields.tm_sec;
    *time_ns = (timegm(&day) + of_day_s - fields.tm_gmtoff) * NANOSECONDS_PER_S + fraction_ns;
    return day.tm_mday == fields.tm_mday; /* timegm() turns 31 April into 1 May */
}

bool parse_date(const char *text, enum date_order order, int64_t *time_ns) {
    IN_C_LOCALE;
    const char *sept = strcasestr(text, "sept"); /* strptime() knows only Sep and September */
    if (sept && !isalpha((unsigned char)sept[4]))
        return parse_date(short_printf("%.*sSep%s", (int)(sept - text), text, sept + 4).text, order,
                          time_ns);
    size_t digits = strspn(text, DIGITS);
    if (digits == COMPACT_DAY_DIGITS) /* with fewer, strptime() would find a day in any number */
        return read_as(text, "%Y%m%d", time_ns);
    if (!digits && take(&text, "%a", &(struct tm){0}))
        text += strspn(text, ", ");
    for (size_t i = 0; digits <= 2 && i < COUNT_OF(ordered_day_formats[order]); i++)
        if (read_as(text, ordered_day_formats[order][i], time_ns))
            return true;
    for (size_t i = 0; i < COUNT_OF(day_formats); i++)
        if (read_as(text, day_formats[i], time_ns))
            return true;
    return false;
}

struct short_text format_date(int64_t time_s) {
    struct short_text date = {"-"};
    struct tm fields;
    if (gmtime_r(&(time_t){(time_t)time_s}, &fields))
        strftime(date.text, sizeof date.text, "%Y-%m-%dT%H:%M:%SZ", &fields);
    return date;
}
