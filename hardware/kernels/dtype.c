#include "hardware/kernels/dtype.h"

#include "base/suggest.h"

const char *const dtype_names[DTYPE_COUNT + 1] = {
    [DTYPE_FP32] = "fp32", [DTYPE_TF32] = "tf32", [DTYPE_BF16] = "bf16", [DTYPE_FP16] = "fp16",
    [DTYPE_FP8] = "fp8",   [DTYPE_INT8] = "int8", [DTYPE_FP4] = "fp4",   [DTYPE_INT4] = "int4",
};

/* For each dtype, all that chips multiply, from the best stand-in to the worst. */
static const enum dtype stand_ins[DTYPE_INT4][DTYPE_INT4] = {
    [DTYPE_FP32] = {DTYPE_FP32, DTYPE_TF32, DTYPE_BF16, DTYPE_FP16, DTYPE_FP8, DTYPE_INT8,
                    DTYPE_FP4},
    [DTYPE_TF32] = {DTYPE_TF32, DTYPE_FP32, DTYPE_BF16, DTYPE_FP16, DTYPE_FP8, DTYPE_INT8,
                    DTYPE_FP4},
    [DTYPE_BF16] = {DTYPE_BF16, DTYPE_FP16, DTYPE_TF32, DTYPE_FP32, DTYPE_FP8, DTYPE_INT8,
                    DTYPE_FP4},
    [DTYPE_FP16] = {DTYPE_FP16, DTYPE_BF16, DTYPE_TF32, DTYPE_FP32, DTYPE_FP8, DTYPE_INT8,
                    DTYPE_FP4},
    [DTYPE_FP8] = {DTYPE_FP8, DTYPE_BF16, DTYPE_FP16, DTYPE_TF32, DTYPE_FP32, DTYPE_INT8,
                   DTYPE_FP4},
    [DTYPE_INT8] = {DTYPE_INT8, DTYPE_BF16, DTYPE_FP16, DTYPE_TF32, DTYPE_FP32, DTYPE_FP8,
                    DTYPE_FP4},
    [DTYPE_FP4] = {DTYPE_FP4, DTYPE_FP8, DTYPE_BF16, DTYPE_FP16, DTYPE_TF32, DTYPE_FP32,
                   DTYPE_INT8},
};

bool dtype_parse(const char *name, enum dtype *dtype, struct error *err) {
    size_t index;
    if (!find_name("data type", name, dtype_names, DTYPE_COUNT, &index, err))
        return false;
    *dtype = (enum dtype)index;
    return true;
}

double dtype_bytes(enum dtype dtype) {
    static const double bytes[DTYPE_COUNT] = {
        [DTYPE_FP32] = 4, [DTYPE_TF32] = 4, [DTYPE_BF16] = 2,  [DTYPE_FP16] = 2,
        [DTYPE_FP8] = 1,  [DTYPE_INT8] = 1, [DTYPE_FP4] = 0.5, [DTYPE_INT4] = 0.5,
    };
    return bytes[dtype];
}

enum dtype dtype_of_activations(enum dtype dtype) {
    return dtype_is_quantized(dtype) ? DTYPE_BF16 : dtype;
}

enum dtype dtype_on_chip(const struct chip *chip, enum dtype dtype) {
    dtype = dtype_of_inputs(dtype);
    for (int choice = 0; choice < DTYPE_INT4; choice++)
        if (chip->flops_per_s[stand_ins[dtype][choice]] > 0)
            return stand_ins[dtype][choice];
    return dtype;
}

double chip_peak_flops_per_s(const struct chip *chip, enum dtype dtype) {
    return chip->flops_per_s[dtype_on_chip(chip, dtype)];
}

bool dtype_check(const struct chip *chip, enum dtype dtype, struct warnings *warnings,
                 struct error *err) {
    dtype = dtype_of_inputs(dtype);
    if (chip->flops_per_s[dtype] > 0)
        return true;
    enum dtype used = dtype_on_chip(chip, dtype);
    const char *name = dtype_names[dtype];
    if (used == dtype)
        return FAIL_INPUT(err, "this chip has no rate for any dtype; set chip.flops.%s", name);
    if (dtype_is_quantized(used) && dtype != DTYPE_FP4)
        return FAIL_INPUT(err, "this chip cannot multiply %s; use --dtype %s, or set chip.flops.%s",
                          name, dtype_names[used], name);
    warnings_add(warnings,
                 "this chip has no %s arithmetic: values are stored as %s and multiplied as %s",
                 name, name, dtype_names[used]);
    return true;
}
