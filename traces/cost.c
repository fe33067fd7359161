#include "traces/cost.h"

#include "base/memory.h"

#include <stdlib.h>

enum cost_kind {
    COST_MATMUL,
    COST_ROOFLINE,
    COST_SEQUENCE,
    COST_FUSION
};

struct cost {
    enum cost_kind kind;
    double flops;
    union {
        struct matmul matmul;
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
            double hbm_bytes;
        } fusion;
    };
};

static uint32_t add(struct costs *costs, struct cost cost) {
    LIST_ADD(*costs, cost);
    return (uint32_t)costs->count - 1;
}

double cost_flops(const struct costs *costs, uint32_t cost) {
    return cost == NO_COST ? 0 : costs->at[cost].flops;
}

uint32_t cost_of_matmul(struct costs *costs, struct matmul matmul) {
    double flops =
        2 * (double)matmul.batch * (double)matmul.m * (double)matmul.k * (double)matmul.n;
    return flops > 0 ? add(costs, (struct cost){COST_MATMUL, flops, .matmul = matmul}) : NO_COST;
}

uint32_t cost_of_roofline(struct costs *costs, enum dtype dtype, double flops, double hbm_bytes) {
    if (flops == 0 && hbm_bytes == 0)
        return NO_COST;
    return add(costs, (struct cost){COST_ROOFLINE, flops, .roofline = {dtype, hbm_bytes}});
}

uint32_t cost_of_sequence(struct costs *costs, uint32_t first, uint32_t then, double times) {
    if (then == NO_COST || times == 0)
        return first;
    if (first == NO_COST && times == 1)
        return then;
    double flops = cost_flops(costs, first) + times * cost_flops(costs, then);
    return add(costs, (struct cost){COST_SEQUENCE, flops, .sequence = {first, then, times}});
}

uint32_t cost_of_fusion(struct costs *costs, uint32_t inner, double hbm_bytes) {
    double flops = cost_flops(costs, inner);
    if (flops == 0)
        return cost_of_roofline(costs, DTYPE_BF16, 0, hbm_bytes);
    return add(costs, (struct cost){COST_FUSION, flops, .fusion = {inner, hbm_bytes}});
}

static struct kernel price(const struct cost *cost, const struct kernel *earlier,
                           const struct chip *chip) {
    struct kernel sum = {0};
    switch (cost->kind) {
    case COST_MATMUL:
        return matmul_kernel(chip, cost->matmul);
    case COST_ROOFLINE:
        return roofline_kernel(chip, cost->roofline.dtype, cost->flops, cost->roofline.hbm_bytes);
    case COST_FUSION:
        return kernel_overlapped(chip, (struct kernel){
                                           .flops = cost->flops,
                                           .hbm_bytes = cost->fusion.hbm_bytes,
                                           .compute_s = earlier[cost->fusion.inner].compute_s,
                                           .memory_s = stream_s(chip, cost->fusion.hbm_bytes),
                                       });
    case COST_SEQUENCE:
        if (cost->sequence.first != NO_COST)
            sum = earlier[cost->sequence.first];
        kernel_add(&sum, earlier[cost->sequence.then], cost->sequence.times);
    }
    return sum;
}

struct kernel *costs_price(const struct costs *costs, const struct chip *chip) {
    struct kernel *kernels = allocate(costs->count, sizeof *kernels);
    for (size_t i = 0; i < costs->count; i++)
        kernels[i] = price(&costs->at[i], kernels, chip);
    return kernels;
}

void costs_free(struct costs *costs) {
    free(costs->at);
    *costs = (struct costs){0};
}
