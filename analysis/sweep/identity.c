#include "analysis/sweep/identity.h"

#include "base/files/input.h"
#include "base/hash.h"
#include "base/version.h"
#include "run/config/config.h"
#include "traces/replay/replay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    BLOCK_BYTES = 64 * 1024,
    MAX_BASES = 64 /* files may name each other in a circle */
};

/* The files for which one value of an option stands. */
struct hashed_input {
    const char **paths; /* ended by NULL */
    uint64_t stamp, hash;
};

static uint64_t hash_json(uint64_t hash, json_t *value) {
    char *line = json_dumps(value, JSON_SORT_KEYS);
    hash = line ? hash_bytes(hash, line, strlen(line)) : hash;
    free(line);
    json_decref(value);
    return hash;
}

/* What cannot be read is left for the point itself to report. */
static uint64_t hash_content(uint64_t hash, const char *path) {
    struct error ignored;
    struct input *input =
        is_regular_file(path) ? input_open(path, INPUT_BINARY, UINT64_MAX, &ignored) : NULL;
    char *block = allocate(BLOCK_BYTES, 1);
    for (size_t got = BLOCK_BYTES;
         input && got == BLOCK_BYTES && input_read(input, block, BLOCK_BYTES, &got, &ignored);)
        hash = hash_add(hash, hash_block(block, got));
    free(block);
    input_close(input);
    return hash;
}

/* Changes whenever one of the files is written or replaced, and costs no reading. */
static uint64_t stamp_of(const char *const *paths) {
    uint64_t stamp = 0;
    for (struct stat status; *paths; paths++)
        if (stat(*paths, &status) == 0) {
            stamp = hash_add(hash_add(stamp, status.st_ino), (uint64_t)status.st_size);
            stamp = hash_add(stamp, (uint64_t)status.st_ctim.tv_sec);
            stamp = hash_add(stamp, (uint64_t)status.st_ctim.tv_nsec);
        }
    return stamp;
}

/* A file in place of a preset may start from another, which it names as its `base`.
 * A checkpoint may keep its precision beside its config.json. */
static const char **with_bases(struct arena *arena, const char *path) {
    const char *paths[MAX_BASES + 2] = {0};
    struct arena scratch = {0};
    struct error ignored;
    size_t count = 0;
    while (path && is_regular_file(path) && count < MAX_BASES) {
        paths[count++] = arena_format(arena, "%s", path);
        if (ends_with(path, "config.json"))
            paths[count++] = arena_format(arena, "%.*shf_quant_config.json",
                                          (int)(strlen(path) - strlen("config.json")), path);
        const struct item *base = item_find(document_load(&scratch, path, &ignored), "base");
        path = base ? path_beside(&scratch, path, base->text) : NULL;
    }
    arena_free(&scratch);
    return arena_copy(arena, paths, count + 1, sizeof *paths);
}

static const char **files_behind(struct arena *arena, const struct scenario *scenario,
                                 const struct option *option, const char *path) {
    if (option->type == OPTION_PRESET)
        return with_bases(arena, path);
    if (same_text(option->name, "trace"))
        return trace_paths(arena, path, scenario_text(scenario, "format"));
    const char *alone[] = {arena_format(arena, "%s", path), NULL};
    return arena_copy(arena, alone, COUNT_OF(alone), sizeof *alone);
}

/* Names count, since those of a trace's files give their ranks. */
static void hash_input(struct hashed_input *input) {
    input->stamp = stamp_of(input->paths);
    input->hash = 0;
    for (const char **path = input->paths; *path; path++) {
        const char *slash = strrchr(*path, '/'), *name = slash ? slash + 1 : *path;
        input->hash = hash_content(hash_bytes(input->hash, name, strlen(name)), *path);
    }
}

/* As option_file(), but a model's folder stands for its config.json. */
static const char *named_file(struct arena *arena, const struct option *option, const char *text) {
    const char *config = arena_format(arena, "%s/config.json", text);
    bool is_model_folder = same_text(option->name, "model") && is_regular_file(config);
    return is_model_folder ? config : option_file(arena, option, text);
}

static uint64_t hash_of_input(struct file_hashes *known, const struct scenario *scenario,
                              const struct option *option, const char *path) {
    const char *format = scenario_text(scenario, "format");
    struct text key = {0};
    text_printf(&key, "%s %s %s", option->name, format ? format : "", path);
    uint32_t number = numbering_add_text(&known->keys, key.data);
    text_free(&key);
    if (number == known->inputs.count)
        LIST_ADD(known->inputs, (struct hashed_input){0});
    struct hashed_input *input = &known->inputs.at[number];
    if (!input->paths || stamp_of(input->paths) != input->stamp) {
        input->paths = files_behind(&known->arena, scenario, option, path);
        hash_input(input);
    }
    return input->hash;
}

static uint64_t hash_scenario(const struct scenario *scenario, struct file_hashes *known) {
    uint64_t hash = hash_json(0, scenario_to_json(scenario));
    struct arena arena = {0};
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(scenario, i)); i++) {
        const char *text = scenario_text(scenario, option->name);
        const char *path = text ? named_file(&arena, option, text) : NULL;
        if (path)
            hash = hash_add(hash, hash_of_input(known, scenario, option, path));
    }
    arena_free(&arena);
    return hash;
}

uint64_t point_identity(const struct points *points, size_t index, struct file_hashes *known) {
    struct error ignored;
    struct scenario *scenario = point_scenario(points, index, &ignored);
    uint64_t hash = scenario ? hash_scenario(scenario, known)
                             : hash_json(hash_json(0, scenario_to_json(points->fixed)),
                                         point_values(points, index));
    /* The options that a --config stands for may come from other files, and name more. */
    struct scenario *whole = scenario && scenario_has(scenario, "config")
                                 ? scenario_with_config(scenario, NULL, &ignored)
                                 : NULL;
    if (whole)
        hash = hash_add(hash, hash_scenario(whole, known));
    scenario_free(whole);
    scenario_free(scenario);
    return hash_bytes(hash, podsim_build_id, strlen(podsim_build_id)) | 1;
}

uint64_t sweep_identity(const struct points *points, struct file_hashes *known) {
    uint64_t hash = points->count;
    for (size_t i = 0; i < points->count; i = point_next_on_axes(points, i))
        hash = hash_add(hash, point_identity(points, i, known));
    return hash | 1;
}

void file_hashes_free(struct file_hashes *known) {
    numbering_free(&known->keys);
    free(known->inputs.at);
    arena_free(&known->arena);
}
