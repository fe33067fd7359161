/* cost.h - compute described by its shape, so that any chip can price it.
 *
 * Costs are numbered, and one refers only to earlier ones. A loop's body is thus stored and priced
 * once, however often it runs. */
#ifndef PODSIM_TRACES_COST_H
#define PODSIM_TRACES_COST_H

#include "hardware/kernels/attention.h"
#include "hardware/kernels/matmul.h"
#include "hardware/system.h"

#define NO_COST UINT32_MAX /* accepted wherever a cost is: no work */

/* A zeroed struct is empty. */
struct trace_costs {
    struct cost *at;
    size_t count, capacity;
};

/* How a matmul's arithmetic is done, whatever the dtype of its operands in memory. */
struct dot_precision {
    enum dtype dtype;
    uint8_t passes;
    uint8_t bf16_passes; /* if not 0, these instead on a chip without fp32, such as a TPU */
};

/* Each adds a cost and returns its number. */
uint32_t cost_of_dot(struct trace_costs *costs, struct matmul matmul,
                     struct dot_precision precision);
uint32_t cost_of_matmul(struct trace_costs *costs,
                        struct matmul matmul); /* one pass in its own dtype */
uint32_t cost_of_attention(struct trace_costs *costs, struct attention attention, bool is_backward);
uint32_t cost_of_roofline(struct trace_costs *costs, enum dtype dtype, double flops,
                          double hbm_bytes);

/* `first`, and after it `times` runs of `then`. */
uint32_t cost_of_sequence(struct trace_costs *costs, uint32_t first, uint32_t then, double times);

/* The arithmetic of `inner` in one kernel that moves only `hbm_bytes`. */
uint32_t cost_of_fusion(struct trace_costs *costs, uint32_t inner, double hbm_bytes);

/* `inner`, while `host_bytes` cross PCIe. */
uint32_t cost_with_host_copy(struct trace_costs *costs, uint32_t inner, double host_bytes);

double cost_flops(const struct trace_costs *costs, uint32_t cost);

/* Every cost on a chip of `system`, by number. The caller frees the array. */
struct kernel *costs_price(const struct trace_costs *costs, const struct system *system);

void costs_free(struct trace_costs *costs);

#endif
