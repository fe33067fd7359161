#include "workloads/training/job.h"

#include "workloads/models/recommender.h"
#include "workloads/models/transformer.h"

/* A multiply comes once forward, and once each for the gradients of its inputs and weights. */
enum {
    TRAINED_MULTIPLIES = 3,
    FROZEN_MULTIPLIES = 2
};

double adapter_parameters(const struct training_job *job, uint32_t kind, uint32_t tp) {
    struct projection projections[MAX_PROJECTIONS];
    uint32_t count = layer_projections(&job->model->transformer, kind, tp, projections);
    double parameters = 0;
    for (uint32_t i = 0; i < count; i++)
        if (projections[i].block != BLOCK_EXPERTS)
            parameters +=
                (double)job->lora_rank * (double)(projections[i].inputs + projections[i].outputs);
    return parameters;
}

static double flops_per_token(const struct training_job *job) {
    const struct transformer *model = &job->model->transformer;
    double forward = forward_flops_per_token(model, job->seq_len);
    if (job->lora_rank == 0)
        return TRAINED_MULTIPLIES * forward;
    double frozen = forward_flops_per_token(model, 1), adapters = 0;
    for (uint32_t layer = 0; layer < model->layers; layer++)
        adapters += 2 * adapter_parameters(job, model->layer_kinds[layer], 1);
    return FROZEN_MULTIPLIES * frozen + TRAINED_MULTIPLIES * (forward - frozen + adapters);
}

static double dense_multiply_adds(const struct dense_layer *layers, uint32_t count) {
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += (double)layers[i].inputs * layers[i].outputs;
    return sum;
}

static double flops_per_sample(const struct training_job *job) {
    const struct recommender *model = &job->model->recommender;
    struct matmul pairs = interaction_matmul(model, 1, job->dtype);
    double multiply_adds = dense_multiply_adds(model->bottom, model->bottom_count) +
                           dense_multiply_adds(model->top, model->top_count) +
                           (double)pairs.m * (double)pairs.k * (double)pairs.n;
    return TRAINED_MULTIPLIES * 2 * multiply_adds;
}

double training_flops(const struct training_job *job) {
    double each =
        job->model->kind == MODEL_RECOMMENDER ? flops_per_sample(job) : flops_per_token(job);
    return each * job->batch * job->seq_len;
}
