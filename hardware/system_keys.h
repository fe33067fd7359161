/* system_keys.h - the one table of a system's keys. It drives the reading of files, --set and the
 * file that `systems --yaml` prints. */
#ifndef PODSIM_HARDWARE_SYSTEM_KEYS_H
#define PODSIM_HARDWARE_SYSTEM_KEYS_H

#include "base/units.h"
#include "hardware/system.h"

#define SYSTEM_FILE_VERSION 1

/* A list is one text, in a file as in --set: "5, 4, 4, 5" or "[5,4,4,5]". */
#define LIST_SEPARATORS ", []"

/* Each names the type of the field that it fills. */
enum key_type {
    KEY_REAL,   /* double */
    KEY_COUNT,  /* uint32_t */
    KEY_BYTES,  /* uint64_t */
    KEY_SWITCH, /* bool */
    KEY_TEXT,   /* const char * */
    KEY_CHOICE, /* an enum, in the order of `choices` */
    KEY_COUNTS, /* struct counts: a list, or a list of lists read row by row */
    KEY_REALS,  /* struct reals */
    KEY_WORDS,  /* struct words */
};

enum key_scope {
    FOR_ALL,
    FOR_GRIDS,
    FOR_CLUSTERS,
    FOR_NETWORKS /* clusters, dragonflies and graphs */
};

struct system_key {
    const char *path;
    size_t offset; /* of its field in struct system */
    enum key_type type;
    enum unit unit;
    double least, most;
    const char *const *choices; /* ends with NULL */
    const char *fallback; /* the default, as a user writes it. NULL leaves zero, for "has none" */
    const char *help;
    enum key_scope scope; /* giving it for another fabric is an error */
};

/* Keys of one section stand together. */
extern const struct system_key system_keys[];
extern const size_t system_key_count;

/* NULL if there is no such key, or no section called `path`. Of a section, its first key. */
const struct system_key *system_key_named(const char *path);
const struct system_key *system_key_under(const char *path);

/* Say that `path` is no key, and name the nearest. Always false. */
bool system_key_refuse(const char *path, struct error *err);

bool system_key_applies(const struct system_key *key, const struct system *system);

/* Read `text` into the key's field, and note that it was given. The error does not name the key. */
bool system_key_give(struct system *system, struct arena *arena, const struct system_key *key,
                     const char *text, struct error *err);

/* Fill every field, and leave every key as not given. */
bool system_fill_defaults(struct system *system, struct arena *arena, struct error *err);

static inline bool system_key_is_list(const struct system_key *key) {
    return key->type == KEY_COUNTS || key->type == KEY_REALS || key->type == KEY_WORDS;
}

#endif
