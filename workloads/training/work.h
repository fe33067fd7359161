/* work.h - a step's modules under a layout: what each stage computes and hands on. */
#ifndef PODSIM_WORKLOADS_TRAINING_WORK_H
#define PODSIM_WORKLOADS_TRAINING_WORK_H

#include "workloads/training/cut.h"

/* The caller frees them. */
struct modules *modules_new(const struct training_job *job, const struct chip *chip,
                            const struct layout *layout);

struct step_work {
    const struct training_job *job;
    const struct layout *layout;
    struct modules *modules;
    struct cut *cut;
};

/* With modules and a cut of its own. The job and the layout must outlive it. */
struct step_work work_begin(const struct training_job *job, const struct chip *chip,
                            const struct layout *layout);
void work_end(struct step_work *work);

/* Of all the passes of a stage in one step. */
double work_compute_s(const struct step_work *work, uint32_t stage);

/* The passes and transfers of all stages, which the step's program grows with, have a limit. */
enum {
    MAX_STEP_TRANSFERS = 8 * 1000 * 1000
};
double work_transfer_count(const struct step_work *work);
bool work_check_size(const struct step_work *work, struct error *err);

/* Whether FSDP moves weights and gradients for every micro-batch, rather than once a step. */
static inline bool work_reshards(const struct step_work *work) {
    return work->layout->pp == 1 && work->layout->fsdp > 1;
}

/* Whether there is another micro-batch, beside whose compute tokens can be relayed. */
static inline bool work_hides_relays(const struct step_work *work) {
    return layout_micro_batches(work->layout, work->job) > 1;
}

/* What a chip sends between chunks: its tp share, which without sequence parallelism the
 * receivers then gather. */
struct exchange work_boundary_send(const struct step_work *work);
struct exchange work_boundary_gather(const struct step_work *work);

#endif
