#include "workloads/models/recommender.h"

uint64_t table_count(const struct recommender *model) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < model->table_groups; i++)
        count += model->tables[i].count;
    return count;
}

uint64_t table_parameters(const struct recommender *model) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < model->table_groups; i++)
        count += model->tables[i].count * model->tables[i].rows * model->tables[i].dim;
    return count;
}

uint64_t dense_parameters(const struct dense_layer *layers, uint32_t count) {
    uint64_t parameters = 0;
    for (uint32_t i = 0; i < count; i++)
        parameters += ((uint64_t)layers[i].inputs + 1) * layers[i].outputs;
    return parameters;
}

uint64_t all_dense_parameters(const struct recommender *model) {
    return dense_parameters(model->bottom, model->bottom_count) +
           dense_parameters(model->top, model->top_count);
}

double rows_per_sample(const struct recommender *model) {
    double rows = 0;
    for (uint32_t i = 0; i < model->table_groups; i++)
        rows += model->tables[i].count * model->tables[i].lookups;
    return rows;
}

double fetched_values_per_sample(const struct recommender *model) {
    double values = 0;
    for (uint32_t i = 0; i < model->table_groups; i++)
        values += model->tables[i].count * model->tables[i].lookups * model->tables[i].dim;
    return values;
}

double pooled_values_per_sample(const struct recommender *model) {
    double values = 0;
    for (uint32_t i = 0; i < model->table_groups; i++)
        values += (double)model->tables[i].count * model->tables[i].dim;
    return values;
}

struct lookup recommender_lookup(const struct recommender *model, double samples,
                                 enum dtype dtype) {
    double rows = rows_per_sample(model);
    return (struct lookup){
        .rows = samples * rows,
        .row_bytes = fetched_values_per_sample(model) / rows * dtype_bytes(dtype),
        .pooled_bytes =
            samples * pooled_values_per_sample(model) * dtype_bytes(dtype_of_activations(dtype)),
    };
}

struct matmul interaction_matmul(const struct recommender *model, uint64_t samples,
                                 enum dtype dtype) {
    uint64_t tables = table_count(model), vectors = tables + (model->bottom_count > 0);
    uint64_t dim = (uint64_t)(pooled_values_per_sample(model) / (double)tables);
    /* As one tall multiply: libraries pack many samples into one tile or array. */
    return (struct matmul){1, samples * vectors, dim, vectors, dtype_of_activations(dtype)};
}
