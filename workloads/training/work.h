/* work.h - a step's layers under a layout: what each stage computes, holds and hands on. */
#ifndef PODSIM_WORKLOADS_TRAINING_WORK_H
#define PODSIM_WORKLOADS_TRAINING_WORK_H

#include "workloads/training/partition.h"
#include "workloads/training/passes.h"

struct step_work {
    const struct training_job *job;
    const struct chip *chip;
    const struct layout *layout;
    const struct layer_work *layers; /* by type */
    const struct layer_partition *partition;
    double offloaded_bytes; /* see footprint.h; work_new() leaves it 0 */
    uint32_t shards[WEIGHT_SETS], replicas[WEIGHT_SETS]; /* the sizes of those groups */
};

/* For a search, which changes the layout in place. */
void work_size_groups(struct step_work *work);

/* It lives in `arena`. The job and the layout must outlive it. */
struct step_work work_new(struct arena *arena, const struct training_job *job,
                          const struct chip *chip, const struct layout *layout);

const struct layer_partition *layout_partition(struct arena *arena, const struct training_job *job,
                                               const struct layout *layout);

/* For layers_work(). */
double layout_recomputed_share(const struct layout *layout,
                               const struct layer_partition *partition);

static inline struct pipeline_shape work_pipeline(const struct step_work *work) {
    uint32_t copies = work->partition->mirrored ? 2 : 1;
    return (struct pipeline_shape){work->layout->pp, work->layout->vpp * copies,
                                   layout_micro_batches(work->layout, work->job) / copies};
}

static inline const struct pipeline_schedule *work_schedule(const struct step_work *work) {
    return &pipeline_schedules[work->layout->schedule];
}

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
    return work->layout->pp == 1 && work->shards[COMMON_WEIGHTS] > 1;
}

/* Whether a paired pass (pipeline.h) hides its dispatches. Two micro-batches then take turns, one
 * computing while the other's tokens travel. That is written as each dispatch running beside the
 * compute that follows it, as far as the next. */
static inline bool work_hides_dispatches(const struct step_work *work) {
    return work->job->stack.overlaps_experts || work->layout->schedule == SCHEDULE_DUALPIPE;
}

/* What a chip sends between chunks: its tp share, which without sequence parallelism the
 * receivers then gather. */
struct group_transfer work_boundary_send(const struct step_work *work);
struct group_transfer work_boundary_gather(const struct step_work *work);

/* What one chip holds of a type of layer before FSDP shards it. The last stage of a pipeline
 * has a copy of a tied embedding table. */
struct weight_shard {
    double parameters, trained;
    uint32_t shards, optimizer_shards;
};

struct weight_shard work_weights(const struct step_work *work, uint32_t type, enum weight_set set);

double work_optimizer_s(const struct step_work *work, uint32_t stage);

enum weight_move {
    MOVE_PUBLISH, /* replicas gather what a sharded optimiser has updated */
    MOVE_GATHER,  /* FSDP gathers the weights */
    MOVE_SCATTER, /* and reduces their gradients */
    MOVE_SYNC,    /* replicas reduce their gradients */
    WEIGHT_MOVES,
};

/* Whether that move goes with a pass through a layer. The *edges* of a step are the forward pass of
 * its first micro-batch and the backward pass of its last. */
static inline bool work_moves_with(const struct step_work *work, enum weight_move move,
                                   enum direction direction, bool at_edge) {
    switch (move) {
    case MOVE_PUBLISH:
        return direction == FORWARD && at_edge;
    case MOVE_GATHER:
        return (direction == FORWARD && at_edge) || work_reshards(work);
    case MOVE_SCATTER:
        return direction == BACKWARD && (at_edge || work_reshards(work));
    default:
        return direction == BACKWARD && at_edge && work->job->stack.overlaps_gradients;
    }
}

struct group_transfer work_weight_transfer(const struct step_work *work, uint32_t type,
                                           enum weight_set set, enum weight_move move);

/* Replicas reduce and publish the weights of neighbouring layers together, until a *bucket* has
 * this many, so that a ring of many replicas is not bound by latency. No bucket spans two chunks.
 */
double work_bucket_parameters(const struct step_work *work, enum weight_set set);

static inline bool move_is_bucketed(enum weight_move move) {
    return move == MOVE_PUBLISH || move == MOVE_SYNC;
}

/* All of a stage's MOVE_SYNC as one transfer, for software that does not overlap them. */
struct group_transfer work_stage_sync(const struct step_work *work, uint32_t stage,
                                      enum weight_set set);

/* The gradients that a stage swaps with the one opposite, for the weights that both have: a tied
 * embedding table, or in DualPipe all. */
struct group_transfer work_opposite_send(const struct step_work *work, uint32_t stage);

/* The compute that one layer's weight moves take from a pass that they go with. */
double work_move_loss_s(const struct step_work *work, uint32_t type, enum weight_move move);

/* What copying activations to or from the host adds to the pass of one chunk. */
struct offload_cost {
    double pcie_s; /* beside the pass */
    double lost_s; /* of its compute, in reading or writing them */
};

struct offload_cost work_offload_cost(const struct step_work *work, const struct system *system);

#endif
