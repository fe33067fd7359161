#include "workloads/training/pipeline.h"

#include "base/integers.h"

#include <string.h>

static uint32_t chunk_start(uint32_t layers, uint32_t chunks, uint32_t chunk) {
    uint32_t long_chunks = layers % chunks;
    /* The first chunk is spared an extra layer if the last can be too. */
    uint32_t first_long = long_chunks + 1 < chunks ? 1 : 0;
    return 1 + chunk * (layers / chunks) + min_u32(chunk - first_long, long_chunks);
}

const struct layer_partition *partition_layers(struct arena *arena, const struct model *model,
                                               uint32_t stages, uint32_t chunks_per_stage) {
    struct layer_partition *partition = arena_allocate(arena, 1, sizeof *partition);
    uint32_t chunks = partition->chunks = stages * chunks_per_stage;
    uint32_t *starts = partition->starts = arena_allocate(arena, chunks + 1, sizeof *starts);
    partition->stages = arena_allocate(arena, stages, sizeof *partition->stages);
    for (uint32_t chunk = 1; chunk < chunks; chunk++)
        starts[chunk] = chunk_start(model->positions - 2, chunks, chunk);
    starts[chunks] = model->positions;
    model_count_layers(model, 0, model->positions, &partition->all);
    for (uint32_t i = 0; i < stages; i++) {
        struct stage_layers *stage = &partition->stages[i];
        model_count_layers(model, starts[i], starts[i + 1], &stage->first_chunk);
        for (uint32_t chunk = i; chunk < chunks; chunk += stages)
            model_count_layers(model, starts[chunk], starts[chunk + 1], &stage->all);
        stage->like_previous =
            i > 0 && memcmp(&stage->all, &stage[-1].all, sizeof stage->all) == 0 &&
            memcmp(&stage->first_chunk, &stage[-1].first_chunk, sizeof stage->all) == 0;
    }
    return partition;
}

static uint64_t forward_count(const struct pipeline_shape *shape) {
    return (uint64_t)shape->micro_batches * shape->chunks_per_stage;
}

/* Interleaving takes the micro-batches through the chunks in waves of pp. Those left over join the
 * first wave, since a wave shorter than the pipeline would leave it partly empty. */
static uint32_t first_wave(const struct pipeline_shape *shape) {
    uint32_t left_over = shape->micro_batches % shape->stages;
    return shape->micro_batches < shape->stages ? left_over : shape->stages + left_over;
}

static uint64_t in_flight_1f1b(const struct pipeline_shape *shape, uint32_t stage) {
    uint64_t later_stages = shape->stages - 1 - stage, ahead = later_stages;
    if (shape->chunks_per_stage > 1)
        ahead += later_stages + (uint64_t)(shape->chunks_per_stage - 1) * first_wave(shape);
    return ahead < forward_count(shape) ? ahead + 1 : forward_count(shape);
}

/* The stage's `index`th pass of one kind. */
static struct stage_pass nth_pass(const struct pipeline_shape *shape, uint32_t stage,
                                  enum pass_kind kind, uint64_t index) {
    uint64_t rounds = shape->chunks_per_stage, wave = first_wave(shape), earlier = 0;
    if (index >= wave * rounds) {
        index -= wave * rounds;
        earlier = wave + index / (shape->stages * rounds) * shape->stages;
        wave = shape->stages;
        index %= wave * rounds;
    }
    uint64_t round = kind == PASS_FORWARD ? index / wave : rounds - 1 - index / wave;
    return (struct stage_pass){kind, (uint32_t)round * shape->stages + stage,
                               (uint32_t)(earlier + index % wave)};
}

static void list_1f1b(const struct pipeline_shape *shape, uint32_t stage, stage_pass_list *passes) {
    uint64_t count = forward_count(shape), ahead = in_flight_1f1b(shape, stage), forward = 0;
    for (uint64_t backward = 0; backward < count; backward++) {
        for (; forward < count && forward < backward + ahead; forward++)
            LIST_ADD(*passes, nth_pass(shape, stage, PASS_FORWARD, forward));
        LIST_ADD(*passes, nth_pass(shape, stage, PASS_BACKWARD, backward));
    }
}

const struct pipeline_schedule one_forward_one_backward = {list_1f1b, in_flight_1f1b};
