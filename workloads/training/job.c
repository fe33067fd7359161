#include "workloads/training/job.h"

/* A matmul comes once forward, and once each for the gradients of its inputs and weights. */
enum {
    TRAINED_MATMULS = 3,
    FROZEN_MATMULS = 2
};

/* For one row of the operator. */
static double multiply_adds(const struct training_job *job, const struct kernel_call *call) {
    if (call->kind == KERNEL_ATTENTION) {
        struct attention attention = call->prefill;
        attention.queries = attention.keys = job->seq_len;
        return TRAINED_MATMULS * attention_pairs(&attention) / job->seq_len * attention.heads *
               (attention.key_dim + attention.value_dim);
    }
    if (call->kind != KERNEL_MATMUL)
        return 0;
    const struct linear *linear = &call->linear;
    double inputs = (double)linear->inputs, outputs = (double)linear->outputs;
    double adapters = linear->adaptable ? job->lora_rank * (inputs + outputs) : 0;
    double matmuls = job->lora_rank > 0 && !linear->weightless ? FROZEN_MATMULS : TRAINED_MATMULS;
    return linear->row_copies * (matmuls * inputs * outputs + TRAINED_MATMULS * adapters);
}

double training_flops(const struct training_job *job) {
    const struct model *model = job->model;
    struct arena arena = {0};
    struct layer_counts counts = {0};
    model_count_layers(model, 0, model->positions, &counts);
    const struct layer_graph *graphs = model_graphs(&arena, model, unsharded_graph(true));
    double sum = 0;
    for (uint32_t type = 0; type < model->type_count; type++)
        for (const struct graph_op *op = graphs[type].ops; op; op = op->next)
            for (const struct kernel_call *call = op->kernels; call; call = call->next)
                sum += counts.of_type[type] * graph_rows(&graphs[type], op->rows, 1) *
                       multiply_adds(job, call);
    arena_free(&arena);
    return 2 * sum * job->batch * job->seq_len;
}
