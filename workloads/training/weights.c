#include "workloads/training/weights.h"

#include "workloads/models/transformer.h"

/* Adam in mixed precision, for each parameter: 16 bytes read, 14 written, and the gradient read
 * twice more to find its norm and to clip it. */
#define OPTIMIZER_TRAFFIC_BYTES 34.0

static enum parallel_group shards_of(enum weight_set set) {
    return set == EXPERT_WEIGHTS ? GROUP_EXPERT_SHARDS : GROUP_SHARDS;
}

static enum parallel_group replicas_of(enum weight_set set) {
    return set == EXPERT_WEIGHTS ? GROUP_EXPERT_REPLICAS : GROUP_REPLICAS;
}

static double copied_table_parameters(const struct step_work *work) {
    if (work->layout->pp == 1)
        return 0;
    return (double)tied_copy_parameters(&work->job->model->transformer) / work->layout->tp;
}

struct weights work_weights(const struct step_work *work, uint32_t kind, enum weight_set set) {
    const struct module *module = &work->modules->of_kind[kind];
    double copied =
        kind == MODULE_OUTPUT && set == COMMON_WEIGHTS ? copied_table_parameters(work) : 0;
    if (module->parameters[set] == 0)
        return (struct weights){.shards = 1, .optimizer_shards = 1};
    uint32_t shards = group_size(work->layout, shards_of(set));
    uint32_t replicas = group_size(work->layout, replicas_of(set));
    return (struct weights){
        .parameters = module->parameters[set] + copied,
        .trained = module->trained[set] + (work->job->lora_rank > 0 ? 0 : copied),
        .shards = shards,
        .optimizer_shards = work->job->stack.shards_optimizer ? shards * replicas : shards,
    };
}

double work_optimized_parameters(const struct step_work *work, uint32_t stage) {
    struct census census = work->cut->stages[stage].modules;
    double parameters = 0;
    for (uint32_t kind = 0; kind < MODULE_KINDS; kind++) {
        for (uint32_t set = 0; set < WEIGHT_SETS && census.of_kind[kind] > 0; set++) {
            struct weights weights = work_weights(work, kind, set);
            parameters += census.of_kind[kind] * weights.trained / weights.optimizer_shards;
        }
    }
    return parameters;
}

double work_optimizer_s(const struct step_work *work, const struct chip *chip, uint32_t stage) {
    double bytes = OPTIMIZER_TRAFFIC_BYTES * work_optimized_parameters(work, stage);
    return vector_s(work->job, chip, bytes / job_value_bytes(work->job));
}

struct exchange work_weight_exchange(const struct step_work *work, uint32_t kind,
                                     enum weight_set set, enum weight_move move) {
    const struct layout *layout = work->layout;
    struct weights weights = work_weights(work, kind, set);
    double trained_bytes = weights.trained * job_value_bytes(work->job);
    double shard_bytes = trained_bytes / weights.shards;
    bool sharded = work->job->stack.shards_optimizer;
    switch (move) {
    case MOVE_PUBLISH:
        return exchange_in(layout, replicas_of(set), COLLECTIVE_ALL_GATHER,
                           sharded ? shard_bytes : 0);
    case MOVE_GATHER:
        return exchange_in(layout, shards_of(set), COLLECTIVE_ALL_GATHER,
                           weights.parameters * job_value_bytes(work->job));
    case MOVE_SCATTER:
        return exchange_in(layout, shards_of(set), COLLECTIVE_REDUCE_SCATTER, trained_bytes);
    default:
        return exchange_in(layout, replicas_of(set),
                           sharded ? COLLECTIVE_REDUCE_SCATTER : COLLECTIVE_ALL_REDUCE,
                           shard_bytes);
    }
}

struct exchange work_stage_sync(const struct step_work *work, uint32_t stage, enum weight_set set) {
    struct census census = work->cut->stages[stage].modules;
    struct exchange each = {0};
    double bytes = 0;
    for (uint32_t kind = 0; kind < MODULE_KINDS; kind++) {
        each = work_weight_exchange(work, kind, set, MOVE_SYNC);
        bytes += census.of_kind[kind] * (double)each.bytes;
    }
    return exchange_in(work->layout, each.group, each.op, bytes);
}

struct exchange work_tied_send(const struct step_work *work) {
    double trained = work->job->lora_rank > 0 ? 0 : copied_table_parameters(work);
    uint32_t shards = work_weights(work, MODULE_INPUT, COMMON_WEIGHTS).optimizer_shards;
    return exchange_in(work->layout, GROUP_PIPELINE, COLLECTIVE_SEND_RECV,
                       trained * job_value_bytes(work->job) / shards);
}
