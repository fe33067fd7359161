/* precision.h - how each part of a model is stored and multiplied when it is served. */
#ifndef PODSIM_WORKLOADS_MODELS_PRECISION_H
#define PODSIM_WORKLOADS_MODELS_PRECISION_H

#include "hardware/kernels/dtype.h"

enum model_part {
    PART_OTHER, /* norms, biases, routers */
    PART_ATTENTION,
    PART_MLP,
    PART_EXPERTS,
    PART_SHARED_EXPERTS,
    PART_EMBEDDING,
    PART_LOGITS,
    MODEL_PARTS
};

extern const char *const model_part_names[MODEL_PARTS];

struct weight_format {
    enum dtype multiplied;
    double bytes; /* of one weight, with its share of the scales */
    bool widened; /* it meets activations of 8 bits at the least, whatever the chip can do */
};

struct precision {
    enum dtype dtype, kv_dtype; /* the first is what the whole is called */
    struct weight_format parts[MODEL_PARTS];
};

/* The bits of scales for each weight. NVFP4 has an fp8 scale for 16 weights, and MXFP4 and MXFP8 a
 * byte for 32. AWQ and GPTQ have a 16-bit scale and a zero point for a group, usually of 128. */
#define NVFP4_SCALE_BITS (8.0 / 16)
#define MX_SCALE_BITS (8.0 / 32)
#define INT4_SCALE_BITS ((16.0 + 4) / 128)

struct weight_format weight_format_of(enum dtype dtype, double scale_bits);
struct weight_format mxfp4_format(void);

struct precision uniform_precision(enum dtype dtype);

/* The matrices of the layers in `format`, and all else in 16 bits. */
struct precision quantized_precision(enum dtype dtype, struct weight_format format);

/* For a dtype that the user left open. */
#define DTYPE_UNSTATED DTYPE_COUNT

struct model;

/* What `chip` serves when the user asks for these dtypes; see docs/models.md. */
bool precision_choose(const struct model *model, const struct chip *chip, enum dtype dtype,
                      enum dtype kv_dtype, struct precision *chosen, struct warnings *warnings,
                      struct error *err);

#endif
