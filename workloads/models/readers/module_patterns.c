#include "workloads/models/readers/module_patterns.h"

#include <fnmatch.h>
#include <regex.h>
#include <string.h>

enum {
    MAX_PATTERN_BYTES = 512
};

struct module_pattern {
    const char *text;
    regex_t *regex;     /* NULL for a name, a part of one or a glob */
    const char *within; /* of a glob: that for the modules inside those that it names */
    size_t start_bytes; /* that a name must begin with, from its layer on */
};

void module_patterns_free(struct module_patterns *patterns) {
    for (size_t i = 0; i < patterns->count; i++)
        if (patterns->at[i].regex)
            regfree(patterns->at[i].regex);
}

/* Python's syntax, of which POSIX lacks \d and (?:. Counted repeats could take any memory. */
static regex_t *compile(struct arena *arena, const char *python) {
    struct text posix = {0};
    for (const char *at = python; *at; at++) {
        bool digit = starts_with(at, "\\d"), group = starts_with(at, "(?:");
        text_add_bytes(&posix, digit ? "[0-9]" : at, digit ? strlen("[0-9]") : 1);
        at += digit ? 1 : group ? 2 : 0;
    }
    regex_t *regex = arena_allocate(arena, 1, sizeof *regex);
    bool ok = posix.length <= MAX_PATTERN_BYTES && !strchr(python, '{') &&
              regcomp(regex, text_string(&posix), REG_EXTENDED | REG_NOSUB) == 0;
    text_free(&posix);
    return ok ? regex : NULL;
}

static bool is_outside_language_model(const char *name) {
    return strstr(name, "vision") || strstr(name, "visual") || strstr(name, "audio") ||
           strstr(name, "projector") || strstr(name, "mtp");
}

struct module_patterns module_patterns_new(struct arena *arena, size_t room) {
    return (struct module_patterns){arena_allocate(arena, room, sizeof(struct module_pattern))};
}

void module_patterns_add(struct arena *arena, struct key_reader *keys,
                         struct module_patterns *patterns, const struct item *item,
                         const char *text) {
    const char *layers = strstr(text, "layers."), *expert = strstr(text, ".experts.");
    struct module_pattern pattern = {layers ? layers : text}; /* families differ before that */
    if (starts_with(text, "re:")) {
        pattern.regex = compile(arena, text + strlen("re:"));
        if (!pattern.regex)
            KEY_FAIL(keys, item, "podsim cannot read the pattern '%s'; name the modules", text);
    } else if (!*text || is_outside_language_model(text) ||
               (expert && strspn(expert + strlen(".experts."), "123456789") > 0)) {
        return; /* the first expert stands for all */
    } else if (ends_with(text, ".lm_head")) {
        pattern.text = "lm_head";
    } else if (strchr(text, '*')) {
        pattern.within = arena_format(arena, "%s.*", pattern.text);
    }
    pattern.start_bytes = layers && !pattern.regex ? strcspn(layers, "*?[") : 0;
    patterns->at[patterns->count++] = pattern;
}

void module_patterns_read(struct arena *arena, struct key_reader *keys, const struct item *list,
                          struct module_patterns *patterns) {
    keys->failed = keys->failed || (list && !item_expect(list, ITEM_LIST, keys->err));
    if (!list || keys->failed)
        return;
    *patterns = module_patterns_new(arena, list->count);
    for (const struct item *item = item_first(list); item; item = item_next(list, item))
        module_patterns_add(arena, keys, patterns, item, item->text);
}

/* Whole pieces between dots, so that "mlp.gate" is not "mlp.gate_proj". */
static bool has_pieces(const char *name, const char *pieces) {
    size_t length = strlen(pieces);
    for (const char *at = strstr(name, pieces); at; at = strstr(at + 1, pieces))
        if ((at == name || at[-1] == '.' || *at == '.') &&
            (!at[length] || at[length] == '.' || at[length - 1] == '.'))
            return true;
    return false;
}

/* `tail` is the name from its layer on. */
static bool pattern_matches(const struct module_pattern *pattern, const char *name,
                            const char *tail) {
    if (strncmp(pattern->text, tail, pattern->start_bytes) != 0)
        return false;
    if (pattern->regex) {
        const char *model = strstr(name, ".model.");
        return regexec(pattern->regex, name, 0, NULL, 0) == 0 ||
               (model && regexec(pattern->regex, model + 1, 0, NULL, 0) == 0);
    }
    if (pattern->within)
        return fnmatch(pattern->text, tail, 0) == 0 || fnmatch(pattern->within, tail, 0) == 0;
    return has_pieces(tail, pattern->text);
}

bool module_patterns_match(const struct module_patterns *patterns, const char *name) {
    const char *layers = strstr(name, "layers.");
    for (size_t i = 0; i < patterns->count; i++)
        if (pattern_matches(&patterns->at[i], name, layers ? layers : name))
            return true;
    return false;
}
