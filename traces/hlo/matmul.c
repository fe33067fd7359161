/* matmul.c - dots, convolutions and cuBLAS calls as costs, in their precision. */
#include "traces/hlo/arithmetic.h"

#include <string.h>
#include <strings.h>

static bool is_dot(const struct instruction *instruction) {
    return has_opcode_among(instruction, "dot ragged-dot scaled-dot") ||
           (starts_with(target_of(instruction), "__cublas$") &&
            config_value(instruction, "lhs_contracting_dimensions"));
}

static bool is_convolution(const struct instruction *instruction) {
    return has_opcode(instruction, "convolution") ||
           (strstr(target_of(instruction), "$conv") && attribute_of(instruction, "dim_labels"));
}

/* A Pallas kernel may state its own cost. */
static bool has_estimate(const struct instruction *instruction) {
    return config_value(instruction, "cost_estimate") && config_value(instruction, "flops");
}

/* An attribute of an opcode, which a library's call has in its configuration. */
static const char *setting(const struct instruction *instruction, const char *attribute,
                           const char *config_key) {
    const char *value = attribute_of(instruction, attribute);
    return value ? value : config_value(instruction, config_key);
}

/* Pass over the word at `*text`, in either case, and over the punctuation before it. */
static bool take_word(const char **text, const char *word) {
    *text += strspn(*text, "{[\\\", ");
    bool found = !strncasecmp(*text, word, strlen(word));
    *text += found ? strlen(word) : 0;
    return found;
}

/* The bf16 numbers whose sum stands for one value of the next operand in `*precisions`. */
static unsigned take_bf16_parts(const char **precisions, const struct hlo_shape *operand) {
    unsigned parts = take_word(precisions, "highest") ? 3 : take_word(precisions, "high") ? 2 : 1;
    if (parts == 1)
        take_word(precisions, "default");
    return operand->dtype == DTYPE_TF32 ? parts : 1;
}

/* By XLA's PrecisionConfig::Algorithm. It has no passes if podsim has no rate for it. */
static struct dot_precision precision_of_algorithm(const char *name) {
    static const struct {
        const char *name; /* before any that starts it */
        struct dot_precision precision;
    } algorithms[] = {
        {"any_f8", {DTYPE_FP8, 1}},
        {"f16_f16", {DTYPE_FP16, 1}},
        {"bf16_bf16_f32_x3", {DTYPE_BF16, 3}},
        {"bf16_bf16_f32_x6", {DTYPE_BF16, 6}},
        {"bf16_bf16_f32_x9", {DTYPE_BF16, 9}},
        {"bf16_bf16_f32", {DTYPE_BF16, 1}},
        {"bf16_bf16_bf16", {DTYPE_BF16, 1}},
        {"tf32_tf32_f32_x3", {DTYPE_TF32, 3, 6}},
        {"tf32_tf32_f32", {DTYPE_TF32, 1}},
        {"f32_f32_f32", {DTYPE_FP32, 1, 6}},
    };
    for (size_t i = 0; i < COUNT_OF(algorithms); i++)
        if (take_word(&name, algorithms[i].name))
            return algorithms[i].precision;
    return (struct dot_precision){0};
}

static enum dtype wider_dtype(const struct hlo_shape *left, const struct hlo_shape *right) {
    return dtype_bytes(left->dtype) >= dtype_bytes(right->dtype) ? left->dtype : right->dtype;
}

/* A GPU multiplies f32 as tf32, or at the highest precision as fp32. A TPU multiplies the operands'
 * bf16 parts pair by pair, and leaves out the pairs that are too small to matter: three passes for
 * two parts each, and six for three (jax.lax.Precision). */
