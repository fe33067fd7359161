/* module.h - one chip's share of a part of the model, for one micro-batch.
 *
 * A module is written as its forward *operations*, each with the cost of its gradient. The two
 * *passes* follow from those: rows of compute, transfers, and compute beside a transfer. The step's
 * program, its estimate and its memory all read the same modules. */
#ifndef PODSIM_WORKLOADS_TRAINING_MODULES_MODULE_H
#define PODSIM_WORKLOADS_TRAINING_MODULES_MODULE_H

#include "hardware/kernels/matmul.h"
#include "workloads/training/mesh.h"

enum direction {
    FORWARD,
    BACKWARD,
    DIRECTIONS
};

struct operation {
    double compute_s[DIRECTIONS];
    struct exchange exchange[DIRECTIONS];
    bool exchange_first; /* going forward; the backward pass mirrors it */
    double beside;       /* the share of the compute that runs beside the exchange */
    uint32_t rounds;     /* of the exchange, each beside an equal part; 0 is 1 */
    uint32_t kernels;    /* going forward */
    double kept_bytes;   /* for the backward pass */
    bool selective;      /* selective recomputation redoes it and keeps nothing */
};

/* The compute and the exchange start together, and what follows waits for both. */
struct piece {
    double compute_s;
    struct exchange exchange;
    uint32_t repeats;
};

enum {
    MAX_OPERATIONS = 20,
    MAX_PIECES = 4 * MAX_OPERATIONS, /* two for each, and as many to recompute them */
};

struct pass {
    struct piece pieces[MAX_PIECES];
    uint32_t count;
    double compute_s, exchanges; /* over all pieces */
    struct exchange dispatch;    /* that of its pieces in GROUP_EXPERT, which are all alike */
    uint32_t dispatches;
    double host_s; /* to launch its kernels */
};

/* Experts are shared out over other groups than the weights that every token meets. */
enum weight_set {
    COMMON_WEIGHTS,
    EXPERT_WEIGHTS,
    WEIGHT_SETS
};

struct module {
    struct pass passes[DIRECTIONS];
    double parameters[WEIGHT_SETS], trained[WEIGHT_SETS]; /* before FSDP shards them */
    double kept_bytes;                     /* from the forward to the backward pass */
    double working_bytes;                  /* more, while it runs */
    double table_bytes, table_state_bytes; /* embeddings that are updated in place */
};

/* A module while it is written. */
struct draft {
    const struct training_job *job;
    const struct chip *chip;
    struct operation operations[MAX_OPERATIONS];
    uint32_t count;
};

/* The size of an activation, and of a weight or gradient as it is held and sent. */
double job_value_bytes(const struct training_job *job);

/* The time of vector work that reads and writes this many values. */
double vector_s(const struct training_job *job, const struct chip *chip, double values);

/* Append an empty operation. */
struct operation *draft_next(struct draft *draft);

/* Add to an operation: vector work, by the values that each pass moves; or a multiply. */
void draft_vector(const struct draft *draft, struct operation *operation, double forward_values,
                  double backward_values);
void draft_matmul(const struct draft *draft, struct operation *operation, struct matmul matmul,
                  bool trained);

/* Fill the passes and the activation sizes. Full recomputation keeps only `input_bytes`. */
void draft_finish(const struct draft *draft, enum recompute recompute, double input_bytes,
                  struct module *module);

#endif
