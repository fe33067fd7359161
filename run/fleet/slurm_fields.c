#include "run/fleet/slurm_fields.h"

#include "base/seconds.h"
#include "base/units.h"

#include <ctype.h>
#include <string.h>

enum {
    CLOCK_BASE = 60,
    CLOCK_PARTS = 3, /* hours, minutes and seconds */
    MAX_DIGITS = 9
};

static const char GPU_RESOURCE[] = "gres/gpu";

static bool take_digits(const char **at, double *value) {
    int digits = 0;
    for (*value = 0; isdigit((unsigned char)**at); ++*at, digits++)
        *value = *value * 10 + (**at - '0');
    return digits > 0 && digits <= MAX_DIGITS;
}

static bool take_mark(const char **at, const char *marks) {
    bool found = **at && strchr(marks, **at);
    *at += found;
    return found;
}

static bool read_clock(const char *at, double *seconds) {
    double days = 0, part;
    bool has_days = strchr(at, '-');
    if (has_days && !(take_digits(&at, &days) && take_mark(&at, "-")))
        return false;
    if (!take_digits(&at, seconds))
        return false;
    int parts = 1;
    for (; take_mark(&at, ":"); parts++) {
        if (parts == CLOCK_PARTS || !take_digits(&at, &part) || part >= CLOCK_BASE)
            return false;
        *seconds = *seconds * CLOCK_BASE + part;
    }
    if (take_mark(&at, ".,"))
        for (double scale = 0.1; isdigit((unsigned char)*at); scale /= 10)
            *seconds += scale * (*at++ - '0');
    *seconds += days * SECONDS_PER_DAY;
    return !*at && (parts == CLOCK_PARTS || (parts == CLOCK_PARTS - 1 && !has_days));
}

bool slurm_parse_elapsed(const char *text, double *seconds, struct error *err) {
    return read_clock(text, seconds) ||
           FAIL_INPUT(err, "'%s' is no length of time; %s", text,
                      ends_with(text, "+") ? "use " SACCT_RECIPE
                                           : "write it like 2-03:15:00 or 03:15:00");
}

static bool add_entry(const char *entry, double *untyped, double *typed, struct error *err) {
    const char *equals = strchr(entry, '=');
    if (ends_with(entry, "+") && *untyped > 0)
        return true;
    if (!equals || ends_with(entry, "+"))
        return FAIL_INPUT(err, "'%s' is no NAME=COUNT; use " SACCT_RECIPE, entry);
    if (!starts_with(entry, GPU_RESOURCE))
        return true;
    char after = entry[strlen(GPU_RESOURCE)];
    if (after != '=' && after != ':')
        return true;
    double count;
    if (!parse_quantity(equals + 1, UNIT_COUNT, &count, err))
        return false;
    if (after == '=')
        *untyped += count;
    else
        *typed += count;
    return true;
}

bool slurm_parse_gpus(const char *resources, double *gpus, struct error *err) {
    struct arena arena = {0};
    size_t count;
    const char **entries = arena_split(&arena, resources, ",", &count);
    double untyped = 0, typed = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_entry(entries[i], &untyped, &typed, err);
    arena_free(&arena);
    *gpus = untyped > 0 ? untyped : typed;
    return ok;
}
