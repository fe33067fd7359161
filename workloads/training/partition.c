#include "workloads/training/partition.h"

#include "base/integers.h"

#include <math.h>
#include <string.h>

/* Assumed: enough for 61 layers to take 64 chunks. */
enum {
    LAYERS_PER_SPARE_CHUNK = 16
};

uint32_t most_chunks(uint32_t layers) {
    return layers + max_u32(2, layers / LAYERS_PER_SPARE_CHUNK);
}

static uint32_t chunk_start(uint32_t layers, uint32_t chunks, uint32_t chunk) {
    uint32_t long_chunks = layers % chunks;
    /* The first chunk is spared an extra layer if the last can be too. */
    uint32_t first_long = long_chunks + 1 < chunks ? 1 : 0;
    return 1 + chunk * (layers / chunks) + min_u32(chunk - first_long, long_chunks);
}

/* The last chunk has what the output leaves of an equal share, and the others share the rest. */
static uint32_t balanced_start(uint32_t layers, double output_layers, uint32_t chunks,
                               uint32_t chunk) {
    double last = fmax(round((layers + output_layers) / chunks - output_layers), 0);
    return 1 + (uint32_t)((uint64_t)(layers - last) * chunk / (chunks - 1));
}

uint32_t partition_chunk(const struct layer_partition *partition, uint32_t stage, uint32_t index) {
    uint32_t opposite = partition->stage_count - 1 - stage;
    if (partition->mirrored)
        return index == 0 ? min_u32(stage, opposite) : max_u32(stage, opposite);
    return index * partition->stage_count + stage;
}

static void count_stage(struct layer_partition *partition, const struct model *model, uint32_t i) {
    struct stage_layers *stage = &partition->stages[i];
    uint32_t copies = partition->mirrored ? 2 : 1, layers = 0;
    for (uint32_t index = 0; index < copies * partition->chunks / partition->stage_count; index++) {
        const uint32_t *starts = &partition->starts[partition_chunk(partition, i, index)];
        model_count_layers(model, starts[0], starts[1], &stage->all);
        if (index == 0)
            stage->first_chunk = stage->all;
        layers += min_u32(starts[1], model->positions - 1) - max_u32(starts[0], 1);
    }
    partition->most_layers = max_u32(partition->most_layers, (uint32_t)divide_up(layers, copies));
    stage->like_previous =
        i > 0 && memcmp(&stage->all, &stage[-1].all, sizeof stage->all) == 0 &&
        memcmp(&stage->first_chunk, &stage[-1].first_chunk, sizeof stage->all) == 0;
}

const struct layer_partition *partition_layers(struct arena *arena, const struct model *model,
                                               uint32_t stages, uint32_t vpp, bool mirrored,
                                               double output_layers) {
    struct layer_partition *partition = arena_allocate(arena, 1, sizeof *partition);
    uint32_t chunks = stages * vpp;
    *partition = (struct layer_partition){stages, chunks, mirrored};
    partition->starts = arena_allocate(arena, chunks + 1, sizeof *partition->starts);
    partition->stages = arena_allocate(arena, stages, sizeof *partition->stages);
    for (uint32_t chunk = 1; chunk < chunks; chunk++)
        partition->starts[chunk] =
            output_layers > 0 ? balanced_start(model->positions - 2, output_layers, chunks, chunk)
                              : chunk_start(model->positions - 2, chunks, chunk);
    partition->starts[chunks] = model->positions;
    model_count_layers(model, 0, model->positions, &partition->all);
    for (uint32_t stage = 0; stage < stages; stage++)
        count_stage(partition, model, stage);
    return partition;
}
