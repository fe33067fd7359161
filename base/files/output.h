/* output.h - writing a file whole or not at all, and never over what must be kept.
 *
 * (1) No output replaces an SQLite file, its journal, or a file that the command reads, by any
 *     path or link. Such a refusal is ERROR_INPUT; a failure to write is ERROR_RUN. */
#ifndef PODSIM_BASE_FILES_OUTPUT_H
#define PODSIM_BASE_FILES_OUTPUT_H

#include "base/error.h"

#include <stdio.h>

/* Whether `path` could be written, changing nothing. */
bool output_check(const char *path, struct error *err);

/* Ask before long work, and before any thread reads: whether `path` may be written. If so, this
 * thread reads it no more until outputs_release(). `database` is the one in use, or NULL. */
bool output_reserve(const char *path, const char *database, struct error *err);
void outputs_release(void);

/* For a thread that works for another, and ends before that one's outputs_release(). */
struct reserved_output *outputs_reserved(void);
void outputs_inherit(struct reserved_output *reserved);

/* Fails if `path` is a reserved output, which is then never written. Every reader comes here. */
bool output_check_read(const char *path, struct error *err);

/* Fails if `path` is, or would be, an SQLite file (`database` or any other) or its journal. */
bool output_spares_databases(const char *path, const char *database, struct error *err);

/* Absolute and through every link, even if the file is yet to be made. Use free(). */
char *real_path(const char *path);
bool is_same_file(const char *path, const char *other_path);

/* Written beside `path` and renamed over it at the end. Devices, pipes and links are written in
 * place. */
struct output {
    FILE *stream;
    char *path, *draft_path;
};

bool output_open(struct output *output, const char *path, struct error *err);
bool output_commit(struct output *output, struct error *err); /* ends every one that was opened */

bool output_save(const char *path, const void *data, size_t bytes, struct error *err);

#endif
