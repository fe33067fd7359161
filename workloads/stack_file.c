#include "workloads/stack_file.h"

#include "base/document/document.h"
#include "base/files/embedded.h"
#include "base/suggest.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    MONTHS_A_YEAR = 12,
    YEAR_DIGITS = 4,
    NEWEST = INT32_MAX
};

/* Months since the year 0. A year alone stands for its `month_of_year`. */
static bool parse_month(const char *text, long month_of_year, long *month, struct error *err) {
    const char *rest = text + strspn(text, DIGITS);
    bool valid = rest - text == YEAR_DIGITS;
    if (valid && *rest) {
        size_t digits = strspn(rest + 1, DIGITS);
        valid = *rest == '-' && digits <= 2 && !rest[1 + digits];
        month_of_year = strtol(rest + 1, NULL, 10);
    }
    if (!valid || month_of_year < 1 || month_of_year > MONTHS_A_YEAR)
        return FAIL_INPUT(err, "'%s' is no date of a release; write it as 2025 or 2025-04", text);
    *month = strtol(text, NULL, 10) * MONTHS_A_YEAR + month_of_year;
    return true;
}

/* With no `stack`, only checks it. */
static bool read_key(const struct item *item, const struct stack_key *key, void *stack,
                     struct error *err) {
    union {
        bool is_on;
        double value;
    } unused;
    void *field = stack ? (char *)stack + key->offset : (void *)&unused;
    if (key->is_switch)
        return item_switch(item, field, err);
    double *value = field;
    if (!item_quantity(item, key->unit, value, err))
        return false;
    if (*value < key->least || *value > key->most)
        return FAIL_AT(item, err, "%s is not between %s and %s", item->text,
                       format_quantity(key->least, key->unit).text,
                       format_quantity(key->most, key->unit).text);
    return true;
}

static bool read_generation(struct arena *arena, const struct stack_format *format,
                            const struct item *map, bool newest, void *stack, struct error *err) {
    const char **names = arena_allocate(arena, format->key_count + 1, sizeof *names);
    for (size_t i = 0; i < format->key_count; i++)
        names[i] = format->keys[i].name;
    names[format->key_count] = "before";
    if (!item_check_keys(map, names, format->key_count + newest, err))
        return false;
    for (size_t i = 0; i < format->key_count; i++) {
        if ((format->keys[i].optional || !newest) && !item_find(map, names[i]))
            continue;
        const struct item *item = item_require(map, names[i], err);
        if (!item || !read_key(item, &format->keys[i], stack, err))
            return false;
    }
    return true;
}

static bool read_older(struct arena *arena, const struct stack_format *format,
                       const struct item *before, long month, void *stack, struct error *err) {
    if (!item_expect(before, ITEM_MAP, err))
        return false;
    if (before->count >= MAX_GENERATIONS)
        return FAIL_AT(before, err, "a stack has at most %d generations, the newest included",
                       MAX_GENERATIONS);
    long newer = NEWEST, end = 0;
    for (const struct item *item = item_first(before); item; item = item_next(before, item)) {
        if (!parse_month(item->key, 1, &end, err))
            return FAIL_WITHIN_ITEM(item, err);
        if (end >= newer)
            return FAIL_AT(item, err, "list the generations from the newest to the oldest");
        if (!read_generation(arena, format, item, false, month < end ? stack : NULL, err))
            return false;
        newer = end;
    }
    return true;
}

/* What follows the last colon, unless that is part of a file's name. */
static const char *find_date(const char *name) {
    const char *colon = strrchr(name, ':');
    if (!colon)
        return NULL;
    bool only_date_follows = !colon[1 + strspn(colon + 1, DIGITS "-")];
    bool names_preset = name + strcspn(name, "./") > colon && !strchr(colon, '/');
    return only_date_follows || names_preset ? colon + 1 : NULL;
}

bool stack_file_load(struct arena *arena, const struct stack_format *format, const char **name,
                     void *stack, struct error *err) {
    const char *date = find_date(*name);
    long month = NEWEST;
    if (date && !parse_month(date, MONTHS_A_YEAR, &month, err))
        return FAIL_WITHIN(err, "--stack %s", *name);
    const char *path = date ? arena_trim(arena, *name, (size_t)(date - 1 - *name)) : *name;
    if (!strpbrk(path, "./")) {
        size_t count = 0, index = 0;
        const char **names = preset_names(arena, format->folder, &count);
        if (!find_name("stack", path, names, count, &index, err))
            return false;
        *name = date ? arena_format(arena, "%s:%s", names[index], date) : names[index];
        path = preset_path(arena, format->folder, "stack", names[index], err);
    }
    const struct item *root = path ? document_load(arena, path, err) : NULL;
    if (!root || !read_generation(arena, format, root, true, stack, err))
        return false;
    const struct item *before = item_find(root, "before");
    return !before || read_older(arena, format, before, month, stack, err);
}
