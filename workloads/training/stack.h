/* stack.h - training software: what it overlaps and shards, and how near it gets to the chip.
 *
 * Stacks are data. The presets in stacks/ are in the format that users write. */
#ifndef PODSIM_WORKLOADS_TRAINING_STACK_H
#define PODSIM_WORKLOADS_TRAINING_STACK_H

#include "base/memory.h"
#include "hardware/chip.h"

/* docs/training.md says more of each. */
struct stack {
    const char *name;

    /* How it shares the work out. The first two hold unless the user says otherwise. */
    bool sequence_parallel, shards_optimizer;
    bool shards_over_cp;  /* FSDP shards weights over the context group too */
    bool balances_stages; /* see partition.h */

    /* What it sends, and beside what. */
    bool overlaps_tensor;    /* beside the matmul next to it */
    bool overlaps_gradients; /* replicas reduce a layer's as soon as they are ready */
    bool overlaps_pipeline;  /* a stage computes on while it sends */
    bool overlaps_experts;   /* see work_hides_dispatches() */
    bool overlaps_context;   /* keys and values go round their ring beside attention */
    bool relays_tokens;      /* see mesh_relay() */
    bool quantizes_dispatch; /* see graph.h */
    bool fp32_reduction;
    bool reduces_before_sharding; /* a sharded optimiser still all-reduces, in fp32 */
    double bucket_parameters;     /* for each replica: see work_bucket_parameters() */
    double interference;          /* see interference_s() */
    double noise, host_noise_s;   /* see mesh_straggling_s() */

    /* What it recomputes. */
    bool prunes_recomputation; /* a layer's last matmul is not redone: no gradient needs it */
    bool keeps_attention;      /* selective recomputation does not redo fused attention */
    double selective_matmuls;  /* the share of projections that it does redo */

    /* What it holds. */
    bool fp32_gradients;
    bool stores_quantized;     /* see job_matmul_bytes() */
    bool drops_expert_results; /* the router's weights come before the experts' last matmul */
    double offload_bytes;      /* of layers' inputs that a chip can keep in its host's memory */
    double runtime_bytes;      /* of the driver, the collective library and the kernels */
    double fragmentation;      /* the allocator's freed blocks, over what is in use */
    double logit_bytes;        /* that the loss holds for each logit, at its peak */
    double logit_tile_bytes;   /* the loss runs in tiles that hold no more; 0 if it runs whole */

    /* Its kernels, against the chip's own rates. */
    double matmul_speed, attention_speed;
    double expert_speed;                /* a further factor on the matmuls of experts */
    double image_attention_speed;       /* in a model of images or video; 0 is attention_speed */
    double attention_limit_flops_per_s; /* of kernels written for an older chip; 0 is none */
    double vector_traffic;  /* HBM bytes of vector work, against one kernel for each operation */
    double routing_traffic; /* a further factor on that, for sorting tokens by expert */
    double cast_traffic;    /* and for casting a matmul's operands to 8 bits or fewer */
    double bias_traffic;    /* values that routing moves for each that an expert adds a bias to */
    double image_traffic;   /* further passes over a layer's input, in a model of images or video */

    /* Its host. */
    double launch_s;         /* to start one kernel */
    double routing_launch_s; /* to split a layer's tokens, for each of its experts */
    double graph_node_chips; /* in nodes of at least so many, a step is one graph; 0 is never */

    /* What a search may choose. The user may ask for these on any stack. */
    bool has_zero_bubble, has_dualpipe, recomputes_some_layers, has_etp, reorders_axes;
};

const char **stack_preset_names(struct arena *arena, size_t *count);

/* A preset's name or a YAML file, either with a date (stack_file.h); NULL is the best current stack
 * for the chip. The name lives in `arena`. */
bool stack_load(struct arena *arena, const char *name, const struct chip *chip, struct stack *stack,
                struct error *err);

#endif
