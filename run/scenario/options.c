#include "run/scenario/options.h"

#include "base/c_locale.h"
#include "base/suggest.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct values {
    struct arena *arena;
    const char **texts;
    size_t count, capacity;
};

static bool add_value(struct values *values, const char *text, struct error *err) {
    if (values->count == MAX_OPTION_VALUES)
        return FAIL_INPUT(err, "more than %d values", MAX_OPTION_VALUES);
    values->texts = reserve(values->texts, &values->capacity, values->count + 1, sizeof text);
    values->texts[values->count++] = arena_format(values->arena, "%s", text);
    return true;
}

static bool read_quantity(const struct option *option, const char *text, double *value,
                          struct error *err) {
    if (!parse_quantity(text, option->unit, value, err))
        return false;
    if (*value == 0 && option->flags & OPTION_POSITIVE)
        return FAIL_INPUT(err, "must be more than zero, but is %.100s", text);
    if (option->maximum > 0 && *value > option->maximum)
        return FAIL_INPUT(err, "%.100s is past the limit of %s", text,
                          format_quantity(option->maximum, option->unit).text);
    return true;
}

/* Doubles from the first value, and always ends on the last. */
static bool add_range(struct values *values, const struct option *option, const char *text,
                      const char *dots, struct error *err) {
    double first, last;
    if (!read_quantity(option, arena_trim(values->arena, text, (size_t)(dots - text)), &first,
                       err) ||
        !read_quantity(option, dots + 2, &last, err))
        return false;
    if (first == 0 || first > last)
        return FAIL_INPUT(err, "the range '%.100s' must start above zero and rise", text);
    for (double value = first; value < last; value *= 2)
        if (!add_value(values, format_exact(value, option->unit).text, err))
            return false;
    return add_value(values, format_exact(last, option->unit).text, err);
}

static bool add_choice(struct values *values, const struct option *option, const char *text,
                       struct error *err) {
    size_t count, index;
    const char **choices = arena_split(values->arena, option->value, "|", &count);
    /* YAML 1.1 writers turn on and off into true and false. */
    bool on;
    struct error no_switch;
    if (parse_switch(text, &on, &no_switch))
        for (size_t i = 0; i < count; i++)
            if (same_text(choices[i], on ? "on" : "off"))
                text = choices[i];
    return find_name(option->name, text, choices, count, &index, err) &&
           add_value(values, choices[index], err);
}

static bool add_setting(struct values *values, const char *text, struct error *err) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return FAIL_INPUT(err, "'%.100s' is not KEY=VALUE, such as link.bandwidth=200GB/s", text);
    const char *key = arena_trim(values->arena, text, (size_t)(equals - text));
    const char *value = arena_trim(values->arena, equals + 1, strlen(equals + 1));
    return add_value(values, arena_format(values->arena, "%s=%s", key, value), err);
}

static bool add_checked(struct values *values, const struct option *option, const char *text,
                        struct error *err) {
    const char *dots = strstr(text, "..");
    double number;
    bool on;
    switch (option->type) {
    case OPTION_SWITCH:
        return parse_switch(text, &on, err) && add_value(values, on ? "true" : "false", err);
    case OPTION_CHOICE:
        return add_choice(values, option, text, err);
    case OPTION_QUANTITY:
        if (dots && option_takes_lists(option))
            return add_range(values, option, text, dots, err);
        return read_quantity(option, text, &number, err) && add_value(values, text, err);
    case OPTION_SETTING:
        return add_setting(values, text, err);
    default:
        return add_value(values, option_decoded(values->arena, option, text), err);
    }
}

const char **option_parse(struct arena *arena, const struct option *option, const char *text,
                          size_t *count, struct error *err) {
    IN_C_LOCALE;
    *count = 0;
    if (option_takes_lists(option) && option->type != OPTION_TEXT &&
        !check_list_commas(text, option->unit, err))
        return NULL;
    size_t piece_count = *text != '\0';
    const char **pieces =
        option_takes_lists(option) ? arena_split(arena, text, ",", &piece_count) : &text;
    struct values values = {.arena = arena};
    bool ok = piece_count || FAIL_INPUT(err, "the value is empty");
    for (size_t i = 0; ok && i < piece_count; i++)
        ok = add_checked(&values, option, pieces[i], err);
    const char **texts = ok ? arena_copy(arena, values.texts, values.count, sizeof text) : NULL;
    *count = values.count;
    free(values.texts);
    return texts;
}

const struct option *option_named(const char *name) {
    for (const struct option *option = option_table; option->name; option++)
        if (strcmp(option->name, name) == 0)
            return option;
    return NULL;
}

const char *option_name_of_key(struct arena *arena, const char *key) {
    IN_C_LOCALE;
    char *name = arena_format(arena, "%s", key + strspn(key, "-"));
    for (char *at = name; *at; at++)
        *at = *at == '_' || *at == ' ' ? '-' : (char)tolower((unsigned char)*at);
    return name;
}
