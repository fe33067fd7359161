#include "analysis/sweep/identity.h"

#include "base/files/input.h"
#include "base/hash.h"
#include "traces/replay/reading/files.h"

#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_BYTES = 64 * 1024,
    MAX_BASES = 64 /* files may name each other in a circle */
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

/* A file in place of a preset may start from another, which it names as its `base`. */
static uint64_t hash_with_bases(const char *path) {
    struct arena arena = {0};
    struct error ignored;
    uint64_t hash = 0;
    for (int depth = 0; path && is_regular_file(path) && depth < MAX_BASES; depth++) {
        hash = hash_content(hash, path);
        const struct item *base = item_find(document_load(&arena, path, &ignored), "base");
        path = base ? path_beside(&arena, path, base->text) : NULL;
    }
    arena_free(&arena);
    return hash;
}

/* A folder or a prefix stands for the files of all ranks. */
static uint64_t hash_trace(const char *path) {
    struct trace *trace = trace_new(FORMAT_UNKNOWN, path);
    struct trace_files files = {0};
    struct error ignored;
    uint64_t hash = 0;
    if (trace_find_files(trace, &files, &ignored))
        for (size_t i = 0; i < files.count; i++)
            hash = hash_content(hash, files.paths[i]);
    trace_free(trace);
    return hash;
}

static uint64_t hash_input(const struct option *option, const char *path) {
    if (option->type == OPTION_PRESET)
        return hash_with_bases(path);
    bool is_many = same_text(option->name, "trace") && !is_regular_file(path);
    return is_many ? hash_trace(path) : hash_content(0, path);
}

static uint64_t hash_of_file(struct file_hashes *known, const struct option *option,
                             const char *path) {
    uint32_t number = numbering_add_text(&known->paths, path);
    if (number == known->hashes.count) {
        uint64_t hash = hash_input(option, path);
        LIST_ADD(known->hashes, hash);
    }
    return known->hashes.at[number];
}

static uint64_t hash_scenario(const struct scenario *scenario, struct file_hashes *known) {
    uint64_t hash = hash_json(0, scenario_to_json(scenario));
    struct arena arena = {0};
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(scenario, i)); i++) {
        const char *path = option_file(&arena, option, scenario_text(scenario, option->name));
        if (path)
            hash = hash_add(hash, hash_of_file(known, option, path));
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
    scenario_free(scenario);
    return hash | 1;
}

void file_hashes_free(struct file_hashes *known) {
    numbering_free(&known->paths);
    free(known->hashes.at);
}
