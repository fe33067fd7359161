/* weights.h - what a chip holds of the weights, and how they and their gradients move. */
#ifndef PODSIM_WORKLOADS_TRAINING_WEIGHTS_H
#define PODSIM_WORKLOADS_TRAINING_WEIGHTS_H

#include "workloads/training/work.h"

/* What one chip holds of a kind of module before FSDP shards it. The last stage of a pipeline
 * has a copy of a tied embedding table. */
struct weights {
    double parameters, trained;
    uint32_t shards, optimizer_shards;
};

struct weights work_weights(const struct step_work *work, uint32_t kind, enum weight_set set);

/* The trained parameters whose optimiser state is on one chip of the stage. */
double work_optimized_parameters(const struct step_work *work, uint32_t stage);
double work_optimizer_s(const struct step_work *work, const struct chip *chip, uint32_t stage);

enum weight_move {
    MOVE_PUBLISH, /* replicas gather what a sharded optimiser has updated */
    MOVE_GATHER,  /* FSDP gathers the weights */
    MOVE_SCATTER, /* and reduces their gradients */
    MOVE_SYNC,    /* replicas reduce their gradients */
    WEIGHT_MOVES,
};

struct exchange work_weight_exchange(const struct step_work *work, uint32_t kind,
                                     enum weight_set set, enum weight_move move);

/* All of a stage's MOVE_SYNC as one exchange, for software that does not overlap them. */
struct exchange work_stage_sync(const struct step_work *work, uint32_t stage, enum weight_set set);

/* The gradient of a tied embedding table, which the first and last stages swap. */
struct exchange work_tied_send(const struct step_work *work);

#endif
