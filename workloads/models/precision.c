#include "workloads/models/precision.h"

#include "workloads/models/model.h"

#include <limits.h>

const char *const model_part_names[MODEL_PARTS] = {
    "other", "attention", "mlp", "experts", "shared_experts", "embedding", "logits"};

struct weight_format weight_format_of(enum dtype dtype, double scale_bits) {
    return (struct weight_format){dtype_of_inputs(dtype),
                                  dtype_bytes(dtype) + scale_bits / CHAR_BIT};
}

struct weight_format mxfp4_format(void) {
    struct weight_format format = weight_format_of(DTYPE_FP4, MX_SCALE_BITS);
    format.widened = true;
    return format;
}

struct precision uniform_precision(enum dtype dtype) {
    struct precision precision = {dtype, dtype};
    for (enum model_part part = 0; part < MODEL_PARTS; part++)
        precision.parts[part] = weight_format_of(dtype, 0);
    return precision;
}

struct precision quantized_precision(enum dtype dtype, struct weight_format format) {
    struct precision precision = uniform_precision(dtype_of_activations(dtype));
    precision.dtype = dtype;
    for (enum model_part part = PART_ATTENTION; part <= PART_SHARED_EXPERTS; part++)
        precision.parts[part] = format;
    return precision;
}

/* As such checkpoints are published: NVIDIA's in NVFP4 have an fp8 cache, and leave the attention
 * of a mixture of experts as it was. */
static struct precision usual_four_bits(const struct model *model, enum dtype dtype) {
    if (dtype == DTYPE_INT4)
        return quantized_precision(dtype, weight_format_of(dtype, INT4_SCALE_BITS));
    struct precision precision =
        quantized_precision(dtype, weight_format_of(dtype, NVFP4_SCALE_BITS));
    precision.kv_dtype = DTYPE_FP8;
    if (model->transformer.experts)
        precision.parts[PART_ATTENTION] = model->checkpoint.parts[PART_ATTENTION];
    return precision;
}

static struct precision asked_precision(const struct model *model, enum dtype dtype) {
    struct precision precision = model->checkpoint;
    if (dtype == DTYPE_UNSTATED)
        return precision;
    bool four_bits = dtype_bytes(dtype) < 1;
    if (dtype != precision.dtype)
        precision = four_bits && model->kind == MODEL_TRANSFORMER ? usual_four_bits(model, dtype)
                                                                  : uniform_precision(dtype);
    if (!four_bits)
        precision.kv_dtype = dtype;
    return precision;
}

/* Engines unpack fp4 weights to 16 bits on a chip that cannot multiply them. */
static void suit_chip(struct precision *precision, const struct chip *chip) {
    for (enum model_part part = 0; part < MODEL_PARTS; part++) {
        struct weight_format *format = &precision->parts[part];
        if (format->multiplied == DTYPE_FP4 && chip->flops_per_s[DTYPE_FP4] <= 0)
            format->multiplied = DTYPE_BF16;
        else if (format->widened)
            format->multiplied = DTYPE_FP8;
    }
}

bool precision_choose(const struct model *model, const struct chip *chip, enum dtype dtype,
                      enum dtype kv_dtype, struct precision *chosen, struct warnings *warnings,
                      struct error *err) {
    *chosen = asked_precision(model, dtype);
    if (kv_dtype != DTYPE_UNSTATED)
        chosen->kv_dtype = kv_dtype;
    suit_chip(chosen, chip);
    if (dtype == DTYPE_FP4 && chip->flops_per_s[dtype] <= 0)
        warnings_add(warnings,
                     "this chip has no fp4 arithmetic: weights are stored as fp4 and multiplied "
                     "as %s",
                     dtype_names[dtype_on_chip(chip, DTYPE_BF16)]);
    bool warns = dtype != DTYPE_UNSTATED && dtype != DTYPE_FP4;
    return dtype_check(chip, chosen->dtype, warns ? warnings : NULL, err);
}
