#include "topology/faults/faults.h"

#include "base/memory.h"
#include "base/suggest.h"
#include "base/units.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define MIN_SPEED 1e-6 /* as a share of the full speed; slower is better said as down */

static bool read_speed(const char *text, double *speed, struct error *err) {
    *speed = 0;
    if (!strcasecmp(text, "down"))
        return true;
    if (!parse_quantity(text, UNIT_FRACTION, speed, err) || *speed > 1 ||
        (*speed > 0 && *speed < MIN_SPEED))
        return FAIL_INPUT(err,
                          "'%s' is no share of the full speed; give 'down', or from 0.0001%% "
                          "to 100%%, such as 50%%",
                          text);
    return true;
}

/* " Chip07 " is "chip7". */
static struct short_text tidy_name(struct arena *arena, const char *text, size_t length) {
    const char *name = arena_trim(arena, text, length);
    size_t letters = strcspn(name, DIGITS);
    const char *number = name + letters;
    while (number[0] == '0' && isdigit((unsigned char)number[1]))
        number++;
    struct short_text tidy = short_printf("%.*s%s", (int)letters, name, number);
    for (char *c = tidy.text; *c; c++)
        *c = *c >= 'A' && *c <= 'Z' ? (char)(*c - 'A' + 'a') : *c;
    return tidy;
}

static bool parse_sides(struct arena *arena, const char *part, const char *value,
                        struct fault *fault, struct error *err) {
    if (!strpbrk(part, DIGITS)) {
        if (find_name("fault", part, (const char *[]){RANDOM_LINKS}, 1, NULL, err))
            return parse_whole(value, UNIT_COUNT, &fault->random_cables, err);
        error_append(err, ", or name a device or two, as in chip0-chip1=50%%");
        return false;
    }
    size_t dash = strcspn(part, "-");
    fault->device = tidy_name(arena, part, dash);
    fault->kind = starts_with(fault->device.text, "chip")           ? FAULT_CHIP
                  : starts_with(fault->device.text, OPTICAL_SWITCH) ? FAULT_OPTICAL_SWITCH
                                                                    : FAULT_DEVICE;
    if (part[dash]) {
        fault->kind = FAULT_CABLE;
        fault->far_end = tidy_name(arena, part + dash + 1, strlen(part + dash + 1));
    }
    return read_speed(value, &fault->speed, err);
}

bool fault_parse(const char *text, struct fault *fault, struct error *err) {
    *fault = (struct fault){text, FAULT_RANDOM_CABLES};
    const char *equals = strchr(text, '=');
    if (!equals)
        return FAIL_INPUT(err, "give a fault such as chip0-chip1=50%%, chip0-chip1=down, "
                               "chip7=80%% or " RANDOM_LINKS "=8");
    struct arena arena = {0};
    bool ok = parse_sides(&arena, arena_trim(&arena, text, (size_t)(equals - text)),
                          arena_trim(&arena, equals + 1, strlen(equals + 1)), fault, err);
    arena_free(&arena);
    return ok;
}

bool fault_same_part(const struct fault *a, const struct fault *b) {
    const char *near = a->device.text, *far = a->far_end.text;
    return (same_text(near, b->device.text) && same_text(far, b->far_end.text)) ||
           (same_text(near, b->far_end.text) && same_text(far, b->device.text));
}
