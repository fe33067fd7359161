/* system.c - a system is built in layers: the keys' defaults, its file, then each --set. */
#include "hardware/system.h"

#include "hardware/system_file.h"
#include "hardware/system_keys.h"

#include <string.h>

struct words words_join(struct arena *arena, struct words first, struct words second) {
    const char **all = arena_allocate(arena, first.count + second.count, sizeof *all);
    for (size_t i = 0; i < first.count + second.count; i++)
        all[i] = i < first.count ? first.at[i] : second.at[i - first.count];
    return (struct words){all, first.count + second.count};
}

static bool apply_override(struct system *system, struct arena *arena, const char *override,
                           struct error *err) {
    const char *equals = strchr(override, '=');
    if (!equals)
        return FAIL_INPUT(err, "--set %s: give KEY=VALUE, such as link.bandwidth=50GB/s", override);
    const char *key = arena_trim(arena, override, (size_t)(equals - override));
    return system_set(system, arena, key, equals + 1, err) || FAIL_WITHIN(err, "--set");
}

struct system *system_load(struct arena *arena, const char *source, const char *const *overrides,
                           size_t override_count, struct error *err) {
    struct system *system = arena_allocate(arena, 1, sizeof *system);
    system->settings = arena_allocate(arena, system_key_count, sizeof *system->settings);
    if (!system_fill_defaults(system, arena, err) || !system_file_read(system, arena, source, err))
        return NULL;
    for (size_t i = 0; i < override_count; i++)
        if (!apply_override(system, arena, overrides[i], err))
            return NULL;
    return system;
}
