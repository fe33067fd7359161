/* option_paths.c - which values of options name files, and where those files are. */
#include "run/scenario/options.h"

#include "base/files/input.h"

#include <event2/http.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENCODED_PREFIX "file:"

/* A folder counts only if written with a slash, so that one called "h100" hides no preset. */
static bool is_file_not_preset(const char *path, const char *as_written) {
    struct stat status;
    if (starts_with(path, BUILTIN_PREFIX))
        return input_exists(path);
    return stat(path, &status) == 0 && (!S_ISDIR(status.st_mode) || strchr(as_written, '/'));
}

const char *option_file(struct arena *arena, const struct option *option, const char *text) {
    if (option->type == OPTION_INPUT)
        return text;
    if (option->type != OPTION_PRESET)
        return NULL;
    /* A system's file may be followed by its size: pod.yaml:4x4x8:twisted. */
    char *path = arena_format(arena, "%s", text);
    for (char *colon; !is_file_not_preset(path, text); *colon = '\0')
        if (!(colon = strrchr(path, ':')))
            return NULL;
    return path;
}

bool option_writes_file(const struct option *option) {
    return option->type == OPTION_OUTPUT || same_text(option->name, "db");
}

bool option_names_file(const struct option *option, const char *text) {
    struct arena arena = {0};
    bool names_file = option_writes_file(option) ||
                      (option->type == OPTION_PRESET && strchr(text, '/')) ||
                      option_file(&arena, option, text);
    arena_free(&arena);
    return names_file;
}

static bool needs_encoding(const struct option *option, const char *text) {
    return (option->type == OPTION_INPUT || option->type == OPTION_PRESET) && !is_utf8(text);
}

const char *option_encoded(struct arena *arena, const struct option *option, const char *text) {
    char *encoded = needs_encoding(option, text) ? evhttp_encode_uri(text) : NULL;
    text = encoded ? arena_format(arena, ENCODED_PREFIX "%s", encoded) : text;
    free(encoded);
    return text;
}

const char *option_decoded(struct arena *arena, const struct option *option, const char *text) {
    char *path = starts_with(text, ENCODED_PREFIX)
                     ? evhttp_uridecode(text + strlen(ENCODED_PREFIX), false, NULL)
                     : NULL;
    text = path && needs_encoding(option, path) ? arena_format(arena, "%s", path) : text;
    free(path);
    return text;
}

/* No shell has seen this text. */
static const char *with_home(struct arena *arena, const struct option *option, const char *text) {
    bool is_path =
        option->type == OPTION_INPUT || option->type == OPTION_PRESET || option_writes_file(option);
    const char *home =
        is_path && starts_with(text, "~/") && !is_folder("~") ? getenv("HOME") : NULL;
    return home ? arena_format(arena, "%s%s", home, text + 1) : text;
}

const char *option_in_file(struct arena *arena, const struct option *option, const char *text,
                           const char *file) {
    text = with_home(arena, option, option_decoded(arena, option, text));
    const char *beside = path_beside(arena, file, text);
    if (option->type == OPTION_INPUT)
        return input_exists(beside) || !input_exists(text) ? beside : text;
    bool might_be_preset = !strpbrk(text, "/.");
    return !might_be_preset && option_file(arena, option, beside) ? beside : text;
}

const char *option_anchored(struct arena *arena, const struct option *option, const char *text) {
    char folder[PATH_MAX];
    if (!option_file(arena, option, text) || !getcwd(folder, sizeof folder))
        return text;
    return path_beside(arena, arena_format(arena, "%s/", folder), text);
}
