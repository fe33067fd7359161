#include "base/table/timed_log.h"

#include "base/dates.h"
#include "base/integers.h"
#include "base/interruption.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Unix times of the years 1985 to 2100. */
static const double FIRST_EPOCH_S = 4.7e8, LAST_EPOCH_S = 4.1e9;

/* Spreadsheets count days since 1900: the years 2000 to 2100, and the longest log among them. */
static const double FIRST_SERIAL_DAY = 36526, LAST_SERIAL_DAY = 73051, MOST_SERIAL_DAYS = 1000;

/* The name that a hint gives to the role, or NULL. */
static const char *hinted_name(const char *hint, const char *role) {
    return role && starts_with(hint, role) && hint[strlen(role)] == '=' ? hint + strlen(role) + 1
                                                                        : NULL;
}

static bool take_hint(struct timed_log *log, const char *hint, const char **names,
                      struct error *err) {
    const struct log_role *roles = log->format->roles;
    for (int role = 0; roles[role].names; role++)
        if (hinted_name(hint, roles[role].role)) {
            names[role] = hinted_name(hint, roles[role].role);
            return log->given[role] = true;
        }
    error_set(err, ERROR_INPUT, "--log-column: '%s' is no ROLE=NAME; the roles are", hint);
    for (int role = 0; roles[role].role; role++)
        error_append(err, "%s %s", role ? "," : "", roles[role].role);
    return false;
}

bool timed_log_open(struct timed_log *log, const char *path, const struct log_format *format,
                    const struct log_hints *hints, struct error *err) {
    *log = (struct timed_log){.format = format, .given_unit = time_unit_named(hints->time_unit)};
    const char *names[MAX_LOG_ROLES] = {0};
    for (size_t i = 0; i < hints->column_count; i++)
        if (!take_hint(log, hints->columns[i], names, err))
            return false;
    struct text known = {0};
    for (int role = 0; format->roles[role].names; role++) {
        names[role] = names[role] ? names[role] : format->roles[role].names;
        text_printf(&known, "%s|", names[role]);
    }
    bool ok = table_load_headless(&log->table, path, known.data, format->header_of, err);
    text_free(&known);
    for (int role = 0; ok && names[role]; role++) {
        log->columns[role] = table_column(&log->table, names[role]);
        ok = !log->given[role] || table_require(&log->table, names[role], &log->columns[role], err);
    }
    if (!ok)
        table_free(&log->table);
    return ok;
}

bool timed_log_require(const struct timed_log *log, int role, struct error *err) {
    const struct log_role *wanted = &log->format->roles[role];
    if (log->columns[role] != NO_COLUMN)
        return true;
    error_set(err, ERROR_INPUT,
              "%s: no column for the %s, such as %.*s; name one by --log-column %s=NAME",
              log->table.file, wanted->role, (int)strcspn(wanted->names, "@|"), wanted->names,
              wanted->role);
    for (size_t i = 0; i < log->table.column_count; i++)
        error_append(err, "%s%s", i ? ", " : ". Found: ", log->table.names[i]);
    return false;
}

/* The origin is the earliest time of the first column read, so that few digits are lost. */
static double since_origin(struct timed_log *log, long double time_s) {
    if (!log->has_origin)
        log->origin_s = time_s;
    log->has_origin = true;
    return (double)(time_s - log->origin_s);
}

static bool read_dates(struct timed_log *log, int role, double *times_s, struct error *err) {
    struct table *table = &log->table;
    int64_t *dates_ns = arena_allocate(&table->arena, table->row_count, sizeof *dates_ns);
    if (!table_dates(table, log->columns[role], dates_ns, err))
        return false;
    int64_t first_ns = INT64_MAX;
    for (size_t row = 0; row < table->row_count; row++)
        first_ns = dates_ns[row] == NO_DATE ? first_ns : min_i64(first_ns, dates_ns[row]);
    double first_s = since_origin(log, (long double)first_ns / NANOSECONDS_PER_S);
    for (size_t row = 0; row < table->row_count; row++)
        times_s[row] =
            dates_ns[row] == NO_DATE
                ? NAN
                : first_s + (double)(((long double)dates_ns[row] - first_ns) / NANOSECONDS_PER_S);
    log->units[role] = "dates";
    return true;
}

/* As a spreadsheet shows a long number, and then saves it: 1.70016E+12. */
static bool is_rounded(const char *cell, double value) {
    return value >= FIRST_EPOCH_S && strpbrk(cell, "eE") && strlen(cell) <= strlen("1.700160E+12");
}

