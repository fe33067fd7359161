#define _DEFAULT_SOURCE /* for timegm() */
#include "base/dates.h"

#include "base/seconds.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum {
    MONTHS = 12,
    FIRST_YEAR = 1900,
    LAST_YEAR = 2199,
    SHORT_YEAR_PIVOT = 70,
    YEAR_DIGITS = 4,
    MAX_DIGITS = 8
};

/* A run of digits, or a month's name, which has none. */
struct part {
    int value, digits;
};

static bool read_digits(const char **at, int most, struct part *part) {
    *part = (struct part){0};
    for (; part->digits < most && isdigit((unsigned char)**at); ++*at, part->digits++)
        part->value = part->value * 10 + (**at - '0');
    return part->digits > 0;
}

/* Pass over one of `names`, in full or by three letters or more, and return its number from 1. */
static int read_name(const char **at, const char *const *names, int count) {
    size_t length = 0;
    while (isalpha((unsigned char)(*at)[length]))
        length++;
    for (int i = 0; i < count && length >= 3; i++)
        if (strncasecmp(*at, names[i], length) == 0) {
            *at += length;
            return i + 1;
        }
    return 0;
}

static bool skip_word(const char **at, const char *word) {
    size_t length = strlen(word);
    bool found = strncasecmp(*at, word, length) == 0 && !isalpha((unsigned char)(*at)[length]);
    *at += found ? length : 0;
    return found;
}

static void skip_spaces(const char **at) {
    static const char narrow_space[] = "\xe2\x80\xaf"; /* spreadsheets put one before AM and PM */
    *at += strspn(*at, " ");
    *at += starts_with(*at, narrow_space) ? strlen(narrow_space) : 0;
}

static bool read_part(const char **at, struct part *part) {
    static const char *const months[MONTHS] = {"january",   "february", "march",    "april",
                                               "may",       "june",     "july",     "august",
                                               "september", "october",  "november", "december"};
    *at += strspn(*at, " ,./-");
    if (!read_digits(at, MAX_DIGITS, part))
        return (part->value = read_name(at, months, MONTHS)) > 0;
    if (!skip_word(at, "st") && !skip_word(at, "nd") && !skip_word(at, "rd"))
        skip_word(at, "th");
    return true;
}

static bool days_since_1970(struct part year, struct part month, struct part day, int64_t *days) {
    if (year.digits == 2)
        year.value += year.value < SHORT_YEAR_PIVOT ? 2000 : 1900;
    if (year.value < FIRST_YEAR || year.value > LAST_YEAR || !day.digits)
        return false;
    struct tm date = {
        .tm_year = year.value - 1900, .tm_mon = month.value - 1, .tm_mday = day.value};
    *days = timegm(&date) / (int64_t)SECONDS_PER_DAY;
    /* timegm() turns 31 April into 1 May. */
    return date.tm_mon == month.value - 1 && date.tm_mday == day.value;
}

static bool read_day(const char **at, enum date_order order, int64_t *days) {
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday"};
    read_name(at, weekdays, COUNT_OF(weekdays));
    struct part first, second, third;
    if (**at == '-' || !read_part(at, &first))
        return false;
    if (first.digits == MAX_DIGITS)
        return days_since_1970((struct part){first.value / 10000, 4},
                               (struct part){first.value / 100 % 100, 2},
                               (struct part){first.value % 100, 2}, days);
    bool dotted = **at == '.';
    if (!read_part(at, &second) || !read_part(at, &third))
        return false;
    if (first.digits == YEAR_DIGITS)
        return days_since_1970(first, second, third, days);
    bool day_first = first.digits && (!second.digits || dotted || order == DATE_DAY_FIRST);
    return days_since_1970(third, day_first ? second : first, day_first ? first : second, days);
}

static int64_t read_fraction_ns(const char **at) {
    int64_t fraction_ns = 0;
    if ((**at == '.' || **at == ',') && isdigit((unsigned char)(*at)[1]))
        for (int64_t place_ns = NANOSECONDS_PER_S / 10; isdigit((unsigned char)*++*at);
             place_ns /= 10)
            fraction_ns += (**at - '0') * place_ns;
    return fraction_ns;
}

