/* system_file.h - a system as a YAML file: a preset, or the user's own. */
#ifndef PODSIM_HARDWARE_SYSTEM_FILE_H
#define PODSIM_HARDWARE_SYSTEM_FILE_H

#include "base/text.h"
#include "hardware/system.h"

enum {
    SYSTEM_FILE_VERSION = 1
};

/* Give `system` the keys of a preset or a file, after those of its `base`. */
bool system_file_read(struct system *system, struct arena *arena, const char *source,
                      struct error *err);

/* Append every key that applies, with its help. Loading the text gives the same system. */
void system_file_write(const struct system *system, struct text *yaml);

#endif
