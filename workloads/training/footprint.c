#include "workloads/training/footprint.h"

#include "workloads/training/work.h"

#include <math.h>

/* A weight, its gradient, and Adam's two moments in fp32 with, unless the weight is in fp32
 * already, a copy that is (arXiv:1910.02054). */
#define TRAINED_PARAMETER_BYTES 16.0

/* FSDP holds the layer that runs and the one that it prefetches. */
#define GATHERED_LAYERS 2.0

static void add_weights(const struct step_work *work, const struct layer_counts *counts,
                        struct training_footprint *sum) {
    double value_bytes = job_value_bytes(work->job), most_gathered = 0, most_unreduced = 0;
    for (uint32_t type = 0; type < work->job->model->type_count; type++) {
        if (counts->of_type[type] == 0)
            continue;
        double gathered = 0, unreduced = 0;
        for (uint32_t set = 0; set < WEIGHT_SETS; set++) {
            struct weight_shard weights = work_weights(work, type, set);
            bool resharded = work_reshards(work) && weights.shards > 1;
            double held = (double)counts->of_type[type] / (resharded ? weights.shards : 1);
            sum->weights_bytes += held * weights.parameters * value_bytes;
            sum->gradients_bytes += held * weights.trained * value_bytes;
            gathered += resharded ? weights.parameters : 0;
            unreduced += resharded ? weights.trained : 0;
        }
        most_gathered = fmax(most_gathered, gathered);
        most_unreduced = fmax(most_unreduced, unreduced);
        sum->weights_bytes += work->layers[type].table_bytes;
        sum->optimizer_bytes += work->layers[type].table_state_bytes;
    }
    sum->weights_bytes += GATHERED_LAYERS * most_gathered * value_bytes;
    sum->gradients_bytes += most_unreduced * value_bytes;
}

/* For all the passes in flight. */
static double saved_bytes(const struct step_work *work, uint32_t stage) {
    const struct layer_counts *counts = &work->partition->stages[stage].all;
    struct pipeline_shape pipeline = work_pipeline(work);
    double bytes = 0;
    for (uint32_t type = 0; type < work->job->model->type_count; type++)
        bytes += counts->of_type[type] * work->layers[type].saved_bytes;
    return (double)work_schedule(work)->in_flight(&pipeline, stage) *
           (bytes / pipeline.chunks_per_stage);
}

static double working_bytes(const struct step_work *work, const struct layer_counts *counts) {
    double bytes = 0;
    for (uint32_t type = 0; type < work->job->model->type_count; type++)
        if (counts->of_type[type] > 0)
            bytes = fmax(bytes, work->layers[type].working_bytes);
    return bytes;
}

static struct training_footprint stage_footprint(const struct step_work *work, uint32_t stage) {
    const struct layer_counts *counts = &work->partition->stages[stage].all;
    double state_bytes = TRAINED_PARAMETER_BYTES - 2 * job_value_bytes(work->job);
    struct training_footprint sum = {.optimizer_bytes =
                                         state_bytes * work_optimized_parameters(work, stage)};
    add_weights(work, counts, &sum);
    sum.weights_bytes = ceil(sum.weights_bytes);
    sum.gradients_bytes = ceil(sum.gradients_bytes);
    sum.optimizer_bytes = ceil(sum.optimizer_bytes);
    sum.activations_bytes = ceil(saved_bytes(work, stage) + working_bytes(work, counts));
    sum.total_bytes =
        sum.weights_bytes + sum.gradients_bytes + sum.optimizer_bytes + sum.activations_bytes;
    return sum;
}

struct training_footprint work_footprint(const struct step_work *work, const struct chip *chip) {
    struct training_footprint fullest = {0};
    for (uint32_t stage = 0; stage < work->layout->pp; stage++) {
        if (work->partition->stages[stage].like_previous)
            continue; /* it has no more in flight */
        struct training_footprint own = stage_footprint(work, stage);
        if (own.total_bytes > fullest.total_bytes)
            fullest = own;
    }
    fullest.fits = fullest.total_bytes <= (double)chip->hbm_capacity_bytes;
    return fullest;
}

/* Whether no stage is over the capacity by more than the inputs that it keeps. */
static bool inputs_cover_excess(const struct step_work *work, double capacity_bytes) {
    for (uint32_t stage = 0; stage < work->layout->pp; stage++)
        if (stage_footprint(work, stage).total_bytes - saved_bytes(work, stage) > capacity_bytes)
            return false;
    return true;
}

struct training_footprint work_footprint_offloaded(const struct step_work *work,
                                                   const struct chip *chip) {
    struct training_footprint fullest = work_footprint(work, chip);
    double capacity_bytes = (double)chip->hbm_capacity_bytes;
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