static bool read_sixtieths(const char **at, struct part *part) {
    *at += **at == ':';
    return read_digits(at, 2, part) && part->digits == 2 && part->value <= 60;
}

static int64_t clock_ns(int hours, int minutes, int seconds) {
    return (int64_t)(hours * SECONDS_PER_HOUR + minutes * SECONDS_PER_MINUTE + seconds) *
           NANOSECONDS_PER_S;
}

static bool read_clock(const char **at, int64_t *time_ns) {
    struct part hour, minute, second = {0};
    if (!read_digits(at, 2, &hour) || !read_sixtieths(at, &minute) || hour.value > 24 ||
        minute.value == 60)
        return false;
    if ((**at == ':' || isdigit((unsigned char)**at)) && !read_sixtieths(at, &second))
        return false;
    int64_t fraction_ns = second.digits ? read_fraction_ns(at) : 0;
    skip_spaces(at);
    bool afternoon = skip_word(at, "pm") || skip_word(at, "p.m.");
    if (afternoon || skip_word(at, "am") || skip_word(at, "a.m.")) {
        if (hour.value > 12)
            return false;
        hour.value = hour.value % 12 + 12 * afternoon;
    }
    *time_ns = clock_ns(hour.value, minute.value, second.value) + fraction_ns;
    return true;
}

static bool read_zone(const char **at, int64_t *ahead_ns) {
    skip_spaces(at);
    if (!skip_word(at, "z") && !skip_word(at, "utc"))
        skip_word(at, "gmt");
    if (**at != '+' && **at != '-')
        return true;
    int sign = *(*at)++ == '+' ? 1 : -1;
    struct part hours, minutes = {0};
    if (!read_digits(at, 2, &hours) || hours.value > 14 || (**at && !read_sixtieths(at, &minutes)))
        return false;
    *ahead_ns = sign * clock_ns(hours.value, minutes.value, 0);
    skip_word(at, " utc");
    return true;
}

static bool read_day_then_clock(const char *text, enum date_order order, int64_t *time_ns) {
    int64_t days, of_day_ns = 0, ahead_ns = 0;
    if (!read_day(&text, order, &days))
        return false;
    /* Web servers write a colon, which after two digits would rather be the clock's own. */
    text += *text == ':' && strspn(text - YEAR_DIGITS, DIGITS) == YEAR_DIGITS;
    text += strspn(text, " ,Tt_");
    if (skip_word(&text, "at"))
        skip_spaces(&text);
    if (*text && (!read_clock(&text, &of_day_ns) || !read_zone(&text, &ahead_ns)))
        return false;
    *time_ns = days * (int64_t)SECONDS_PER_DAY * NANOSECONDS_PER_S + of_day_ns - ahead_ns;
    return !*text;
}

bool parse_date(const char *text, enum date_order order, int64_t *time_ns) {
    const char *clock = strchr(text, ':'), *year = strrchr(text, ' ');
    if (!clock || !year || year < clock || strspn(year + 1, DIGITS) != YEAR_DIGITS)
        return read_day_then_clock(text, order, time_ns);
    /* As date(1) and ctime() write it, with the year last. */
    while (clock > text && isdigit((unsigned char)clock[-1]))
        clock--;
    struct short_text in_order =
        short_printf("%.*s%s %.*s", (int)(clock - text), text, year, (int)(year - clock), clock);
    return read_day_then_clock(in_order.text, order, time_ns);
}

double epoch_unit_s(double count) {
    const double year_5138_s = 1e11;
    double units_per_s = 1;
    while (count / units_per_s >= year_5138_s)
        units_per_s *= 1000;
    return 1 / units_per_s;
}

struct short_text format_date(int64_t time_s) {
    struct short_text date = {"-"};
    struct tm fields;
    if (gmtime_r(&(time_t){(time_t)time_s}, &fields))
        strftime(date.text, sizeof date.text, "%Y-%m-%dT%H:%M:%SZ", &fields);
    return date;
}
