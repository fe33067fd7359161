/* input.h - reading files as people save them.
 *
 * Gzip is undone, whatever the file's name. Text comes out as UTF-8 with "\n" line ends, from
 * UTF-8, UTF-16 with its byte-order mark, or Windows-1252: libmagic says which. Every failure is
 * ERROR_INPUT and names the file. Pipes work too.
 *
 * A path of the form "builtin:measurements/matmul.csv" names a file of base/files/embedded.h. */
#ifndef PODSIM_BASE_FILES_INPUT_H
#define PODSIM_BASE_FILES_INPUT_H

#include "base/text.h"

#include <stdint.h>

#define BUILTIN_PREFIX "builtin:"

enum input_mode {
    INPUT_TEXT,
    INPUT_BINARY
};

/* All of a text file, if it is at most `limit_bytes` once decompressed. `content` starts empty,
 * is never NULL after success, and is freed by the caller in either case. */
bool input_load(const char *path, uint64_t limit_bytes, struct text *content, struct error *err);

/* A file read in pieces, in constant memory. */
struct input;

struct input *input_open(const char *path, enum input_mode mode, uint64_t limit_bytes,
                         struct error *err);

/* Fill `buffer`. `*got` falls short of `bytes` only at the end of the file. */
bool input_read(struct input *input, void *buffer, size_t bytes, size_t *got, struct error *err);

/* The next line without its "\n", or NULL in `*line` at the end. It is the caller's to change
 * until the next call. A line may be as long as the file. */
bool input_line(struct input *input, char **line, struct error *err);
size_t input_line_number(const struct input *input); /* of the last line given, from 1 */

/* Roughly how much of the file has been read, from 0 to 1. It stays 0 for a pipe. */
double input_fraction(const struct input *input);

void input_close(struct input *input); /* NULL is fine */

/* Whether `path` names anything: a file, a folder or a built-in file. */
bool input_exists(const char *path);
bool is_regular_file(const char *path);
bool is_folder(const char *path);

/* For a file that will be read more than once. Fails on a pipe or a device. */
bool input_check_rereadable(const char *path, struct error *err);

/* `path` as seen from the folder that holds `file`. An absolute path stays as it is. */
const char *path_beside(struct arena *arena, const char *file, const char *path);

#endif
