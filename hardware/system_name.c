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
