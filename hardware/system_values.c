/* system_values.c - find a key by its path, and read a text into its field. */
#include "base/suggest.h"
#include "hardware/system_keys.h"

#include <string.h>

_Static_assert(sizeof(enum fabric_kind) == sizeof(uint32_t), "a choice is stored as 32 bits");

static bool read_in_range(const struct system_key *key, const char *text, double *value,
                          struct error *err) {
    if (!parse_quantity(text, key->unit, value, err))
        return false;
    if (*value < key->least || *value > key->most)
        return FAIL_INPUT(err, "'%s' is out of range; give %s to %s", text,
                          format_quantity(key->least, key->unit).text,
                          format_quantity(key->most, key->unit).text);
    return true;
}

static bool read_counts(const struct system_key *key, const char *text, struct arena *arena,
                        struct counts *counts, struct error *err) {
    size_t count;
    const char **words = arena_split(arena, text, LIST_SEPARATORS, &count);
    uint32_t *values = arena_allocate(arena, count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        double value;
        if (!read_in_range(key, words[i], &value, err))
            return false;
        values[i] = (uint32_t)value;
    }
    *counts = (struct counts){values, count};
    return true;
}

static bool read_reals(const struct system_key *key, const char *text, struct arena *arena,
                       struct reals *reals, struct error *err) {
    size_t count;
    const char **words = arena_split(arena, text, LIST_SEPARATORS, &count);
    double *values = arena_allocate(arena, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        if (!read_in_range(key, words[i], &values[i], err))
            return false;
    *reals = (struct reals){values, count};
    return true;
}

static bool read_choice(const struct system_key *key, const char *text, uint32_t *choice,
                        struct error *err) {
    size_t count = 0, index;
    while (key->choices[count])
        count++;
    if (!find_name("value", text, key->choices, count, &index, err))
        return false;
    *choice = (uint32_t)index;
    return true;
}

static bool read_number(const struct system_key *key, const char *text, void *field,
                        struct error *err) {
    double value;
    if (!read_in_range(key, text, &value, err))
        return false;
    if (key->type == KEY_COUNT)
        *(uint32_t *)field = (uint32_t)value;
    else if (key->type == KEY_BYTES)
        *(uint64_t *)field = (uint64_t)value;
    else
        *(double *)field = value;
    return true;
}

/* `text` must live as long as the system. */
static bool fill_field(struct system *system, struct arena *arena, const struct system_key *key,
                       const char *text, struct error *err) {
    void *field = (char *)system + key->offset;
    switch (key->type) {
    case KEY_SWITCH:
        return parse_switch(text, field, err);
    case KEY_CHOICE:
        return read_choice(key, text, field, err);
    case KEY_COUNTS:
        return read_counts(key, text, arena, field, err);
    case KEY_REALS:
        return read_reals(key, text, arena, field, err);
    case KEY_WORDS: {
        struct words *words = field;
        words->at = arena_split(arena, text, LIST_SEPARATORS, &words->count);
        return true;
    }
    case KEY_TEXT:
        *(const char **)field = text;
        return is_utf8(text) || FAIL_INPUT(err, "the text is not UTF-8");
    default:
        return read_number(key, text, field, err);
    }
}

bool system_key_give(struct system *system, struct arena *arena, const struct system_key *key,
                     const char *text, struct error *err) {
    static const char *const scopes[] = {[FOR_GRIDS] = "a torus or a mesh",
                                         [FOR_CLUSTERS] = "a GPU cluster",
                                         [FOR_NETWORKS] = "a GPU cluster, a dragonfly or a graph"};
    if (!system_key_applies(key, system))
        return FAIL_INPUT(err, "only %s has this key", scopes[key->scope]);
    text = arena_trim(arena, text, strlen(text));
    if (key->type == KEY_REAL && !key->fallback && same_name(text, "none")) {
        *(double *)((char *)system + key->offset) = 0;
        text = NULL;
    } else if (!fill_field(system, arena, key, text, err)) {
        return false;
    }
    system->settings[key - system_keys] = text;
    system->is_from_kind[key - system_keys] = false;
    return true;
}

const struct system_key *system_key_named(const char *path) {
    for (size_t i = 0; i < system_key_count; i++)
        if (same_text(system_keys[i].path, path))
            return &system_keys[i];
    return NULL;
}

bool system_has_key(const struct system *system, const char *key) {
    return system->settings[system_key_named(key) - system_keys] != NULL;
}

const struct system_key *system_key_under(const char *path) {
    for (size_t i = 0; i < system_key_count; i++)
        if (starts_with(system_keys[i].path, path) && system_keys[i].path[strlen(path)] == '.')
            return &system_keys[i];
    return NULL;
}

bool system_key_refuse(const char *path, struct error *err) {
    const struct system_key *inner = system_key_under(path);
    if (inner)
        return FAIL_INPUT(err, "'%s' is a section; give a key within it, such as %s", path,
                          inner->path);
    struct suggestion suggestion = {.typed = path};
    for (size_t i = 0; i < system_key_count; i++)
        suggestion_offer(&suggestion, system_keys[i].path);
    error_set(err, ERROR_INPUT, "unknown key '%s'", path);
    suggestion_append(&suggestion, err);
    return false;
}

bool system_set(struct system *system, struct arena *arena, const char *key, const char *value,
                struct error *err) {
    const struct system_key *row = system_key_named(key);
    if (!row)
        return system_key_refuse(key, err);
    return system_key_give(system, arena, row, value, err) || FAIL_WITHIN(err, "%s", key);
}

bool system_fill_defaults(struct system *system, struct arena *arena, struct error *err) {
    for (const struct system_key *key = system_keys; key < system_keys + system_key_count; key++) {
        const char *text = !key->fallback && key->type == KEY_TEXT ? "" : key->fallback;
        if (text && !fill_field(system, arena, key, text, err))
            return FAIL_WITHIN(err, "the default of %s", key->path);
    }
    return true;
}
