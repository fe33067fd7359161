#include "workloads/training/work.h"

#include <stdlib.h>

struct modules *modules_new(const struct training_job *job, const struct chip *chip,
                            const struct layout *layout) {
    struct modules *modules = allocate(1, sizeof *modules);
    if (job->model->kind == MODEL_RECOMMENDER)
        recommender_modules(job, chip, layout, modules);
    else
        transformer_modules(job, chip, layout, modules);
    return modules;
}

struct step_work work_begin(const struct training_job *job, const struct chip *chip,
                            const struct layout *layout) {
    return (struct step_work){
        .job = job,
        .layout = layout,
        .modules = modules_new(job, chip, layout),
        .cut = cut_new(job->model, layout->pp, layout->vpp),
    };
}

void work_end(struct step_work *work) {
    free(work->modules);
    free(work->cut);
}

double work_compute_s(const struct step_work *work, uint32_t stage) {
    struct census census = work->cut->stages[stage].modules;
    double compute_s = 0;
    for (uint32_t kind = 0; kind < MODULE_KINDS; kind++)
        for (uint32_t direction = 0; direction < DIRECTIONS; direction++)
            compute_s +=
                census.of_kind[kind] * work->modules->of_kind[kind].passes[direction].compute_s;
    return compute_s * layout_micro_batches(work->layout, work->job);
}

double work_transfer_count(const struct step_work *work) {
    double count = (double)DIRECTIONS * work->cut->chunks;
    for (uint32_t kind = 0; kind < MODULE_KINDS; kind++) {
        const struct pass *passes = work->modules->of_kind[kind].passes;
        double weight_moves = work_reshards(work) ? DIRECTIONS + 1 : 0; /* gathers, a scatter */
        count += work->cut->modules.of_kind[kind] *
                 (passes[FORWARD].exchanges + passes[BACKWARD].exchanges + weight_moves);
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

struct exchange work_boundary_send(const struct step_work *work) {
    return exchange_in(work->layout, GROUP_PIPELINE, COLLECTIVE_SEND_RECV,
                       boundary_bytes(work) / work->layout->tp);
}

struct exchange work_boundary_gather(const struct step_work *work) {
    bool stays_sharded = work->layout->sequence_parallel == SEQUENCE_PARALLEL_ON;
    return exchange_in(work->layout, GROUP_TENSOR, COLLECTIVE_ALL_GATHER,
                       stays_sharded ? 0 : boundary_bytes(work));
}
