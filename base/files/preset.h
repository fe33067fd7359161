/* preset.h - the YAML files that are built in under one folder, known by their bare names. */
#ifndef PODSIM_BASE_FILES_PRESET_H
#define PODSIM_BASE_FILES_PRESET_H

#include "base/memory.h"

/* `folder` ends with a slash. The names are in order, and followed by a NULL. */
const char **preset_names(struct arena *arena, const char *folder, size_t *count);

/* The path, for base/files/input.h, of the preset called `name`. Otherwise NULL, with "unknown
 * <what>" and the nearest name in `err`. */
const char *preset_path(struct arena *arena, const char *folder, const char *what, const char *name,
                        struct error *err);

/* Whether a name that is no preset was meant as a file, even if there is none. */
bool looks_like_path(const char *name);

#endif
