/* dtype.h - the number formats of weights, activations and KV caches. */
#ifndef PODSIM_HARDWARE_KERNELS_DTYPE_H
#define PODSIM_HARDWARE_KERNELS_DTYPE_H

#include "base/warnings.h"
#include "hardware/chip.h"

extern const char *const dtype_names[DTYPE_COUNT + 1]; /* ends with NULL */

bool dtype_parse(const char *name, enum dtype *dtype, struct error *err);

/* Of one value; half a byte for fp4 and int4. */
double dtype_bytes(enum dtype dtype);

static inline bool dtype_is_quantized(enum dtype dtype) {
    return dtype_bytes(dtype) <= 1;
}

/* The dtype of activations when matmuls take `dtype`: bf16 for 8 bits or fewer. */
enum dtype dtype_of_activations(enum dtype dtype);

/* What a matmul reads beside weights of `dtype`. Those of int4 are unpacked to 16 bits. */
static inline enum dtype dtype_of_inputs(enum dtype dtype) {
    return dtype == DTYPE_INT4 ? DTYPE_BF16 : dtype;
}

/* The dtype in which `chip` multiplies values stored as `dtype`: that dtype, or the nearest that
 * the chip has. Kernels fall back by themselves; the values keep their size in memory. */
enum dtype dtype_on_chip(const struct chip *chip, enum dtype dtype);

/* The dense peak of dtype_on_chip(): what utilisation is counted against. */
double chip_peak_flops_per_s(const struct chip *chip, enum dtype dtype);

/* Call once for a dtype that the user chose. Warns of a fallback, and fails if the chip has no
 * dtype wide enough to stand in. */
bool dtype_check(const struct chip *chip, enum dtype dtype, struct warnings *warnings,
                 struct error *err);

#endif
