#include "workloads/training/work.h"

#include "hardware/system.h"

#include <math.h>

const struct layer_partition *layout_partition(struct arena *arena, const struct training_job *job,
                                               const struct layout *layout) {
    return partition_layers(
        arena, job->model, layout->pp, layout->vpp, layout->schedule == SCHEDULE_DUALPIPE,
        job->stack.balances_stages && layout->pp > 1 ? output_in_layers(job) : 0);
}

double layout_recomputed_share(const struct layout *layout,
                               const struct layer_partition *partition) {
    return layout->recomputed_layers > 0
               ? fmin((double)layout->recomputed_layers / partition->most_layers, 1)
               : 1;
}

static enum parallel_group shards_of(enum weight_set set) {
    return set == EXPERT_WEIGHTS ? GROUP_EXPERT_SHARDS : GROUP_SHARDS;
}

static enum parallel_group replicas_of(enum weight_set set) {
    return set == EXPERT_WEIGHTS ? GROUP_EXPERT_REPLICAS : GROUP_REPLICAS;
}

void work_size_groups(struct step_work *work) {
    for (uint32_t set = 0; set < WEIGHT_SETS; set++) {
        work->shards[set] = group_size(work->layout, shards_of(set));
        work->replicas[set] = group_size(work->layout, replicas_of(set));
    }
}

struct step_work work_new(struct arena *arena, const struct training_job *job,
                          const struct chip *chip, const struct layout *layout) {
    const struct layer_partition *partition = layout_partition(arena, job, layout);
    const struct layer_work *layers =
        layers_work(arena, training_graphs(arena, job, layout), job, chip, layout,
                    layout_recomputed_share(layout, partition));
    struct step_work work = {job, chip, layout, layers, partition};
    work_size_groups(&work);
    return work;
}

double work_compute_s(const struct step_work *work, uint32_t stage) {
    const struct layer_counts *counts = &work->partition->stages[stage].all;
    double compute_s = 0;
    for (uint32_t type = 0; type < work->job->model->type_count; type++)
        for (uint32_t direction = 0; direction < DIRECTIONS; direction++)
            compute_s += counts->of_type[type] * work->layers[type].passes[direction].compute_s;
    return compute_s * work_pipeline(work).micro_batches;
}

double work_transfer_count(const struct step_work *work) {
    double count = (double)DIRECTIONS * work->partition->chunks;
    for (uint32_t type = 0; type < work->job->model->type_count; type++) {
        const struct layer_pass *passes = work->layers[type].passes;
        double weight_moves = work_reshards(work) ? DIRECTIONS + 1 : 0; /* gathers, a scatter */
        count += work->partition->all.of_type[type] *
                 (passes[FORWARD].transfers + passes[BACKWARD].transfers + weight_moves);
    }
    return count * layout_micro_batches(work->layout, work->job);
}

bool work_check_size(const struct step_work *work, struct error *err) {
    double transfers = work_transfer_count(work);
    if (transfers <= MAX_STEP_TRANSFERS)
        return true;
    return FAIL_INPUT(err,
                      "a step of %u micro-batches has %.0f passes and transfers, and the limit is "
                      "%d; use a smaller --batch or a larger --micro-batch",
                      layout_micro_batches(work->layout, work->job), transfers, MAX_STEP_TRANSFERS);
}

static double boundary_bytes(const struct step_work *work) {
    double tokens = (double)work->layout->micro_batch * work->job->seq_len / work->layout->cp;
    if (work->layout->pp == 1)
        return 0;
    return tokens * work->job->model->transformer.hidden * job_value_bytes(work->job);
}

struct group_transfer work_boundary_send(const struct step_work *work) {
    return transfer_in(work->layout, GROUP_PIPELINE, COLLECTIVE_SEND_RECV,
                       boundary_bytes(work) / work->layout->tp);
}

struct group_transfer work_boundary_gather(const struct step_work *work) {
    bool stays_sharded = work->layout->sequence_parallel == SWITCH_ON;
    return transfer_in(work->layout, GROUP_TENSOR, COLLECTIVE_ALL_GATHER,
                       stays_sharded ? 0 : boundary_bytes(work));
}

/* Adam in mixed precision, for each parameter: 16 bytes read, 14 written, and the gradient read
 * twice more to find its norm and to clip it. */
#define OPTIMIZER_TRAFFIC_BYTES 34.0

static double copied_parameters(const struct step_work *work, uint32_t type) {
    return work->layout->pp > 1 && !work->partition->mirrored ? work->layers[type].tied_parameters
                                                              : 0;
}

struct weight_shard work_weights(const struct step_work *work, uint32_t type, enum weight_set set) {
    const struct layer_work *layer = &work->layers[type];
    double copied = set == COMMON_WEIGHTS ? copied_parameters(work, type) : 0;
    if (layer->parameters[set] == 0)
        return (struct weight_shard){.shards = 1, .optimizer_shards = 1};
    uint32_t shards = work->shards[set];
    uint32_t replicas = work->replicas[set] * (work->partition->mirrored ? 2 : 1);
    return (struct weight_shard){
        .parameters = layer->parameters[set] + copied,
        .trained = layer->trained[set] + (work->job->lora_rank > 0 ? 0 : copied),
        .shards = shards,
        .optimizer_shards = work->layout->shard_optimizer == SWITCH_ON ? shards * replicas : shards,
    };
}

