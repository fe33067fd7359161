/* output.h - writing a file whole or not at all. Failures are ERROR_RUN and name the file. */
#ifndef PODSIM_BASE_FILES_OUTPUT_H
#define PODSIM_BASE_FILES_OUTPUT_H

#include "base/error.h"

#include <stdio.h>

/* Whether `path` could be written, changing nothing. Ask before long work. */
bool output_check(const char *path, struct error *err);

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
