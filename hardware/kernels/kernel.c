/* kernel.c - how arithmetic, memory traffic and latency make a kernel's time.
 *
 *   time = latency + max(compute, memory) + min(compute, memory) * block / bytes
 *
 * A kernel loads one block of operands while it works on the one before, so the shorter of the two
 * hides behind the longer, but for one block. */
#include "hardware/kernels/kernel.h"

#include <math.h>

/* Fitted, for all GPUs: 8 bits or fewer reach this much of the efficiency of 16. */
#define QUANTIZED_EFFICIENCY 0.92

const char *const bound_names[BOUND_COUNT] = {"compute", "memory", "latency"};

enum bound kernel_bound(const struct kernel *kernel) {
    if (kernel->latency_s > fmax(kernel->compute_s, kernel->memory_s))
        return BOUND_LATENCY;
    return kernel->memory_s > kernel->compute_s ? BOUND_MEMORY : BOUND_COMPUTE;
}

void kernel_add(struct kernel *sum, struct kernel part, double count) {
    sum->time_s += count * part.time_s;
    sum->flops += count * part.flops;
    sum->hbm_bytes += count * part.hbm_bytes;
    sum->compute_s += count * part.compute_s;
    sum->memory_s += count * part.memory_s;
    sum->latency_s += count * part.latency_s;
}

double sustained_flops_per_s(const struct chip *chip, enum dtype dtype) {
    bool throttled = chip->kind == CHIP_GPU && dtype_is_quantized(dtype_on_chip(chip, dtype));
    return chip_peak_flops_per_s(chip, dtype) * chip->compute_efficiency *
           (throttled ? QUANTIZED_EFFICIENCY : 1);
}

double stream_s(const struct chip *chip, double hbm_bytes) {
    return hbm_bytes / (chip->hbm_bandwidth_Bps * chip->hbm_efficiency);
}

struct kernel kernel_overlapped(const struct chip *chip, struct kernel kernel) {
    if (kernel.flops <= 0 && kernel.hbm_bytes <= 0)
        return (struct kernel){0};
    double exposed = fmin(1, (double)chip->block_bytes / fmax(kernel.hbm_bytes, 1));
    kernel.latency_s = chip->kernel_latency_s;
    kernel.time_s = kernel.latency_s + fmax(kernel.compute_s, kernel.memory_s) +
                    exposed * fmin(kernel.compute_s, kernel.memory_s);
    return kernel;
}

struct kernel roofline_kernel(const struct chip *chip, enum dtype dtype, double flops,
                              double hbm_bytes) {
    struct kernel kernel = {
        .flops = flops,
        .hbm_bytes = hbm_bytes,
        .compute_s = flops / sustained_flops_per_s(chip, dtype),
        .memory_s = stream_s(chip, hbm_bytes),
    };
    return kernel_overlapped(chip, kernel);
}

struct kernel vector_kernel(const struct chip *chip, double hbm_bytes) {
    struct kernel kernel = {.hbm_bytes = hbm_bytes, .memory_s = stream_s(chip, hbm_bytes)};
    return kernel_overlapped(chip, kernel);
}
