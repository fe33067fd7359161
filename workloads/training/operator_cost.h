/* operator_cost.h - the time of one operator of a layer in training, on a chip and under a stack.
 */
#ifndef PODSIM_WORKLOADS_TRAINING_OPERATOR_COST_H
#define PODSIM_WORKLOADS_TRAINING_OPERATOR_COST_H

#include "workloads/training/mesh.h"

struct layer_pricing {
    const struct training_job *job;
    const struct chip *chip;
    const struct layout *layout;
    const struct layer_graph *graph;
    uint64_t tokens; /* of a micro-batch, on one chip of the context group */
    double adapter_parameters;
};

struct operator_cost {
    const struct graph_op *op;
    double compute_s[DIRECTIONS], weight_gradient_s; /* which is part of the backward time */
    uint32_t kernels;                                /* going forward */
    double host_s[DIRECTIONS];                       /* to launch them */
};

/* Also adds the operator's LoRA adapters to `pricing`. */
struct operator_cost price_operator(struct layer_pricing *pricing, const struct graph_op *op);

/* Those of one micro-batch, on this chip. */
double priced_rows(const struct layer_pricing *pricing, enum row_kind rows);

/* The time for which a transfer takes the chip's memory from whatever runs beside it. It follows
 * from the bytes alone, so that no link's speed changes it. */
double interference_s(const struct training_job *job, const struct chip *chip,
                      const struct layout *layout, struct group_transfer transfer);

/* The time of vector work that reads and writes this many values. */
double vector_s(const struct training_job *job, const struct chip *chip, double values);

#endif