struct time_range {
    double first, last;
    size_t count, rounded, fractional;
};

static bool read_number(const struct table *table, size_t row, int column, double *value,
                        struct error *err) {
    const char *cell = table_cell(table, row, column);
    if (strchr(cell, ':'))
        return FAIL_IN_CELL(table, row, column, err,
                            "'%.100s' is no whole date with a time; save the column as "
                            "2024-03-05 14:07:09.25, or as seconds",
                            cell);
    return table_quantity(table, row, column, UNIT_NUMBER, value, err);
}

/* NULL on failure. */
static const struct time_unit *unit_of_numbers(const struct timed_log *log, int column,
                                               struct time_range range, const char *format_unit,
                                               unit_guess *guess, struct error *err) {
    const struct table *table = &log->table;
    const struct time_unit *unit = time_unit_of_column(table->names[column]);
    if (unit || log->given_unit)
        return unit ? unit : log->given_unit;
    static const char *const epoch_units[] = {"s", "ms", "us", "ns"};
    for (size_t i = 0; i < COUNT_OF(epoch_units); i++) {
        unit = time_unit_named(epoch_units[i]);
        if (range.first * unit->seconds >= FIRST_EPOCH_S &&
            range.first * unit->seconds <= LAST_EPOCH_S)
            return unit;
    }
    double span = range.last - range.first;
    bool may_be_days = range.first >= FIRST_SERIAL_DAY && range.last <= LAST_SERIAL_DAY &&
                       span <= MOST_SERIAL_DAYS;
    if (!format_unit && !may_be_days)
        format_unit = guess && span > 0
                          ? guess(log, (struct bare_times){span / (double)(range.count - 1),
                                                           !range.fractional})
                          : "s";
    if (!format_unit)
        (void)FAIL_IN_CELL(table, 0, column, err,
                           "times from %.10g to %.10g could be seconds or %s; give their unit by "
                           "--time-unit s or %s",
                           range.first, range.last,
                           may_be_days ? "a spreadsheet's count of days" : "milliseconds",
                           may_be_days ? "d" : "ms");
    return time_unit_named(format_unit);
}

const double *timed_log_times(struct timed_log *log, int role, const char *format_unit,
                              unit_guess *guess, struct error *err) {
    struct table *table = &log->table;
    int column = log->columns[role];
    double *times = arena_allocate(&table->arena, table->row_count + 1, sizeof *times);
    if (table_holds_dates(table, column))
        return read_dates(log, role, times, err) ? times : NULL;
    struct time_range range = {.first = INFINITY};
    for (size_t row = 0; row < table->row_count; row++) {
        times[row] = NAN;
        if (table_is_blank(table_cell(table, row, column)))
            continue;
        if (!interruption_check_at(row, err) || !read_number(table, row, column, &times[row], err))
            return NULL;
        range = (struct time_range){
            fmin(range.first, times[row]), fmax(range.last, times[row]), range.count + 1,
            range.rounded + is_rounded(table_cell(table, row, column), times[row]),
            range.fractional + (times[row] != floor(times[row]))};
    }
    if (!range.count)
        return times;
    if (range.count > 1 && range.rounded == range.count) {
        (void)FAIL_IN_CELL(table, 0, column, err,
                           "a spreadsheet has rounded the times, as to %s; export the log again, "
                           "with the column formatted as whole numbers",
                           table_cell(table, 0, column));
        return NULL;
    }
    const struct time_unit *unit = unit_of_numbers(log, column, range, format_unit, guess, err);
    if (!unit)
        return NULL;
    /* A thousandth is no exact double, and a thousand is. */
    long double per_s = unit->seconds < 1 ? round(1 / unit->seconds) : 1;
    long double scale = fmax(unit->seconds, 1);
    double first_s = since_origin(log, range.first * scale / per_s);
    for (size_t row = 0; row < table->row_count; row++)
        times[row] = first_s + (double)((times[row] - range.first) * scale / per_s);
    log->units[role] = unit->name;
    return times;
}

struct log_legend timed_log_legend(const struct timed_log *log) {
    struct text text = {0};
    for (int role = 0; log->format->roles[role].role; role++) {
        if (log->columns[role] == NO_COLUMN)
            continue;
        text_printf(&text, "%s%s: %s", text.length ? ", " : "", log->format->roles[role].role,
                    log->table.names[log->columns[role]]);
        if (log->units[role])
            text_printf(&text, " (%s)", log->units[role]);
    }
    struct log_legend legend;
    snprintf(legend.text, sizeof legend.text, "%s", text_string(&text));
    text_free(&text);
    return legend;
}
