#include "topology/import/host_list.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 255, /* of a host, as in DNS */
    MAX_RANGE_DIGITS = 9
};

struct expansion {
    bool (*visit)(void *context, const char *name, struct error *err);
    void *context;
    struct text name;
};

static bool expand(struct expansion *expansion, const char *at, const char *end, struct error *err);

/* `at` is within brackets, which `close` ends. */
static bool expand_ranges(struct expansion *expansion, const char *at, const char *close,
                          const char *end, struct error *err) {
    size_t length = expansion->name.length;
    for (const char *list = at; at <= close; at++) {
        size_t width = strspn(at, DIGITS);
        const char *high = at[width] == '-' ? at + width + 1 : at;
        size_t high_width = strspn(high, DIGITS);
        unsigned long first = strtoul(at, NULL, 10), last = strtoul(high, NULL, 10);
        at = high + high_width;
        if (!width || !high_width || width > MAX_RANGE_DIGITS || high_width > MAX_RANGE_DIGITS ||
            first > last || (*at != ',' && at != close))
            return FAIL_INPUT(err,
                              "[%.*s] is no list of numbers and rising ranges, such as [0-3,12]",
                              (int)(close - list), list);
        for (unsigned long number = first; number <= last; number++) {
            text_truncate(&expansion->name, length);
            text_printf(&expansion->name, "%0*lu", (int)width, number);
            if (!expand(expansion, close + 1, end, err))
                return false;
        }
    }
    return true;
}

static bool expand(struct expansion *expansion, const char *at, const char *end,
                   struct error *err) {
    const char *open = memchr(at, '[', (size_t)(end - at));
    text_add_bytes(&expansion->name, at, (size_t)((open ? open : end) - at));
    if (expansion->name.length > MAX_NAME_BYTES)
        return FAIL_INPUT(err, "a name is longer than the limit of %d bytes", MAX_NAME_BYTES);
    if (!open)
        return expansion->visit(expansion->context, text_string(&expansion->name), err);
    const char *close = memchr(open, ']', (size_t)(end - open));
    if (!close)
        return FAIL_INPUT(err, "the [ after '%s' is never closed", text_string(&expansion->name));
    return expand_ranges(expansion, open + 1, close, end, err);
}

bool host_list_expand(const char *list,
                      bool (*visit)(void *context, const char *name, struct error *err),
                      void *context, struct error *err) {
    struct expansion expansion = {visit, context};
    bool ok = true;
    while (ok && *(list += strspn(list, ", "))) {
        const char *end = list;
        for (bool in_brackets = false; *end && (in_brackets || !strchr(", ", *end)); end++)
            in_brackets = *end == '[' || (in_brackets && *end != ']');
        text_truncate(&expansion.name, 0);
        ok = expand(&expansion, list, end, err);
        list = end;
    }
    text_free(&expansion.name);
    return ok;
}
