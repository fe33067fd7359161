/* arithmetic.h - the HLO instructions whose arithmetic can be told, as costs. */
#ifndef PODSIM_TRACES_HLO_ARITHMETIC_H
#define PODSIM_TRACES_HLO_ARITHMETIC_H

#include "traces/hlo/module.h"

/* Whether it is a dot, a convolution, a library's call for one, or a kernel that states its cost,
 * and podsim has a rate for its precision. */
bool is_matmul(const struct computation *computation, const struct instruction *instruction);

bool matmul_cost(struct trace_costs *costs, const struct computation *computation,
                 const struct instruction *instruction, uint32_t *cost, struct error *err);

/* A convolution as a matmul of every output position by the taps that it uses on average: `share`
 * of `matmul`, whose dtype is left alone. `first` and `second` are the shapes of its operands. */
bool convolution_matmul(const struct instruction *instruction, const struct hlo_shape *first,
                        const struct hlo_shape *second, struct matmul *matmul, double *share,
                        struct error *err);

/* Of a fused attention kernel, forward or backward. NO_COST for any other instruction, and where
 * the file does not tell the kernel's shape. */
uint32_t attention_cost(struct trace *trace, const struct computation *computation,
                        const struct instruction *call);

#endif
