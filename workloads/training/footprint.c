#include "workloads/training/footprint.h"

#include "workloads/training/work.h"

#include <math.h>

/* Adam's two moments, and the copy of a weight that it updates (arXiv:1910.02054), are in fp32. */
#define MOMENTS_BYTES 8.0
#define MASTER_BYTES 4.0

/* FSDP holds the layer that runs and the one that it prefetches. */
#define GATHERED_LAYERS 2.0

/* Assumed, as shares of the capacity: the most that a layout which podsim picks may need, and the
 * most to which an allocator's cache of freed blocks grows before it hands them back. */
#define PICKED_SHARE 0.92
#define CACHE_CEILING 0.94

/* FSDP that keeps its gradients in fp32 gathers from the optimiser's copy, and has no other. */
static double held_weight_bytes(const struct training_job *job, bool sharded) {
    return sharded && job->stack.fp32_gradients ? MASTER_BYTES : job_value_bytes(job);
}

static void add_weight_set(const struct step_work *work, struct weight_shard weights, double count,
                           struct training_footprint *sum) {
    const struct training_job *job = work->job;
    double weight_bytes = held_weight_bytes(job, weights.shards > 1);
    double frozen = weights.parameters - weights.trained, held = count / weights.shards;
    sum->weights_bytes += held * (weights.trained * weight_bytes + frozen * job_matmul_bytes(job));
    sum->gradients_bytes += held * weights.trained * job_gradient_bytes(job);
    sum->optimizer_bytes += count * weights.trained / weights.optimizer_shards *
                            (MOMENTS_BYTES + (weight_bytes < MASTER_BYTES ? MASTER_BYTES : 0));
}

/* Beside its shards, FSDP holds a few layers whole, or in a pipeline all of the stage's. */
static void add_weights(const struct step_work *work, const struct layer_counts *counts,
                        struct training_footprint *sum) {
    double gathered = 0, unreduced = 0;
    for (uint32_t type = 0; type < work->job->model->type_count; type++) {
        double count = counts->of_type[type], parameters = 0, trained = 0;
        for (uint32_t set = 0; set < WEIGHT_SETS && count > 0; set++) {
            struct weight_shard weights = work_weights(work, type, set);
            add_weight_set(work, weights, count, sum);
            parameters += weights.shards > 1 ? weights.parameters : 0;
            trained += weights.shards > 1 ? weights.trained : 0;
        }
        bool reshards = work_reshards(work);
        gathered =
            reshards ? fmax(gathered, GATHERED_LAYERS * parameters) : gathered + count * parameters;
        unreduced = reshards ? fmax(unreduced, trained) : unreduced + count * trained;
        sum->weights_bytes += count * work->layers[type].table_bytes;
        sum->optimizer_bytes += count * work->layers[type].table_state_bytes;
    }
    sum->weights_bytes += gathered * job_value_bytes(work->job);
    sum->gradients_bytes += unreduced * job_gradient_bytes(work->job);
}

/* For all the passes in flight. */
static double saved_bytes(const struct step_work *work, uint32_t stage) {
    const struct layer_counts *counts = &work->partition->stages[stage].all;
    const struct model *model = work->job->model;
    struct pipeline_shape pipeline = work_pipeline(work);
    double bytes = 0;
    for (uint32_t type = 0; type < model->type_count; type++)
        bytes += counts->of_type[type] * work->layers[type].saved_bytes;
    bytes *= (double)work_schedule(work)->in_flight(&pipeline, stage) / pipeline.chunks_per_stage;
    uint32_t output = model->type_at[model->positions - 1];
    if (work_schedule(work)->keeps_outputs)
        bytes += (pipeline.micro_batches - 1.0) * counts->of_type[output] *
                 work->layers[output].waiting_bytes;
    return bytes;
}

static double working_bytes(const struct step_work *work, const struct layer_counts *counts) {
    double bytes = 0;
    for (uint32_t type = 0; type < work->job->model->type_count; type++)
        if (counts->of_type[type] > 0)
            bytes = fmax(bytes, work->layers[type].working_bytes);
    return bytes;
}

/* What the stage cannot do without. */
static struct training_footprint stage_need(const struct step_work *work, uint32_t stage) {
    const struct layer_counts *counts = &work->partition->stages[stage].all;
    struct training_footprint sum = {.runtime_bytes = ceil(work->job->stack.runtime_bytes)};
    add_weights(work, counts, &sum);
    sum.weights_bytes = ceil(sum.weights_bytes);
    sum.gradients_bytes = ceil(sum.gradients_bytes);
    sum.optimizer_bytes = ceil(sum.optimizer_bytes);
    sum.activations_bytes = ceil(saved_bytes(work, stage) + working_bytes(work, counts));
    sum.total_bytes = sum.weights_bytes + sum.gradients_bytes + sum.optimizer_bytes +
                      sum.activations_bytes + sum.runtime_bytes;
    return sum;
}

struct training_footprint work_footprint(const struct step_work *work) {
    struct training_footprint fullest = {0};
    for (uint32_t stage = 0; stage < work->layout->pp; stage++) {
        if (work->partition->stages[stage].like_previous)
            continue; /* it has no more in flight */
        struct training_footprint own = stage_need(work, stage);
        if (own.total_bytes > fullest.total_bytes)
            fullest = own;
    }
    double capacity_bytes = (double)work->chip->hbm_capacity_bytes,
           need_bytes = fullest.total_bytes;
    double cached_bytes =
        floor(fmin(work->job->stack.fragmentation * (need_bytes - fullest.runtime_bytes),
                   fmax(CACHE_CEILING * capacity_bytes - need_bytes, 0)));
    fullest.runtime_bytes += cached_bytes;
    fullest.total_bytes += cached_bytes;
    fullest.fits = need_bytes <= capacity_bytes;
    fullest.room_bytes = floor(PICKED_SHARE * capacity_bytes - need_bytes);
    fullest.leaves_room = fullest.room_bytes >= 0;
    fullest.state_fills_room =
        need_bytes - fullest.activations_bytes > PICKED_SHARE * capacity_bytes;
    return fullest;
}

/* Whether no stage is over the capacity by more than the inputs that it keeps. */
static bool inputs_cover_excess(const struct step_work *work, double capacity_bytes) {
    for (uint32_t stage = 0; stage < work->layout->pp; stage++)
        if (stage_need(work, stage).total_bytes - saved_bytes(work, stage) > capacity_bytes)
            return false;
    return true;
}

struct training_footprint work_footprint_offloaded(const struct step_work *work) {
    struct training_footprint fullest = work_footprint(work);
    double capacity_bytes = (double)work->chip->hbm_capacity_bytes;
    double excess_bytes = fullest.total_bytes - capacity_bytes;
    if (fullest.fits || work->layout->recompute != RECOMPUTE_FULL ||
        excess_bytes > work->job->stack.offload_bytes || !inputs_cover_excess(work, capacity_bytes))
        return fullest;
    fullest.offloaded_bytes = excess_bytes;
    fullest.activations_bytes -= excess_bytes;
    fullest.total_bytes = capacity_bytes;
    fullest.fits = true;
    return fullest;
}
