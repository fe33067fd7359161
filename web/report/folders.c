/* folders.c - takes folders out of a report. It is sent to others, and a path tells them the names
 * of users, hosts and projects.
 *
 * A path may stand in any string, in the middle of a sentence and with spaces in it. So those that
 * the scenarios name are looked for by their text, and any other absolute one by its look. */
#include "web/report/report.h"

#include "base/files/input.h"
#include "base/numbering.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BEFORE_PATH " \t\n'\"`([=,:"
#define AFTER_PATH " \t\n'\"`),"

struct known_paths {
    struct arena arena;
    struct numbering spellings;     /* of files, and of folders with their last slash */
    LIST_OF(const char *) replaced; /* what takes the place of each */
    size_t longest;
    json_t *files_named; /* by name and then by path, the number of each */
};

static void add_spelling(struct known_paths *known, const char *start, size_t length,
                         const char *replacement) {
    if (numbering_add(&known->spellings, start, length) == known->replaced.count)
        LIST_ADD(known->replaced, replacement);
    known->longest = length > known->longest ? length : known->longest;
}

static void add_folders(struct known_paths *known, const char *path) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        add_spelling(known, path, (size_t)(slash + 1 - path), "");
}

/* It may have been typed from any of its folders. */
static void add_file(struct known_paths *known, const char *path, const char *name) {
    add_spelling(known, path, strlen(path), name);
    add_folders(known, path);
    for (const char *slash = path; (slash = strchr(slash, '/')) && strchr(++slash, '/');) {
        add_spelling(known, slash, strlen(slash), name);
        add_spelling(known, slash, (size_t)(strrchr(slash, '/') + 1 - slash), "");
    }
}

/* As JSON can hold it. */
static char *readable(struct arena *arena, const char *text) {
    json_t *string = text_to_json(text);
    char *copy = arena_format(arena, "%s", json_string_value(string));
    json_decref(string);
    return copy;
}

/* As it stands between the quotes of a command line. */
static const char *quoted(struct arena *arena, const char *text) {
    if (!strchr(text, '\''))
        return text;
    struct text word = {0};
    text_add_shell_word(&word, text);
    const char *inside = arena_format(arena, "%.*s", (int)word.length - 2, word.data + 1);
    text_free(&word);
    return inside;
}

/* Files of one name stay apart, as "config.json" and "config.json#2". */
static const char *name_for(struct known_paths *known, const char *path) {
    char *plain = arena_format(&known->arena, "%s", path);
    for (char *dot; (dot = strstr(plain, "/./"));)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    const char *slash = strrchr(plain, '/'), *name = slash ? slash + 1 : plain;
    if (!json_object_get(known->files_named, name))
        json_object_set_new(known->files_named, name, json_object());
    json_t *numbers = json_object_get(known->files_named, name);
    if (!json_object_get(numbers, plain))
        json_object_set_new(numbers, plain,
                            json_integer((json_int_t)json_object_size(numbers) + 1));
    json_int_t number = member_whole(numbers, plain);
    return number > 1 ? arena_format(&known->arena, "%s#%lld", name, number) : name;
}

static void add_option_value(struct known_paths *known, const struct option *option,
                             const char *text) {
    struct arena *arena = &known->arena;
    if (!strchr(text, '/') || *text == '{' || starts_with(text, BUILTIN_PREFIX))
        return;
    char *bytes = arena_format(arena, "%s", text), *name = strrchr(bytes, '/');
    char *end = name + (option->type == OPTION_PRESET ? strcspn(name, ":") : strlen(name));
    while (end > bytes + 1 && end[-1] == '/')
        end--;
    *end = '\0';
    const char *path = readable(arena, bytes);
    if (!*path || numbering_find_text(&known->spellings, path) != NO_NUMBER)
        return;
    const char *shown = name_for(known, path);
    add_file(known, path, shown);
    add_file(known, quoted(arena, path), quoted(arena, shown));
}

static void add_scenario(struct known_paths *known, const json_t *written) {
    struct scenario *scenario = written ? scenario_from_json(written, &(struct error){0}) : NULL;
    const struct option *option;
    for (size_t i = 0; scenario && (option = scenario_given(scenario, i)); i++) {
        size_t count = 0;
        const char *const *texts = option->type == OPTION_INPUT || option->type == OPTION_PRESET
                                       ? scenario_texts(scenario, option->name, &count)
                                       : NULL;
        for (size_t t = 0; t < count; t++)
            add_option_value(known, option, texts[t]);
    }
    scenario_free(scenario);
}

static void add_own_folder(struct known_paths *known, const char *folder) {
    if (folder && *folder == '/')
        add_folders(known, arena_format(&known->arena, "%s/", readable(&known->arena, folder)));
}