static struct dot_precision precision_of(const struct computation *computation,
                                         const struct instruction *instruction) {
    const struct hlo_shape *left = &operand_of(computation, instruction, 0)->shape;
    const struct hlo_shape *right = &operand_of(computation, instruction, 1)->shape;
    const char *algorithm = setting(instruction, "algorithm", "algorithm");
    if (algorithm && (take_word(&algorithm, "alg_dot_") || take_word(&algorithm, "dot_")))
        return precision_of_algorithm(algorithm);
    if (left->dtype == DTYPE_FP32 || right->dtype == DTYPE_FP32)
        return (struct dot_precision){0};
    const char *precisions = setting(instruction, "operand_precision", "operand_precision");
    precisions = precisions ? precisions : "";
    unsigned a = take_bf16_parts(&precisions, left), b = take_bf16_parts(&precisions, right);
    unsigned most = max_u32(a, b), fewest = min_u32(a, b);
    unsigned passes = fewest * most - fewest * (fewest - 1) / 2;
    return (struct dot_precision){most == 3 ? DTYPE_FP32 : wider_dtype(left, right), 1,
                                  (uint8_t)(most > 1 ? passes : 0)};
}

bool is_matmul(const struct computation *computation, const struct instruction *instruction) {
    if (!is_dot(instruction) && !is_convolution(instruction))
        return has_estimate(instruction);
    return instruction->operand_count < 2 || precision_of(computation, instruction).passes;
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

/* A ragged dot cuts one dimension of its left operand into groups, taken to be of even size. Rows
 * meet their group's own weights; a cut contraction gives a result for each group; a cut batch
 * changes nothing. The dot is `share` of `matmul`. */
static bool dot_matmul(const struct computation *computation, const struct instruction *dot,
                       struct matmul *matmul, double *share, struct error *err) {
    const struct hlo_shape *left = &operand_of(computation, dot, 0)->shape;
    uint64_t used = 0, ragged = 0, unused;
    if (!take_dims(setting(dot, "lhs_contracting_dims", "lhs_contracting_dimensions"), left, &used,
                   &matmul->k, err))
        return false;
    uint64_t contracted = used;
    if (!take_dims(setting(dot, "lhs_batch_dims", "lhs_batch_dimensions"), left, &used,
                   &matmul->batch, err) ||
        !take_dims(setting(dot, "lhs_ragged_dims", "lhs_ragged_dimensions"), left, &ragged, &unused,
                   err))
        return false;
    matmul->m = 1;
    for (uint32_t dim = 0; dim < left->rank; dim++)
        matmul->m *= used >> dim & 1 ? 1 : left->dims[dim];
    if (!matmul->batch || !matmul->m || !matmul->k)
        return true;
    matmul->n = (uint64_t)shape_elements(&dot->shape) / matmul->batch / matmul->m;
    if (!(ragged & (contracted | ~used)))
        return true;

    const struct hlo_shape *sizes =
        dot->operand_count > 2 ? &operand_of(computation, dot, 2)->shape : NULL;
    uint64_t groups = sizes && sizes->rank ? sizes->dims[sizes->rank - 1] : 0;
    if (!groups)
        return FAIL_INPUT(err, "a ragged dot needs the sizes of its groups as its third operand");
    uint64_t *cut = ragged & contracted ? &matmul->k : &matmul->m, whole = *cut;
    matmul->n /= ragged & contracted ? groups : 1;
    groups = groups < whole ? groups : whole; /* the rest are empty */
    matmul->batch *= groups;
    *cut = divide_up(whole, groups);
    *share = (double)whole / (double)(*cut * groups);
    return true;
}

bool matmul_cost(struct trace_costs *costs, const struct computation *computation,
                 const struct instruction *instruction, uint32_t *cost, struct error *err) {
    if (has_estimate(instruction)) {
        *cost = cost_of_roofline(costs, DTYPE_BF16,
                                 (double)number_at(config_value(instruction, "flops"), 0),
                                 (double)number_at(config_value(instruction, "bytes_accessed"), 0));
        return true;
    }
    if (instruction->operand_count < 2)
        return FAIL_INPUT(err, "%s needs two operands", instruction->opcode);
    const struct hlo_shape *first = &operand_of(computation, instruction, 0)->shape;
    const struct hlo_shape *second = &operand_of(computation, instruction, 1)->shape;
    struct matmul matmul = {.dtype = wider_dtype(first, second)};
    double share = 1;
    if (is_dot(instruction) ? !dot_matmul(computation, instruction, &matmul, &share, err)
                            : !convolution_matmul(instruction, first, second, &matmul, &share, err))
        return false;
    *cost = cost_of_dot(costs, matmul, precision_of(computation, instruction));
    *cost = cost_of_sequence(costs, NO_COST, *cost, share);
    return true;
}
