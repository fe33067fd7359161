#include "traces/cost.h"

#include "topology/wiring/wiring.h"

#include <math.h>
#include <stdlib.h>

enum cost_kind {
    COST_MATMUL,
    COST_ATTENTION,
    COST_ROOFLINE,
    COST_SEQUENCE,
    COST_FUSION,
    COST_HOST_COPY,
};

struct cost {
    enum cost_kind kind;
    double flops;
    union {
        struct {
            struct matmul matmul;
            struct dot_precision precision;
        } dot;
        struct {
            struct attention shape;
            bool is_backward;
        } attention;
        struct {
            enum dtype dtype;
            double hbm_bytes;
        } roofline;
        struct {
            uint32_t first, then;
            double times;
        } sequence;
        struct {
            uint32_t inner;
            double bytes;
        } around; /* a fusion or a host copy */
    };
};

static uint32_t add(struct trace_costs *costs, struct cost cost) {
    LIST_ADD(*costs, cost);
    return (uint32_t)costs->count - 1;
}

double cost_flops(const struct trace_costs *costs, uint32_t cost) {
    return cost == NO_COST ? 0 : costs->at[cost].flops;
}

uint32_t cost_of_dot(struct trace_costs *costs, struct matmul matmul,
                     struct dot_precision precision) {
    double flops =
        2 * (double)matmul.batch * (double)matmul.m * (double)matmul.k * (double)matmul.n;
    return flops > 0 ? add(costs, (struct cost){COST_MATMUL, flops, .dot = {matmul, precision}})
                     : NO_COST;
}

uint32_t cost_of_matmul(struct trace_costs *costs, struct matmul matmul) {
    return cost_of_dot(costs, matmul, (struct dot_precision){matmul.dtype, 1});
}

uint32_t cost_of_attention(struct trace_costs *costs, struct attention attention,
                           bool is_backward) {
    double flops = (is_backward ? 4 : 2) * attention_pairs(&attention) * attention.sequences *
                   attention.heads * ((double)attention.key_dim + attention.value_dim);
    return add(costs, (struct cost){COST_ATTENTION, flops, .attention = {attention, is_backward}});
}

uint32_t cost_of_roofline(struct trace_costs *costs, enum dtype dtype, double flops,
                          double hbm_bytes) {
    if (flops == 0 && hbm_bytes == 0)
        return NO_COST;
    return add(costs, (struct cost){COST_ROOFLINE, flops, .roofline = {dtype, hbm_bytes}});
}

uint32_t cost_of_sequence(struct trace_costs *costs, uint32_t first, uint32_t then, double times) {
    if (then == NO_COST || times == 0)
        return first;
    if (first == NO_COST && times == 1)
        return then;
    double flops = cost_flops(costs, first) + times * cost_flops(costs, then);
    return add(costs, (struct cost){COST_SEQUENCE, flops, .sequence = {first, then, times}});
}

uint32_t cost_of_fusion(struct trace_costs *costs, uint32_t inner, double hbm_bytes) {
    double flops = cost_flops(costs, inner);
    if (flops == 0)
        return cost_of_roofline(costs, DTYPE_BF16, 0, hbm_bytes);
    return add(costs, (struct cost){COST_FUSION, flops, .around = {inner, hbm_bytes}});
}

uint32_t cost_with_host_copy(struct trace_costs *costs, uint32_t inner, double host_bytes) {
    struct cost cost = {COST_HOST_COPY, cost_flops(costs, inner), .around = {inner, host_bytes}};
    return host_bytes > 0 ? add(costs, cost) : inner;
}

static struct kernel price_dot(const struct chip *chip, struct matmul matmul,
                               struct dot_precision precision) {
    if (precision.bf16_passes && chip->flops_per_s[DTYPE_FP32] == 0)
        precision = (struct dot_precision){DTYPE_BF16, precision.bf16_passes};
    struct kernel kernel = matmul_kernel(chip, matmul);
    if (precision.dtype != matmul.dtype) {
        matmul.dtype = precision.dtype;
        kernel.compute_s = matmul_kernel(chip, matmul).compute_s;
    }
    kernel.compute_s *= precision.passes;
    return kernel_overlapped(chip, kernel);
}

static struct kernel price(const struct cost *cost, const struct kernel *earlier,
                           const struct system *system) {
    const struct chip *chip = &system->chip;
    struct kernel sum = {0};
    switch (cost->kind) {
    case COST_MATMUL:
        return price_dot(chip, cost->dot.matmul, cost->dot.precision);
    case COST_ATTENTION:
        return cost->attention.is_backward ? attention_backward(chip, &cost->attention.shape)
                                           : attention_forward(chip, &cost->attention.shape);
    case COST_ROOFLINE:
        return roofline_kernel(chip, cost->roofline.dtype, cost->flops, cost->roofline.hbm_bytes);
    case COST_FUSION:
        return kernel_overlapped(chip, (struct kernel){
                                           .flops = cost->flops,
                                           .hbm_bytes = cost->around.bytes,
                                           .compute_s = earlier[cost->around.inner].compute_s,
                                           .memory_s = stream_s(chip, cost->around.bytes),
                                       });
    case COST_HOST_COPY:
        if (cost->around.inner != NO_COST)
            sum = earlier[cost->around.inner];
        sum.time_s = fmax(sum.time_s,
                          system->pcie.latency_s + cost->around.bytes / payload_Bps(&system->pcie));
        break;
    case COST_SEQUENCE:
        if (cost->sequence.first != NO_COST)
            sum = earlier[cost->sequence.first];
        kernel_add(&sum, earlier[cost->sequence.then], cost->sequence.times);
    }
    return sum;
}

struct kernel *costs_price(const struct trace_costs *costs, const struct system *system) {
    struct kernel *kernels = allocate(costs->count, sizeof *kernels);
    for (size_t i = 0; i < costs->count; i++)
        kernels[i] = price(&costs->at[i], kernels, system);
    return kernels;
}

void costs_free(struct trace_costs *costs) {
    free(costs->at);
    *costs = (struct trace_costs){0};
}
