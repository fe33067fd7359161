/* kernel.h - the time of one piece of work on one chip, and what binds it.
 *
 * Everything under hardware/kernels/ is a pure function of the chip (`&system->chip`) and a shape.
 * Empty work takes no time. */
#ifndef PODSIM_HARDWARE_KERNELS_KERNEL_H
#define PODSIM_HARDWARE_KERNELS_KERNEL_H

#include "hardware/kernels/dtype.h"

enum bound {
    BOUND_COMPUTE,
    BOUND_MEMORY,
    BOUND_LATENCY,
    BOUND_COUNT
};

extern const char *const bound_names[BOUND_COUNT];

struct kernel {
    double time_s;
    double flops; /* useful ones, without padding; a multiply-add is two */
    double hbm_bytes;
    double compute_s, memory_s, latency_s; /* what each alone would take */
};

enum bound kernel_bound(const struct kernel *kernel);

/* Add `count` runs of `part`, one after another, to `sum`. */
void kernel_add(struct kernel *sum, struct kernel part, double count);

/* Work of unknown shape, at the rates that the chip sustains. */
struct kernel roofline_kernel(const struct chip *chip, enum dtype dtype, double flops,
                              double hbm_bytes);

/* Norms, activations, optimiser updates, copies: bound by the bytes read and written. */
struct kernel vector_kernel(const struct chip *chip, double hbm_bytes);

/* In a long matmul that fills every unit. */
double sustained_flops_per_s(const struct chip *chip, enum dtype dtype);

/* The time that `hbm_bytes` take in one long stream. */
double stream_s(const struct chip *chip, double hbm_bytes);

/* For the kernels of this folder: fill in the latency and the time, given all else. */
struct kernel kernel_overlapped(const struct chip *chip, struct kernel kernel);

#endif
