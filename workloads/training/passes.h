/* passes.h - the operator graph of a layer as its forward and backward pass, for one micro-batch.
 *
 * A pass is a row of *pieces*: compute, a transfer, or one beside the other. The step's program,
 * its estimate, its bounds and its memory all read these. */
#ifndef PODSIM_WORKLOADS_TRAINING_PASSES_H
#define PODSIM_WORKLOADS_TRAINING_PASSES_H

#include "workloads/training/operator_cost.h"

/* The compute and the transfer start together, and what follows waits for both. */
struct pass_piece {
    double compute_s;
    double weight_gradient_s; /* the part of that which a split backward pass puts off */
    struct group_transfer transfer;
    double dispatch_loss_s; /* the interference of a transfer of GROUP_EXPERT, where it is hidden */
    uint32_t repeats;
};

/* Whether it sends tokens to experts or back. Such a piece has no compute, and comes once. */
static inline bool piece_dispatches(const struct pass_piece *piece) {
    return piece->transfer.group == GROUP_EXPERT && piece->transfer.bytes > 0;
}

struct layer_pass {
    struct pass_piece *pieces;
    uint32_t count;
    double compute_s, weight_gradient_s, transfers; /* over all pieces */
    double host_s;                                  /* to launch its kernels */
};

struct layer_work {
    struct layer_pass passes[DIRECTIONS];
    double parameters[WEIGHT_SETS], trained[WEIGHT_SETS]; /* before FSDP shards them */
    double tied_parameters; /* more, on another stage than the input's */
    double saved_bytes;     /* from the forward to the backward pass */
    double working_bytes;   /* more, while it runs */
    double waiting_bytes;   /* of the output, if its backward pass does not follow at once */
    double table_bytes, table_state_bytes; /* embeddings that are updated in place */
};

/* They depend on tp, cp, ep, etp and sequence parallelism. */
const struct layer_graph *training_graphs(struct arena *arena, const struct training_job *job,
                                          const struct layout *layout);

/* One for each type of layer. They also depend on the micro-batch and recomputation, and for a
 * recommender on dp. Where only some of a stage's layers are recomputed, each is priced as the
 * mean: that `recomputed_share` of it is. */
const struct layer_work *layers_work(struct arena *arena, const struct layer_graph *graphs,
                                     const struct training_job *job, const struct chip *chip,
                                     const struct layout *layout, double recomputed_share);

#endif
