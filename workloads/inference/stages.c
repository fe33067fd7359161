/* stages.c - also the functions of deployment.h that concern the cache. */
#include "workloads/inference/stages.h"

#include "base/integers.h"
#include "hardware/system.h"
#include "workloads/models/recommender.h"
#include "workloads/models/transformer.h"

#include <math.h>

static double layer_share(const struct transformer *model, uint32_t kind,
                          struct serving_layout layout) {
    return (double)layer_common_share(model, kind, layout.tp) +
           (double)layer_parameters(model, kind).experts / layout.ep / layout_expert_tp(layout);
}

static double table_share(const struct transformer *model, struct serving_layout layout,
                          uint32_t index) {
    uint64_t parameters = index == 0 ? input_parameters(model) : 0;
    if (index == layout.pp - 1)
        parameters += output_parameters(model) + (index > 0 ? tied_copy_parameters(model) : 0);
    return (double)parameters / layout.tp;
}

static struct stage transformer_stage(const struct serving_job *job, struct serving_layout layout,
                                      uint32_t index) {
    const struct transformer *model = &job->model->transformer;
    struct stage stage = {
        .first_layer =
            index * (model->layers / layout.pp) + min_u32(index, model->layers % layout.pp),
        .layer_count = (uint32_t)even_part(model->layers, layout.pp, index),
    };
    uint32_t layers[LAYER_KINDS];
    count_layer_kinds(model, stage.first_layer, stage.layer_count, layers);
    double parameters = table_share(model, layout, index);
    double token_bytes = layer_cached_values(model, layout.tp) * dtype_bytes(job->kv_dtype);
    for (uint32_t kind = 0; kind < LAYER_KINDS; kind++) {
        parameters += layers[kind] * layer_share(model, kind, layout);
        if (kind & LAYER_HAS_WINDOW)
            stage.window_token_bytes += layers[kind] * token_bytes;
        else
            stage.full_token_bytes += layers[kind] * token_bytes;
    }
    stage.weights_bytes = ceil(parameters * dtype_bytes(job->dtype));
    return stage;
}

static struct stage recommender_stage(const struct serving_job *job, uint32_t shards) {
    double tables = (double)table_parameters(&job->model->recommender);
    double dense = (double)all_dense_parameters(&job->model->recommender);
    return (struct stage){.weights_bytes =
                              ceil((tables / shards + dense) * dtype_bytes(job->dtype))};
}

struct stage stage_of(const struct serving_job *job, struct serving_layout layout, uint32_t index) {
    struct stage stage = job->model->kind == MODEL_TRANSFORMER
                             ? transformer_stage(job, layout, index)
                             : recommender_stage(job, layout.tp);
    double capacity_bytes = (double)job->machine->system->chip.hbm_capacity_bytes;
    stage.cache_room_bytes = round(capacity_bytes * job->memory_fraction) - stage.weights_bytes;
    return stage;
}

double job_cache_bytes(const struct serving_job *job, const struct stage *stage, uint64_t tokens) {
    return (double)tokens * stage->full_token_bytes +
           fmin((double)tokens, job->model->transformer.window) * stage->window_token_bytes;
}

bool layout_holds(const struct serving_job *job, struct serving_layout layout, uint64_t tokens) {
    for (uint32_t index = 0; index < layout.pp; index++) {
        struct stage stage = stage_of(job, layout, index);
        if (job_cache_bytes(job, &stage, tokens) > stage.cache_room_bytes)
            return false;
    }
    return true;
}

double stage_cache_bytes(const struct deployment *deployment, const struct stage *stage,
                         uint64_t tokens) {
    return job_cache_bytes(&deployment->job, stage, tokens);
}

static double requests_held(const struct deployment *deployment, const struct stage *stage,
                            uint64_t tokens) {
    double bytes = stage_cache_bytes(deployment, stage, tokens);
    return bytes > 0 ? stage->cache_room_bytes / bytes : INFINITY;
}

const struct stage *deployment_fullest_stage(const struct deployment *deployment, uint64_t tokens) {
    const struct stage *fullest = deployment->stages;
    for (uint32_t index = 1; index < deployment->job.layout.pp; index++)
        if (requests_held(deployment, &deployment->stages[index], tokens) <
            requests_held(deployment, fullest, tokens))
            fullest = &deployment->stages[index];
    return fullest;
}

double deployment_requests_held(const struct deployment *deployment, uint64_t tokens) {
    return floor(requests_held(deployment, deployment_fullest_stage(deployment, tokens), tokens));
}
