#include "base/files/embedded.h"

#include <string.h>

const struct embedded_file *embedded_find(const char *path) {
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

const struct embedded_file *embedded_under(const char *prefix, size_t *count) {
    size_t length = strlen(prefix);
    const struct embedded_file *first = embedded_files;
    while (first->path && strncmp(first->path, prefix, length) != 0)
        first++;
    *count = 0;
    while (first[*count].path && strncmp(first[*count].path, prefix, length) == 0)
        ++*count;
    return first;
}