/* The trained parameters whose optimiser state is on one chip of the stage. */
static double optimized_parameters(const struct step_work *work, uint32_t stage) {
    const struct layer_counts *counts = &work->partition->stages[stage].all;
    double parameters = 0;
    for (uint32_t type = 0; type < work->job->model->type_count; type++) {
        for (uint32_t set = 0; set < WEIGHT_SETS && counts->of_type[type] > 0; set++) {
            struct weight_shard weights = work_weights(work, type, set);
            parameters += counts->of_type[type] * weights.trained / weights.optimizer_shards;
        }
    }
    return parameters;
}

double work_optimizer_s(const struct step_work *work, uint32_t stage) {
    double bytes = OPTIMIZER_TRAFFIC_BYTES * optimized_parameters(work, stage);
    return vector_s(work->job, work->chip, bytes / job_value_bytes(work->job));
}

static double sent_gradient_bytes(const struct training_job *job) {
    return job->stack.fp32_reduction ? dtype_bytes(DTYPE_FP32) : job_value_bytes(job);
}

struct group_transfer work_weight_transfer(const struct step_work *work, uint32_t type,
                                           enum weight_set set, enum weight_move move) {
    const struct layout *layout = work->layout;
    struct weight_shard weights = work_weights(work, type, set);
    double weight_bytes = job_matmul_bytes(work->job),
           gradient_bytes = sent_gradient_bytes(work->job);
    double own = weights.trained / weights.shards;
    bool sharded = layout->shard_optimizer == SWITCH_ON;
    switch (move) {
    case MOVE_PUBLISH:
        return transfer_among(work->replicas[set], replicas_of(set), COLLECTIVE_ALL_GATHER,
                              sharded ? own * weight_bytes : 0);
    case MOVE_GATHER:
        return transfer_among(work->shards[set], shards_of(set), COLLECTIVE_ALL_GATHER,
                              weights.parameters * weight_bytes);
    case MOVE_SCATTER:
        return transfer_among(work->shards[set], shards_of(set), COLLECTIVE_REDUCE_SCATTER,
                              weights.trained * gradient_bytes);
    default:
        if (sharded && work->job->stack.reduces_before_sharding)
            return transfer_among(work->replicas[set], replicas_of(set), COLLECTIVE_ALL_REDUCE,
                                  own * dtype_bytes(DTYPE_FP32));
        return transfer_among(work->replicas[set], replicas_of(set),
                              sharded ? COLLECTIVE_REDUCE_SCATTER : COLLECTIVE_ALL_REDUCE,
                              own * gradient_bytes);
    }
}

double work_bucket_parameters(const struct step_work *work, enum weight_set set) {
    return work->job->stack.bucket_parameters * work->replicas[set] * work->shards[set];
}

double work_move_loss_s(const struct step_work *work, uint32_t type, enum weight_move move) {
    double lost_s = 0;
    for (uint32_t set = 0; set < WEIGHT_SETS; set++)
        lost_s += interference_s(work->job, work->chip, work->layout,
                                 work_weight_transfer(work, type, set, move));
    return lost_s;
}

struct group_transfer work_stage_sync(const struct step_work *work, uint32_t stage,
                                      enum weight_set set) {
    const struct layer_counts *counts = &work->partition->stages[stage].all;
    struct group_transfer each = {0};
    double bytes = 0;
    for (uint32_t type = 0; type < work->job->model->type_count; type++) {
        each = work_weight_transfer(work, type, set, MOVE_SYNC);
        bytes += counts->of_type[type] * (double)each.bytes;
    }
    return transfer_in(work->layout, each.group, each.op, bytes);
}

static double tied_trained_share(const struct step_work *work) {
    const struct model *model = work->job->model;
    if (work->job->lora_rank > 0)
        return 0;
    return copied_parameters(work, model->type_at[model->positions - 1]) /
           work_weights(work, model->type_at[0], COMMON_WEIGHTS).optimizer_shards;
}

/* Copies that share out their optimiser state swap half of the gradients and half of the weights.
 */
struct group_transfer work_opposite_send(const struct step_work *work, uint32_t stage) {
    const struct layout *layout = work->layout;
    double parameters = stage == 0 || stage + 1 == layout->pp ? tied_trained_share(work) : 0;
    if (work->partition->mirrored)
        parameters =
            optimized_parameters(work, stage) * (layout->shard_optimizer == SWITCH_ON ? 2 : 1);
    return transfer_in(layout, GROUP_PIPELINE, COLLECTIVE_SEND_RECV,
                       parameters * sent_gradient_bytes(work->job));
}

struct offload_cost work_offload_cost(const struct step_work *work, const struct system *system) {
    struct pipeline_shape pipeline = work_pipeline(work);
    double bytes = work->offloaded_bytes / (double)work_schedule(work)->in_flight(&pipeline, 0);
    return (struct offload_cost){bytes / (system->pcie.bandwidth_Bps * system->pcie.efficiency),
                                 stream_s(work->chip, bytes)};
}
