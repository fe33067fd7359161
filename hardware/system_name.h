/* system_name.h - what --system says: NAME[:SIZE][:twisted], FILE[:SIZE][:twisted], or a slice
 * name such as v5p-128. */
#ifndef PODSIM_HARDWARE_SYSTEM_NAME_H
#define PODSIM_HARDWARE_SYSTEM_NAME_H

#include "base/suggest.h"
#include "hardware/system.h"

struct system_name {
    const char *source; /* for system_load() */
    const char *size;   /* NULL when left to the system */
    bool twisted;
};

/* Whether the system and the size exist is not checked. The parts live in `arena`. */
bool system_name_parse(struct arena *arena, const char *text, struct system_name *name,
                       struct error *err);

/* The preset nearest to `typed`, with any size that came with it: "h100:64" for "h100 64" or
 * "64x H100". */
struct suggestion system_name_suggest(struct arena *arena, const char *typed);

#endif
