/* passes.h - the operator graph of a layer as its forward and backward pass, for one micro-batch.
 *
 * A pass is a row of *pieces*: compute, a transfer, or one beside the other. The step's program,
 * its estimate, its bounds and its memory all read these. */
#ifndef PODSIM_WORKLOADS_TRAINING_PASSES_H
#define PODSIM_WORKLOADS_TRAINING_PASSES_H

#include "workloads/training/mesh.h"

/* The compute and the transfer start together, and what follows waits for both. */
struct pass_piece {
    double compute_s;
    double weight_gradient_s; /* the part of that which a split backward pass puts off */
    struct group_transfer transfer;
    uint32_t repeats;
};

struct layer_pass {
    struct pass_piece *pieces;
    uint32_t count;
    double compute_s, weight_gradient_s, transfers; /* over all pieces */
    struct group_transfer dispatch; /* that of its pieces in GROUP_EXPERT, which are all alike */
    uint32_t dispatches;
    double host_s; /* to launch its kernels */
};

struct layer_work {
    struct layer_pass passes[DIRECTIONS];
    double parameters[WEIGHT_SETS], trained[WEIGHT_SETS]; /* before FSDP shards them */
    double tied_parameters;                /* more, on another stage than the input's */
    double saved_bytes;                    /* from the forward to the backward pass */
    double working_bytes;                  /* more, while it runs */
    double table_bytes, table_state_bytes; /* embeddings that are updated in place */
};

/* They depend on tp, cp, ep and sequence parallelism. */
const struct layer_graph *training_graphs(struct arena *arena, const struct training_job *job,
                                          const struct layout *layout);

/* One for each type of layer. They also depend on the micro-batch and recomputation, and for a
 * recommender on dp. */
const struct layer_work *layers_work(struct arena *arena, const struct layer_graph *graphs,
                                     const struct training_job *job, const struct chip *chip,
                                     const struct layout *layout);

/* The time of vector work that reads and writes this many values. */
double vector_s(const struct training_job *job, const struct chip *chip, double values);

#endif
