/* constants.h - the constants of one command, and the YAML files that hold them. */
#ifndef PODSIM_ANALYSIS_FIT_CONSTANTS_H
#define PODSIM_ANALYSIS_FIT_CONSTANTS_H

#include "base/files/embedded.h"
#include "base/units.h"

/* Values are bare numbers in the constant's `symbol`: 4.8 for "4.8us". */
struct constant {
    const char *name; /* its key and its files */
    const char *key, *symbol;
    double prior, least, most;
    double spread;    /* the prior's standard deviation, in the logarithm */
    double unseen;    /* the same as the prior, unless that was read from a source */
    double in_files;  /* when the fit began */
    uint64_t holders; /* a bit for each of them */
};

/* A file that holds constants. */
struct holder {
    const char *path;
    struct held_line *lines;
    size_t line_count;
};

enum {
    MAX_HOLDERS = 64
};

/* A zeroed struct is empty. */
struct constants {
    struct constant *at;
    size_t count;
    struct holder holders[MAX_HOLDERS];
    size_t holder_count;
    struct arena arena;
};

/* Those of the table whose name has `wanted` in it; NULL wants all. */
bool constants_load(struct constants *constants, const char *path, const char *wanted,
                    struct error *err);

/* The nearest value within the bounds, of as many figures as the files get. */
double constant_rounded(const struct constant *constant, double value);

/* Each holder as it reads with these values, in `arena`. */
const struct embedded_file *constants_render(const struct constants *constants,
                                             const double *values, struct arena *arena);

enum constant_mark {
    MARK_AS_IT_IS,
    MARK_FITTED,
    MARK_ASSUMED
};

/* Write the holders. Only the constants' values and the marks in their comments change. */
bool constants_save(const struct constants *constants, const double *values,
                    const enum constant_mark *marks, struct error *err);

#endif
