/* attention.c - fused (flash) attention, attention by separate kernels, and decoding. */
#include "hardware/kernels/attention.h"

#include "hardware/kernels/matmul.h"

#include <math.h>

/* Assumed, after the speeds by head width in Shah et al., "FlashAttention-3" (2024): the softmax
 * of one score holds a fused kernel up as long as this many FLOPs would. */
#define SOFTMAX_FLOPS 128.0

/* The backward kernel does five matmuls to the forward's two (Dao, "FlashAttention-2", 2023),
 * and, assumed from that paper's plots, at this share of its speed. */
#define BACKWARD_WORK 2.5
#define BACKWARD_SPEED 0.88

/* The backward pass finds the gradients of both operands of each matmul. */
#define BACKWARD_USEFUL_WORK 2.0

/* Assumed: the side of the blocks of scores that fused kernels compute whole, masked or not. */
enum {
    GPU_SCORE_BLOCK = 128,
    SYSTOLIC_SCORE_BLOCK = 512
};

/* Assumed: without fusion, the softmax and the dropout each read and write all scores, and the
 * softmax's gradient reads its output too. */
enum {
    NAIVE_SCORE_PASSES = 4,
    NAIVE_BACKWARD_SCORE_PASSES = 5
};

/* Assumed, from where Dao and Gu, "Transformers are SSMs" (2024), find a scan of 64 by 64 states as
 * quick as flash attention, at 2,048 tokens: a scan's useful FLOPs take this much longer. */
#define SCAN_SLOWDOWN 16.0

static enum dtype arithmetic_type(const struct attention *attention) {
    return dtype_of_activations(attention->dtype);
}

/* The pairs among the first `positions` of a sequence. */
static double causal_pairs(const struct attention *attention, double positions) {
    double window = (double)attention->window;
    if (window <= 0 || positions <= window)
        return positions * positions / 2;
    if (!attention->chunked)
        return window * (positions - window / 2);
    double rest = fmod(positions, window);
    return ((positions - rest) * window + rest * rest) / 2;
}

static double keys_in_window(const struct attention *attention, double reach) {
    return attention->window ? fmin(attention->keys, (double)attention->window + reach)
                             : attention->keys;
}

/* A token adds to the state and reads it, which is as much work as so many pairs. */
static double recurrent_pairs(const struct attention *attention) {
    return 2.0 * attention->key_dim * attention->value_dim /
           (attention->key_dim + attention->value_dim);
}

double attention_pairs(const struct attention *attention) {
    if (attention->fixed_pairs > 0)
        return attention->fixed_pairs;
    if (attention->recurrent)
        return attention->queries * recurrent_pairs(attention);
    if (!attention->causal)
        return attention->queries * keys_in_window(attention, 0);
    return causal_pairs(attention, attention->keys) -
           causal_pairs(attention, fmax(0, attention->keys - attention->queries));
}

static double flops_of(const struct attention *attention, double pairs) {
    return 2 * pairs * attention->sequences * attention->heads *
           (attention->key_dim + attention->value_dim);
}

static double position_bytes(const struct attention *attention) {
    double values = attention->cached_values
                        ? attention->cached_values
                        : (double)attention->kv_heads * (attention->key_dim + attention->value_dim);
    return values * dtype_bytes(attention->kv_dtype);
}

/* Queries, keys and values in, and the result out, once each. */
static double fused_bytes(const struct attention *attention) {
    double query_bytes = (double)attention->heads * (attention->key_dim + attention->value_dim) *
                         dtype_bytes(arithmetic_type(attention));
    return attention->sequences *
           (attention->queries * query_bytes +
            keys_in_window(attention, attention->queries - 1) * position_bytes(attention));
}

static double padded_width(const struct chip *chip, uint32_t width) {
    if (chip->kind != CHIP_SYSTOLIC)
        return width;
    return ceil((double)width / chip->array_side) * chip->array_side;
}

/* An indexer has scores and no values. It needs no softmax, and runs in 8 bits where the model is
 * quantized (DeepSeek-V3.2). */
static double fused_s(const struct chip *chip, const struct attention *attention, double pairs) {
    bool indexes = attention->value_dim == 0;
    enum dtype dtype = indexes && dtype_is_quantized(dtype_of_inputs(attention->dtype))
                           ? DTYPE_FP8
                           : arithmetic_type(attention);
    double pair_flops =
        2 * (padded_width(chip, attention->key_dim) + padded_width(chip, attention->value_dim)) +
        (chip->kind == CHIP_IDEAL || indexes ? 0 : SOFTMAX_FLOPS);
    return attention->sequences * attention->heads * pairs * pair_flops /
           (chip_peak_flops_per_s(chip, dtype) * chip->attention_efficiency);
}

