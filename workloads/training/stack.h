/* stack.h - training software: what it overlaps and shards, and how near it gets to the chip.
 *
 * Stacks are data. The presets in stacks/ are in the format that users write. */
#ifndef PODSIM_WORKLOADS_TRAINING_STACK_H
#define PODSIM_WORKLOADS_TRAINING_STACK_H

#include "base/memory.h"
#include "hardware/chip.h"

struct stack {
    const char *name;

    bool sequence_parallel;    /* unless the user says otherwise */
    bool shards_optimizer;     /* over the data-parallel replicas */
    bool overlaps_tensor;      /* tensor-parallel traffic runs beside the matmul next to it */
    bool overlaps_gradients;   /* replicas reduce a layer's gradients as soon as they are ready */
    bool overlaps_pipeline;    /* a stage computes on while it sends */
    bool prunes_recomputation; /* a layer's last matmul is not redone: no gradient needs it */
    bool relays_tokens;        /* to experts on other nodes; see mesh_relay() */

    double offload_bytes; /* of layers' inputs that a chip can keep in its host's memory */

    double matmul_speed, attention_speed; /* against the chip's own rates */
    double expert_speed;                  /* a further factor on the matmuls of experts */
    double vector_traffic;  /* HBM bytes of vector work, against one kernel for each operation */
    double routing_traffic; /* a further factor on that, for sorting tokens by expert */
    double launch_s;        /* the host's time to start one kernel */
    double interference;    /* the compute time lost in each second of overlapped transfer */

    /* The share of compute time spent waiting for the slowest replica, for each doubling of the
     * replicas that a network joins. */
    double noise;
};

/* What `compute_s` of work loses to a transfer of `transfer_s` that runs beside it. */
static inline double interference_s(const struct stack *stack, double compute_s,
                                    double transfer_s) {
    return stack->interference * (transfer_s < compute_s ? transfer_s : compute_s);
}

const char **stack_preset_names(struct arena *arena, size_t *count);

/* A preset's name or a YAML file; NULL is the best current stack for the chip. The name lives in
 * `arena`. */
bool stack_load(struct arena *arena, const char *name, const struct chip *chip, struct stack *stack,
                struct error *err);

#endif
