#include "base/files/embedded.h"

#include "base/files/input.h"
#include "base/suggest.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local struct {
    embedded_stand_in *find;
    void *context;
} substitute;

void embedded_substitute(embedded_stand_in *stand_in, void *context) {
    substitute.find = stand_in;
    substitute.context = context;
}

const struct embedded_file *embedded_find(const char *path) {
    const struct embedded_file *other =
        substitute.find ? substitute.find(substitute.context, path) : NULL;
    if (other)
        return other;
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

#define PRESET_SUFFIX ".yaml"

static int by_name(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

const char **preset_names(struct arena *arena, const char *folder, size_t *count) {
    const struct embedded_file *files = embedded_under(folder, count);
    const char **names = arena_allocate(arena, *count + 1, sizeof *names);
    for (size_t i = 0; i < *count; i++) {
        const char *name = files[i].path + strlen(folder);
        names[i] = arena_trim(arena, name, strlen(name) - strlen(PRESET_SUFFIX));
    }
    qsort(names, *count, sizeof *names, by_name);
    return names;
}

const char *preset_path(struct arena *arena, const char *folder, const char *what, const char *name,
                        struct error *err) {
    size_t count, index;
    const char **names = preset_names(arena, folder, &count);
    if (!find_name(what, name, names, count, &index, err))
        return NULL;
    return arena_format(arena, BUILTIN_PREFIX "%s%s" PRESET_SUFFIX, folder, names[index]);
}

bool looks_like_path(const char *name) {
    return strchr(name, '/') || ends_with(name, PRESET_SUFFIX) || ends_with(name, ".yml") ||
           ends_with(name, ".json");
}