static void add_report(struct known_paths *known, const json_t *report) {
    char here[PATH_MAX];
    add_own_folder(known, getenv("HOME"));
    add_own_folder(known, getcwd(here, sizeof here));
    size_t i;
    const json_t *each;
    json_array_foreach(json_object_get(json_object_get(report, "catalog"), "runs"), i, each)
        add_scenario(known, json_object_get(each, "scenario"));
    json_array_foreach(json_object_get(report, "details"), i, each)
        add_scenario(known, json_object_get(json_object_get(each, "notes"), "study"));
    json_array_foreach(json_object_get(report, "validation"), i, each)
        add_option_value(known, option_named("table"), member_text(each, "file"));
}

/* "x.yaml" does, and the "8" of "1/8" does not. */
static bool has_extension(const char *word) {
    for (const char *at = word; at < word + strcspn(word, AFTER_PATH); at++)
        if (*at == '.' && isalpha((unsigned char)at[1]))
            return true;
    return false;
}

static bool may_end_path(const char *start, const char *end) {
    if (end[-1] != '/')
        return !isalnum((unsigned char)*end) && !(*end && strchr("_-", *end));
    return *start == '/' ? strcspn(end, AFTER_PATH) > 0 : has_extension(end);
}

/* The end of the longest known spelling at `start`, or else `start`. */
static const char *known_end(const struct known_paths *known, const char *start,
                             const char **replacement) {
    for (size_t length = strnlen(start, known->longest); length > 0; length--) {
        uint32_t number = may_end_path(start, start + length)
                              ? numbering_find(&known->spellings, start, length)
                              : NO_NUMBER;
        if (number != NO_NUMBER) {
            *replacement = known->replaced.at[number];
            return start + length;
        }
    }
    return start;
}

static bool looks_rooted(const char *word) {
    return (*word == '/' && word[1] != '/') || starts_with(word, "~/") || starts_with(word, "./") ||
           starts_with(word, "../");
}

/* Of the path that `word` is. A folder's own name is its last. */
static const char *last_name(const char *word) {
    const char *name = word, *end = word + strcspn(word, AFTER_PATH);
    for (const char *at = word + 1; at + 1 < end; at++)
        if (*at == '/')
            name = at + 1;
    return name;
}

/* With the paths that option_encoded() wrote spelt out. */
static const char *decoded(struct arena *arena, const char *string) {
    for (const char *word = string; *word; word++) {
        size_t length = strcspn(word, AFTER_PATH);
        const char *written = arena_format(arena, "%.*s", (int)length, word);
        const char *path = option_decoded(arena, option_named("trace"), written);
        if (path != written)
            return arena_format(arena, "%.*s%s%s", (int)(word - string), string,
                                readable(arena, path), decoded(arena, word + length));
        if (!*(word += length))
            break;
    }
    return string;
}

static void add_without_folders(const struct known_paths *known, const char *string,
                                struct text *text) {
    struct arena arena = {0};
    for (const char *word = strstr(string, "%2F") ? decoded(&arena, string) : string; *word;) {
        const char *name = "", *rest = known_end(known, word, &name);
        if (!*name && (rest > word || looks_rooted(word)))
            rest = last_name(rest);
        size_t length = strcspn(rest, BEFORE_PATH);
        length += rest[length] != '\0';
        text_add(text, name);
        text_add_bytes(text, rest, length);
        word = rest + length;
    }
    arena_free(&arena);
}

static bool may_hold_path(const char *string) {
    return strchr(string, '/') || strstr(string, "%2F");
}

static void drop_within(const struct known_paths *known, json_t *value) {
    struct text text = {0};
    size_t i;
    const char *key;
    json_t *member;
    if (json_is_string(value) && may_hold_path(json_string_value(value))) {
        add_without_folders(known, json_string_value(value), &text);
        json_string_set(value, text_string(&text));
    }
    json_array_foreach(value, i, member)
        drop_within(known, member);
    bool has_path_as_key = false;
    json_object_foreach(value, key, member) {
        drop_within(known, member);
        has_path_as_key |= may_hold_path(key);
    }
    json_t *before = has_path_as_key ? json_copy(value) : NULL;
    if (before)
        json_object_clear(value);
    json_object_foreach(before, key, member) {
        text_truncate(&text, 0);
        add_without_folders(known, key, &text);
        json_object_set(value, text_string(&text), member);
    }
    json_decref(before);
    text_free(&text);
}

void report_drop_folders(json_t *report) {
    struct known_paths known = {.files_named = json_object()};
    add_report(&known, report);
    drop_within(&known, report);
    json_decref(known.files_named);
    free((void *)known.replaced.at);
    numbering_free(&known.spellings);
    arena_free(&known.arena);
}