/* The blocks that the edge of the mask cuts are half wasted. */
static double computed_pairs(const struct chip *chip, const struct attention *attention) {
    double pairs = attention_pairs(attention);
    if (chip->kind != CHIP_IDEAL && attention->recurrent)
        return pairs * SCAN_SLOWDOWN;
    if (chip->kind == CHIP_IDEAL || !attention->causal)
        return pairs;
    double block = chip->kind == CHIP_GPU ? GPU_SCORE_BLOCK : SYSTOLIC_SCORE_BLOCK;
    double edges = attention->window && (double)attention->window < attention->keys ? 2 : 1;
    return fmin(pairs + edges * attention->queries * block / 2,
                attention->queries * attention->keys);
}

static struct kernel fused_kernel(const struct chip *chip, const struct attention *attention,
                                  bool backward) {
    double passes = backward ? BACKWARD_USEFUL_WORK : 1;
    struct kernel kernel = {
        .flops = passes * flops_of(attention, attention_pairs(attention)),
        .hbm_bytes = passes * fused_bytes(attention),
        .compute_s = fused_s(chip, attention, computed_pairs(chip, attention)),
    };
    if (backward)
        kernel.compute_s *= BACKWARD_WORK / (chip->kind == CHIP_IDEAL ? 1 : BACKWARD_SPEED);
    kernel.memory_s = stream_s(chip, kernel.hbm_bytes);
    return kernel_overlapped(chip, kernel);
}

static void add_product(struct kernel *sum, const struct chip *chip, struct matmul matmul,
                        bool backward) {
    if (backward) {
        kernel_add(sum, matmul_kernel(chip, matmul_input_gradient(matmul)), 1);
        kernel_add(sum, matmul_kernel(chip, matmul_weight_gradient(matmul)), 1);
    } else {
        kernel_add(sum, matmul_kernel(chip, matmul), 1);
    }
}

static struct kernel naive_kernel(const struct chip *chip, const struct attention *attention,
                                  bool backward) {
    uint64_t batch = (uint64_t)ceil(attention->sequences * attention->heads);
    uint64_t queries = (uint64_t)ceil(attention->queries),
             keys = (uint64_t)ceil(attention->fixed_pairs > 0
                                       ? attention->fixed_pairs / attention->queries
                                       : attention->keys);
    enum dtype dtype = arithmetic_type(attention);
    double scores_bytes = (double)batch * (double)queries * (double)keys * dtype_bytes(dtype);
    double passes = backward ? NAIVE_BACKWARD_SCORE_PASSES : NAIVE_SCORE_PASSES;

    struct kernel sum = vector_kernel(chip, passes * scores_bytes);
    add_product(&sum, chip, (struct matmul){batch, queries, attention->key_dim, keys, dtype},
                backward);
    add_product(&sum, chip, (struct matmul){batch, queries, keys, attention->value_dim, dtype},
                backward);
    sum.flops =
        (backward ? BACKWARD_USEFUL_WORK : 1) * flops_of(attention, attention_pairs(attention));
    return sum;
}

struct kernel attention_forward(const struct chip *chip, const struct attention *attention) {
    return (attention->naive ? naive_kernel : fused_kernel)(chip, attention, false);
}

struct kernel attention_backward(const struct chip *chip, const struct attention *attention) {
    return (attention->naive ? naive_kernel : fused_kernel)(chip, attention, true);
}

struct kernel attention_decode(const struct chip *chip, const struct attention *attention) {
    double keys = attention->recurrent ? recurrent_pairs(attention) : keys_in_window(attention, 0);
    double state_bytes = (double)attention->heads * attention->key_dim * attention->value_dim *
                         dtype_bytes(STATE_DTYPE);
    /* A state is read, and written back. */
    double each_bytes = attention->recurrent ? 2 * state_bytes : keys * position_bytes(attention);
    struct kernel kernel = {
        .flops = flops_of(attention, keys),
        .hbm_bytes = attention->sequences * each_bytes,
        .compute_s = fused_s(chip, attention, keys),
    };
    kernel.memory_s = kernel.hbm_bytes / (chip->hbm_bandwidth_Bps * chip->decode_efficiency);
    return kernel_overlapped(chip, kernel);
}
