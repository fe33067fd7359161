/* embedded.h - data files that are built into the program.
 *
 * Every file under a library layer or measurements/ that is not source or Markdown is embedded,
 * under its path from the root of the repository: "hardware/presets/tpu-v4.yaml". */
#ifndef PODSIM_BASE_FILES_EMBEDDED_H
#define PODSIM_BASE_FILES_EMBEDDED_H

#include "base/memory.h"

#include <stddef.h>

struct embedded_file {
    const char *path;
    const char *data; /* followed by a NUL */
    size_t bytes;
};

/* Sorted by path, and ended by a NULL path. Written by mk/embed.sh. */
extern const struct embedded_file embedded_files[];

/* NULL if there is none. */
const struct embedded_file *embedded_find(const char *path);

/* Until it is called with NULL, this thread's embedded_find() asks `stand_in` first, which gives
 * NULL for a file that it leaves as it is. So the fitter tries presets that are not built in. */
typedef const struct embedded_file *embedded_stand_in(void *context, const char *path);
void embedded_substitute(embedded_stand_in *stand_in, void *context);

/* The run of files whose paths start with `prefix`: its first, and its length in `*count`. */
const struct embedded_file *embedded_under(const char *prefix, size_t *count);

/* Presets are the YAML files under one folder, known by their bare names. */
/* `folder` ends with a slash. The names are in order, and followed by a NULL. */
const char **preset_names(struct arena *arena, const char *folder, size_t *count);

/* The path, for base/files/input.h, of the preset called `name`. Otherwise NULL, with "unknown
 * <what>" and the nearest name in `err`. */
const char *preset_path(struct arena *arena, const char *folder, const char *what, const char *name,
                        struct error *err);

/* Whether a name that is no preset was meant as a file, even if there is none. */
bool looks_like_path(const char *name);

#endif
