/* recommender.c - a DLRM (arXiv:1906.00091) as two modules.
 *
 * The tables are sharded evenly over all chips, and the dense layers are replicated. The input
 * module looks up the rows that every chip's samples need and returns the pooled vectors by an
 * all-to-all, beside the bottom layers. The output module is the interaction and the top layers. */
#include "workloads/training/modules/modules.h"

#include "workloads/models/recommender.h"

#include <math.h>

/* Tables are held in fp32, with one fp32 of row-wise Adagrad for each row. */
#define TABLE_DTYPE DTYPE_FP32

static struct operation dense_layers(const struct draft *draft, const struct dense_layer *layers,
                                     uint32_t count, uint32_t samples) {
    struct operation operation = {0};
    for (uint32_t i = 0; i < count; i++) {
        draft_matmul(draft, &operation, dense_matmul(layers[i], samples, draft->job->dtype), true);
        operation.kept_bytes += (double)samples * layers[i].inputs * job_value_bytes(draft->job);
    }
    return operation;
}

static void hold_tables(const struct recommender *model, uint32_t chips, struct module *module) {
    double rows = 0;
    for (uint32_t i = 0; i < model->table_groups; i++)
        rows += (double)model->tables[i].count * (double)model->tables[i].rows;
    module->table_bytes = (double)table_parameters(model) * dtype_bytes(TABLE_DTYPE) / chips;
    module->table_state_bytes = rows * dtype_bytes(TABLE_DTYPE) / chips;
}

static void write_input(struct draft draft, const struct layout *layout, struct module *module) {
    const struct recommender *model = &draft.job->model->recommender;
    struct lookup lookup = recommender_lookup(model, layout->micro_batch, TABLE_DTYPE);
    double pooled_bytes =
        layout->micro_batch * pooled_values_per_sample(model) * job_value_bytes(draft.job);
    struct operation tables = {
        .compute_s = {embedding_lookup(draft.chip, lookup).time_s,
                      embedding_update(draft.chip, lookup).time_s},
        .kernels = 1,
        .kept_bytes = pooled_bytes,
    };
    struct operation bottom =
        dense_layers(&draft, model->bottom, model->bottom_count, layout->micro_batch);
    bottom.beside = 1;
    for (uint32_t direction = 0; direction < DIRECTIONS; direction++) {
        bottom.exchange[direction] =
            exchange_in(layout, GROUP_TABLES, COLLECTIVE_ALL_TO_ALL, pooled_bytes);
        /* SparseCores leave the matrix units free, which meanwhile work on the bottom layers. */
        if (draft.chip->sparse_cores > 0)
            bottom.compute_s[direction] =
                fmax(bottom.compute_s[direction] - tables.compute_s[direction], 0);
    }
    *draft_next(&draft) = tables;
    *draft_next(&draft) = bottom;
    draft_finish(&draft, RECOMPUTE_NONE, 0, module);
    module->parameters[COMMON_WEIGHTS] =
        (double)dense_parameters(model->bottom, model->bottom_count);
    module->trained[COMMON_WEIGHTS] = module->parameters[COMMON_WEIGHTS];
    hold_tables(model, layout->dp, module);
}

static void write_output(struct draft draft, const struct layout *layout, struct module *module) {
    const struct recommender *model = &draft.job->model->recommender;
    struct matmul pairs = interaction_matmul(model, layout->micro_batch, draft.job->dtype);
    struct operation *interaction = draft_next(&draft);
    draft_matmul(&draft, interaction, pairs, false);
    interaction->compute_s[BACKWARD] *= 2; /* both of its operands need gradients */

    struct operation top = dense_layers(&draft, model->top, model->top_count, layout->micro_batch);
    *draft_next(&draft) = top;
    draft_finish(&draft, RECOMPUTE_NONE, 0, module);
    module->parameters[COMMON_WEIGHTS] = (double)dense_parameters(model->top, model->top_count);
    module->trained[COMMON_WEIGHTS] = module->parameters[COMMON_WEIGHTS];
}

void recommender_modules(const struct training_job *job, const struct chip *chip,
                         const struct layout *layout, struct modules *modules) {
    struct draft blank = {.job = job, .chip = chip};
    write_input(blank, layout, &modules->of_kind[MODULE_INPUT]);
    write_output(blank, layout, &modules->of_kind[MODULE_OUTPUT]);
}
