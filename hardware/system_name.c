#include "hardware/system_name.h"

#include "base/files/input.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Cut the last ":part" off `*text` and return it. A file's own name may hold colons. */
static const char *cut_last_part(struct arena *arena, const char **text) {
    const char *colon = strrchr(*text, ':');
    if (!colon || strchr(colon, '/') || input_exists(*text))
        return NULL;
    *text = arena_trim(arena, *text, (size_t)(colon - *text));
    return colon + 1;
}

static const struct system *preset_with_slices_named(struct arena *arena, const char *prefix) {
    size_t count;
    struct error ignored;
    for (const char **preset = system_preset_names(arena, &count); *preset; preset++) {
        const struct system *system = system_load(arena, *preset, NULL, 0, &ignored);
        for (size_t i = 0; system && i < system->slice.names.count; i++)
            if (!strcasecmp(system->slice.names.at[i], prefix))
                return system;
    }
    return NULL;
}

/* Rewrite "v5p-128" as "tpu-v5p" and "64". Anything else stays as it is. */
static bool expand_slice_name(struct arena *arena, struct system_name *name, struct error *err) {
    const char *typed = name->source, *dash = strrchr(typed, '-');
    if (!dash || !is_digits(dash + 1))
        return true;
    const struct system *system =
        preset_with_slices_named(arena, arena_trim(arena, typed, (size_t)(dash - typed)));
    if (!system)
        return true;
    if (name->size)
        return FAIL_INPUT(err, "the slice name %s already gives the size; for a shape, write %s:%s",
                          typed, system->name, name->size);
    unsigned long long cores = strtoull(dash + 1, NULL, 10);
    uint32_t cores_per_chip = system->slice.cores_per_chip;
    if (cores % cores_per_chip)
        return FAIL_INPUT(err,
                          "the number in %s counts cores, %u to a chip, so it must be a "
                          "multiple of %u",
                          typed, cores_per_chip, cores_per_chip);
    name->source = system->name;
    name->size = arena_format(arena, "%llu", cores / cores_per_chip);
    return true;
}

bool system_name_parse(struct arena *arena, const char *text, struct system_name *name,
                       struct error *err) {
    *name = (struct system_name){.source = arena_trim(arena, text, strlen(text))};
    name->size = cut_last_part(arena, &name->source);
    if (name->size && !strcasecmp(name->size, "twisted")) {
        name->twisted = true;
        name->size = cut_last_part(arena, &name->source);
    } else if (name->size && cut_last_part(arena, &(const char *){name->source})) {
        return FAIL_INPUT(err, "unknown ending ':%s'; only ':twisted' may follow the size",
                          name->size);
    }
    return expand_slice_name(arena, name, err);
}

static struct suggestion nearest_preset(struct arena *arena, const char *typed) {
    struct suggestion suggestion = {.typed = typed};
    size_t count;
    for (const char **preset = system_preset_names(arena, &count); *preset; preset++)
        suggestion_offer(&suggestion, *preset);
    return suggestion;
}

#define BESIDE_A_SIZE " x*"

/* Reads a size at either end of the name. It has none if there is no such size. */
static struct system_name split_loosely(struct arena *arena, const char *typed) {
    size_t digits = strspn(typed, DIGITS), gap = strspn(typed + digits, BESIDE_A_SIZE);
    if (digits > 0 && gap > 0)
        return (struct system_name){typed + digits + gap, arena_trim(arena, typed, digits)};
    const char *blank = strrchr(typed, ' '), *size = blank ? blank : strpbrk(typed, BESIDE_A_SIZE);
    const char *end = size;
    size = size ? size + strspn(size, BESIDE_A_SIZE) : "";
    if (!strspn(size, DIGITS) || size[strspn(size, DIGITS "x")])
        return (struct system_name){typed};
    return (struct system_name){arena_trim(arena, typed, (size_t)(end - typed)), size};
}

struct suggestion system_name_suggest(struct arena *arena, const char *typed) {
    struct system_name name = split_loosely(arena, typed);
    struct suggestion whole = nearest_preset(arena, typed);
    struct suggestion sized = nearest_preset(arena, name.source);
    if (!name.size || sized.distance > whole.distance)
        return whole;
    sized.nearest = arena_format(arena, "%s:%s", sized.nearest, name.size);
    return sized;
}
