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
    bool overlaps_experts;     /* dispatch and combine run beside another micro-batch's compute */
    bool overlaps_context;     /* keys and values go round their ring beside attention */
    bool quantizes_dispatch;   /* see graph.h */
    bool shards_over_cp;       /* FSDP shards weights over the context group too */
    bool fp32_gradients, fp32_reduction; /* as they are held; as they are sent */
    bool keeps_attention; /* selective recomputation does not redo a fused attention kernel */
    bool
        drops_expert_results; /* the router's weights are applied before the experts' last matmul */
    bool balances_stages;     /* see partition.h */
    bool reduces_before_sharding; /* a sharded optimiser still all-reduces the gradients, in fp32 */
    bool stores_quantized;        /* see job_matmul_bytes() */

    double bucket_parameters; /* for each replica: see work_bucket_parameters() */
    double offload_bytes;     /* of layers' inputs that a chip can keep in its host's memory */
    double runtime_bytes; /* of the driver, the collective library and the kernels' workspaces */
    double fragmentation; /* what the allocator keeps in hand where it can, over what is in use */
    double logit_bytes;   /* that the loss holds for each logit, at its peak */
    double logit_tile_bytes;  /* the loss runs in tiles that hold no more; 0 if it runs whole */
    double selective_matmuls; /* the share of projections that selective recomputation redoes */

    double matmul_speed, attention_speed; /* against the chip's own rates */
    double expert_speed;                  /* a further factor on the matmuls of experts */
    double vector_traffic;  /* HBM bytes of vector work, against one kernel for each operation */
    double routing_traffic; /* a further factor on that, for sorting tokens by expert */
    double cast_traffic;    /* and on casting a matmul's operands to 8 bits or fewer */
    double image_traffic;   /* further passes over a layer's input, in a model of images or video */
    double bias_traffic;    /* values moved for each that an expert adds a bias to, under
                               routing_traffic */
    double image_attention_speed;       /* in a model of images or video; 0 is attention_speed */
    double attention_limit_flops_per_s; /* of kernels written for an older chip; 0 is none */
    double routing_launch_s; /* the host's time for a pass through experts, beside its kernels' */
    double graph_node_chips; /* in NVLink domains of so many, a step is one graph; 0 is never */
    double launch_s;         /* the host's time to start one kernel */
    double interference;     /* see interference_s() in passes.h */

    /* The share of compute time spent waiting for the slowest replica, for each doubling of the
     * replicas that a network joins. */
    double noise;
};

const char **stack_preset_names(struct arena *arena, size_t *count);

/* A preset's name or a YAML file, either with a date (stack_file.h); NULL is the best current stack
 * for the chip. The name lives in `arena`. */
bool stack_load(struct arena *arena, const char *name, const struct chip *chip, struct stack *stack,
                struct error *err);

#endif
