/* chip.h - one chip's figures, as the `chip.*` keys of a system give them. hardware/kernels/ turns
 * them into the times of kernels. */
#ifndef PODSIM_HARDWARE_CHIP_H
#define PODSIM_HARDWARE_CHIP_H

#include <stdint.h>

enum dtype {
    DTYPE_FP32,
    DTYPE_TF32,
    DTYPE_BF16,
    DTYPE_FP16,
    DTYPE_FP8,
    DTYPE_INT8,
    DTYPE_FP4,
    DTYPE_INT4, /* of weights alone: no chip multiplies it */
    DTYPE_COUNT,
};

enum chip_kind {
    CHIP_IDEAL,    /* a plain roofline: any shape runs at the full rate */
    CHIP_SYSTOLIC, /* weights stand in square arrays while rows stream through */
    CHIP_GPU,      /* tiles of the output run in waves over the multiprocessors */
};

struct chip {
    double flops_per_s[DTYPE_COUNT]; /* dense peak; 0 for a type that the chip lacks */
    uint64_t hbm_capacity_bytes;
    double hbm_bandwidth_Bps;

    enum chip_kind kind;
    uint32_t matrix_units; /* systolic arrays, or multiprocessors */
    uint32_t array_side;   /* of one systolic array */
    uint32_t sparse_cores;
    uint64_t block_bytes;             /* of operands that a kernel works on at once */
    uint64_t activation_buffer_bytes; /* activations that fit here never go to main memory */

    /* What real kernels reach. Efficiencies of 1 and no latency make an ideal chip. */
    double compute_efficiency;   /* of the peak, in a long multiply that fills every unit */
    double attention_efficiency; /* of the peak, in fused attention with its softmax counted */
    double hbm_efficiency;       /* of the bandwidth, in a long stream */
    double decode_efficiency;    /* of the bandwidth, in attention over a paged cache */
    double training_efficiency;  /* of the first two, at the full power that training draws */
    double vector_efficiency; /* of the bandwidth, in training's vector work; 0 is hbm_efficiency */
    double kernel_latency_s;  /* what the smallest kernel takes */
};

#endif
