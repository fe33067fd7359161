/* matmul.h - the time of a matrix multiplication (matmul), from its shape. */
#ifndef PODSIM_HARDWARE_KERNELS_MATMUL_H
#define PODSIM_HARDWARE_KERNELS_MATMUL_H

#include "hardware/kernels/kernel.h"

/* `batch` separate products in one kernel, each of [m, k] activations and [k, n] weights. Both
 * are read as `dtype`, and the result is written as dtype_of_activations(). */
struct matmul {
    uint64_t batch, m, k, n;
    enum dtype dtype;
    double weight_bytes; /* of one weight with its scales, where that is not the dtype's size */
};

struct kernel matmul_kernel(const struct chip *chip, struct matmul matmul);

/* A GPU must cast its activations before a matmul of 8 bits or fewer: by a scale that is known,
 * as in serving, or by one that it first has to find. Neither takes time in other cases. */
struct kernel cast_kernel(const struct chip *chip, struct matmul matmul);
struct kernel scaling_kernel(const struct chip *chip, struct matmul matmul);

/* The two matmuls of the backward pass. */
static inline struct matmul matmul_input_gradient(struct matmul forward) {
    return (struct matmul){forward.batch, forward.m, forward.n, forward.k, forward.dtype};
}

static inline struct matmul matmul_weight_gradient(struct matmul forward) {
    return (struct matmul){forward.batch, forward.k, forward.m, forward.n, forward.dtype};
}

#endif
