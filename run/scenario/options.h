/* options.h - the one table of options (option_table.c).
 *
 * It drives flags, --help, scenario files, sweep axes, measurement columns, the web form, the man
 * page and completion. A name may have a row for each command where its meaning differs. */
#ifndef PODSIM_RUN_SCENARIO_OPTIONS_H
#define PODSIM_RUN_SCENARIO_OPTIONS_H

#include "base/units.h"

/* Of the options that describe requests. */
enum {
    MAX_REQUESTS = 50 * 1000 * 1000,
    MAX_CONCURRENCY = 4 * 1000 * 1000,
    MAX_REQUEST_TOKENS = 1 << 30,
    MAX_BURSTINESS = 30
};

enum option_type {
    OPTION_TEXT,
    OPTION_SWITCH,   /* takes no value on the command line, unless as --name=false */
    OPTION_CHOICE,   /* one of `value`, which is "a|b|c" */
    OPTION_QUANTITY, /* in `unit` */
    OPTION_SETTING,  /* KEY=VALUE; a map in files. Setting a key again replaces it */
    OPTION_INPUT,    /* a path to read; in a file, it is relative to that file */
    OPTION_PRESET,   /* the name of a preset, or such a path */
    OPTION_OUTPUT,   /* a path to write; checked before any work, and never stored */
};

enum option_flag {
    OPTION_REQUIRED = 1 << 0,
    OPTION_ARGUMENT = 1 << 1,   /* given without its flag, in the order of the table */
    OPTION_REPEATABLE = 1 << 2, /* may be given many times */
    OPTION_LIST = 1 << 3,       /* takes "a,b,c"; quantities also "1KiB..1GiB", by doubling */
    OPTION_SERIES = 1 << 4,     /* a list with a run for each value: evaluate() sees only one */
    OPTION_POSITIVE = 1 << 5,   /* zero is refused */
    OPTION_LOCAL = 1 << 6,      /* says where results go, and so is no part of a stored scenario */
};

struct option {
    const char *groups; /* parted by spaces: commands' names, or the groups that they take */
    const char *name;
    enum option_type type;
    const char *value; /* stands for the value in help: "SIZE". NULL for a switch */
    const char *help;
    unsigned flags;
    const char *fallback; /* the default, as a user would write it; or NULL */
    enum unit unit;
    double maximum; /* 0 for none */
};

/* Ended by a NULL name. */
extern const struct option option_table[];

/* The first row with this name, in any command; or NULL. */
const struct option *option_named(const char *name);

/* A file's key or column, spelt as a flag is: "Seq_Len" gives "seq-len". */
const char *option_name_of_key(struct arena *arena, const char *key);

enum {
    MAX_OPTION_VALUES = 100000
};

static inline bool option_takes_lists(const struct option *option) {
    return option->flags & (OPTION_LIST | OPTION_SERIES);
}

static inline bool option_holds_many(const struct option *option) {
    return option->flags & OPTION_REPEATABLE || option_takes_lists(option);
}

/* The values that `text` stands for, each checked: one, unless the option takes lists. Choices
 * come out as the table spells them. The message does not name the option. */
const char **option_parse(struct arena *arena, const struct option *option, const char *text,
                          size_t *count, struct error *err);

/* The path that this value has podsim read, or NULL if it names none. */
const char *option_file(struct arena *arena, const struct option *option, const char *text);

bool option_writes_file(const struct option *option); /* an output, or the database */

/* Whether this value would make podsim open a file that the user names. */
bool option_names_file(const struct option *option, const char *text);

/* `text` as it is meant when written in `file`: paths are looked for beside that file first, and
 * "~/" is the home folder. */
const char *option_in_file(struct arena *arena, const struct option *option, const char *text,
                           const char *file);

/* JSON holds only UTF-8, so any other path to read is written as "file:" and its bytes,
 * percent-encoded. Each leaves all other values as they are. */
const char *option_encoded(struct arena *arena, const struct option *option, const char *text);
const char *option_decoded(struct arena *arena, const struct option *option, const char *text);

/* `text` with any path to read made absolute. */
const char *option_anchored(struct arena *arena, const struct option *option, const char *text);

#endif
