#include "workloads/training/cut.h"

#include "base/integers.h"

#include <string.h>

uint32_t cut_kind_at(const struct cut *cut, uint32_t position) {
    if (position == 0)
        return MODULE_INPUT;
    if (position > cut->layers)
        return MODULE_OUTPUT;
    return cut->model->transformer.layer_kinds[position - 1];
}

static uint32_t chunk_start(const struct cut *cut, uint32_t chunk) {
    if (chunk == 0)
        return 0;
    if (chunk >= cut->chunks)
        return cut->positions;
    uint32_t long_chunks = cut->layers % cut->chunks;
    /* The first chunk is spared an extra layer if the last can be too. */
    uint32_t first_long = long_chunks + 1 < cut->chunks ? 1 : 0;
    return 1 + chunk * (cut->layers / cut->chunks) + min_u32(chunk - first_long, long_chunks);
}

struct chunk cut_chunk(const struct cut *cut, uint32_t chunk) {
    return (struct chunk){chunk_start(cut, chunk), chunk_start(cut, chunk + 1)};
}

static void count_chunk(const struct cut *cut, uint32_t index, struct census *census) {
    struct chunk chunk = cut_chunk(cut, index);
    for (uint32_t position = chunk.first; position < chunk.end; position++)
        census->of_kind[cut_kind_at(cut, position)]++;
}

static bool same_census(const struct census *a, const struct census *b) {
    return memcmp(a->of_kind, b->of_kind, sizeof a->of_kind) == 0;
}

struct cut *cut_new(const struct model *model, uint32_t stages, uint32_t chunks_per_stage) {
    struct cut *cut = allocate(1, sizeof *cut + stages * sizeof *cut->stages);
    cut->model = model;
    cut->layers = model->kind == MODEL_RECOMMENDER ? 0 : model->transformer.layers;
    cut->positions = cut->layers + 2;
    cut->chunks = stages * chunks_per_stage;
    for (uint32_t chunk = 0; chunk < cut->chunks; chunk++) {
        count_chunk(cut, chunk, &cut->modules);
        count_chunk(cut, chunk, &cut->stages[chunk % stages].modules);
    }
    for (uint32_t i = 0; i < stages; i++) {
        struct cut_stage *stage = &cut->stages[i];
        count_chunk(cut, i, &stage->first_chunk);
        stage->like_previous = i > 0 && same_census(&stage->modules, &stage[-1].modules) &&
                               same_census(&stage->first_chunk, &stage[-1].first_chunk);
    }
    return cut;
}
