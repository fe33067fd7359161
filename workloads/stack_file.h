/* stack_file.h - reads the description of training or serving software, as released at some date.
 *
 * A file's top level is the newest *generation*. Its `before` maps a month to the keys that were
 * different until then, and what an older generation leaves out is as in the next newer one:
 *
 *     launch: 10us
 *     before:
 *       2026-05: {launch: 60us}
 */
#ifndef PODSIM_WORKLOADS_STACK_FILE_H
#define PODSIM_WORKLOADS_STACK_FILE_H

#include "base/memory.h"
#include "base/units.h"

enum {
    MAX_GENERATIONS = 3
};

/* A member of the struct that is filled: a bool if `is_switch`, or else a double. */
struct stack_key {
    const char *name;
    size_t offset;
    enum unit unit; /* of a figure, as are its least and its most */
    double least, most;
    bool is_switch;
    bool optional; /* the member is left alone if the file does not have it */
};

struct stack_format {
    const char *folder; /* of the presets, ending with a slash */
    const struct stack_key *keys;
    size_t key_count;
};

/* `*name` is NAME[:YYYY[-MM]], or a file's path with or without such a date. A year alone stands
 * for its end. A preset's name is put in its own spelling, in `arena`. */
bool stack_file_load(struct arena *arena, const struct stack_format *format, const char **name,
                     void *stack, struct error *err);

#endif
