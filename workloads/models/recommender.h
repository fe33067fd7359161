/* recommender.h - what a recommendation model holds and computes, for training and serving. */
#ifndef PODSIM_WORKLOADS_MODELS_RECOMMENDER_H
#define PODSIM_WORKLOADS_MODELS_RECOMMENDER_H

#include "hardware/kernels/embedding.h"
#include "hardware/kernels/matmul.h"
#include "workloads/models/model.h"

uint64_t table_count(const struct recommender *model);
uint64_t table_parameters(const struct recommender *model);
uint64_t dense_parameters(const struct dense_layer *layers, uint32_t count); /* with biases */
uint64_t all_dense_parameters(const struct recommender *model);              /* bottom and top */

/* For one sample, over all tables: the rows fetched, their values, and those left by pooling. */
double rows_per_sample(const struct recommender *model);
double fetched_values_per_sample(const struct recommender *model);
double pooled_values_per_sample(const struct recommender *model);

/* All the lookups of `samples`. A chip that holds one of n equal shards does those of 1/n. */
struct lookup recommender_lookup(const struct recommender *model, double samples, enum dtype dtype);

static inline struct matmul dense_matmul(struct dense_layer layer, uint64_t samples,
                                         enum dtype dtype) {
    return (struct matmul){1, samples, layer.inputs, layer.outputs, dtype};
}

/* The pairwise dot products of each sample's vectors. */
struct matmul interaction_matmul(const struct recommender *model, uint64_t samples,
                                 enum dtype dtype);

#endif
