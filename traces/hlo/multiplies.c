#include "traces/hlo/multiplies.h"

#include "traces/hlo/convolution.h"

#include <string.h>

static bool is_dot(const struct instruction *instruction) {
    return has_opcode_among(instruction, "dot ragged-dot scaled-dot") ||
           (*target_of(instruction) && config_value(instruction, "lhs_contracting_dimensions"));
}

static bool is_convolution(const struct instruction *instruction) {
    return has_opcode(instruction, "convolution") ||
           (strstr(target_of(instruction), "$conv") && attribute_of(instruction, "dim_labels"));
}

/* A Pallas kernel may state its own cost. */
static bool has_estimate(const struct instruction *instruction) {
    return config_value(instruction, "cost_estimate") && config_value(instruction, "flops");
}

bool is_multiply(const struct instruction *instruction) {
    return is_dot(instruction) || is_convolution(instruction) || has_estimate(instruction);
}

static enum dtype dtype_of(const struct instruction *instruction, const struct hlo_shape *left,
                           const struct hlo_shape *right) {
    const char *precision = attribute_of(instruction, "operand_precision");
    enum dtype dtype =
        dtype_bytes(left->dtype) >= dtype_bytes(right->dtype) ? left->dtype : right->dtype;
    return dtype == DTYPE_TF32 && precision && strstr(precision, "highest") ? DTYPE_FP32 : dtype;
}

/* Multiply together the listed dimensions, and mark them in `*used`. */
static bool take_dims(const char *list, const struct hlo_shape *shape, uint64_t *used,
                      uint64_t *product, struct error *err) {
    *product = 1;
    for (uint64_t dim; list && take_listed_number(&list, &dim);) {
        if (dim >= shape->rank || *used >> dim & 1)
            return FAIL_INPUT(err,
                              "dimension %llu of the dot's first operand is out of range or "
                              "used twice",
                              (unsigned long long)dim);
        *used |= UINT64_C(1) << dim;
        *product *= shape->dims[dim];
    }
    return true;
}

static bool dot_cost(struct costs *costs, const struct instruction *dot,
                     const struct hlo_shape *left, enum dtype dtype, uint32_t *cost,
                     struct error *err) {
    bool in_config = has_opcode(dot, "custom-call");
    const char *contracted = in_config ? config_value(dot, "lhs_contracting_dimensions")
                                       : attribute_of(dot, "lhs_contracting_dims");
    const char *batched =
        in_config ? config_value(dot, "lhs_batch_dimensions") : attribute_of(dot, "lhs_batch_dims");
    struct matmul matmul = {.m = 1, .dtype = dtype};
    uint64_t used = 0;
    if (!take_dims(contracted, left, &used, &matmul.k, err) ||
        !take_dims(batched, left, &used, &matmul.batch, err))
        return false;
    for (uint32_t dim = 0; dim < left->rank; dim++)
        matmul.m *= used >> dim & 1 ? 1 : left->dims[dim];
    if (matmul.batch && matmul.m)
        matmul.n = (uint64_t)shape_elements(&dot->shape) / matmul.batch / matmul.m;
    *cost = cost_of_matmul(costs, matmul);
    return true;
}

static double stated_number(const struct instruction *instruction, const char *key) {
    const char *text = config_value(instruction, key);
    uint64_t number;
    return text && take_number(&text, &number) ? (double)number : 0;
}

bool multiply_cost(struct costs *costs, const struct computation *computation,
                   const struct instruction *instruction, uint32_t *cost, struct error *err) {
    if (has_estimate(instruction)) {
        *cost = cost_of_roofline(costs, DTYPE_BF16, stated_number(instruction, "flops"),
                                 stated_number(instruction, "bytes_accessed"));
        return true;
    }
    if (instruction->operand_count < 2)
        return FAIL_INPUT(err, "%s needs two operands", instruction->opcode);
    const struct hlo_shape *first = &operand_of(computation, instruction, 0)->shape;
    const struct hlo_shape *second = &operand_of(computation, instruction, 1)->shape;
    enum dtype dtype = dtype_of(instruction, first, second);
    if (is_dot(instruction))
        return dot_cost(costs, instruction, first, dtype, cost, err);
    return convolution_cost(costs, instruction, first, second, dtype, cost, err);
}
